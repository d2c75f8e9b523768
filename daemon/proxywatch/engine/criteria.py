"""Everything that a request is judged by. A reload swaps it whole, between batches."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from proxywatch.base.cache import Cache
from proxywatch.base.times import milliseconds
from proxywatch.config.schema import Config
from proxywatch.lists.groups import Groups
from proxywatch.lists.lists import Lists
from proxywatch.models.model import Model
from proxywatch.names.clients import ClientSet
from proxywatch.names.help import HelpSites
from proxywatch.store.decisions import Decision, History, allowed_targets, approvals, safeguard


@dataclass(frozen=True)
class Criteria:
    config: Config
    listed_in_files: Lists
    model: Model
    decisions: list[Decision]  # those in force
    history: History = field(default_factory=lambda: History([]))

    @classmethod
    def load(cls, config: Config) -> Self:
        return cls(config, Lists.for_config(config, save=True), Model.for_path(config.model_path), []).with_decisions()

    def with_decisions(self) -> Self:
        """Takes those on disk, or else the last good ones."""
        history = safeguard(self.config.state_dir, self.history.decisions)
        return replace(self, decisions=history.in_force(), history=history)

    @property
    def problems(self) -> list[str]:
        """Why something is in force in its last good version."""
        return [*self.listed_in_files.held, *filter(None, [self.history.problem])]

    @cached_property
    def lists(self) -> Lists:
        """An approved target counts as listed, and an allowed one as allowlisted."""
        allowed = allowed_targets(self.decisions)
        return self.listed_in_files.with_entries(approvals(self.decisions), allowed).with_kinds(self.config.categories)

    @cached_property
    def ignored(self) -> ClientSet:
        return ClientSet(self.config.ignore_clients)

    @cached_property
    def help_sites(self) -> HelpSites:
        return HelpSites(self.config.help_sites)

    @cached_property
    def verdicts(self) -> Cache:
        """For what these criteria make of a site's name."""
        return Cache()

    @cached_property
    def groups(self) -> Groups:
        return Groups(self.config.groups)

    @cached_property
    def rejected(self) -> list[str]:
        return [one.target for one in self.decisions if one.verdict == "rejected"]

    @property
    def before(self) -> int:
        return milliseconds(self.config.window.before)

    @property
    def after(self) -> int:
        return milliseconds(self.config.window.after)

"""All that must never be blocked: the allowlist files, and what `allow` added."""

from collections.abc import Iterable

import polars as pl

from proxywatch.config.schema import Config
from proxywatch.detect.lists import Lists
from proxywatch.store.decisions import Decision


class Allowlist:
    def __init__(self, lists: Lists) -> None:
        self._lists = lists

    @classmethod
    def load(cls, config: Config, decisions: list[Decision]) -> "Allowlist":
        allowed = [decision.target for decision in decisions if decision.verdict == "allowed"]
        return cls(Lists.load((), config.allowlists).with_entries({}, allowed))

    def covered(self, names: Iterable[str]) -> set[str]:
        """Returns those of the names that are allowlisted."""
        series = pl.Series(list(names), dtype=pl.String)
        return set(series.filter(self._lists.match(series)["allowlisted"]))

    def shielded(self, names: Iterable[str]) -> set[str]:
        """Returns those that are allowlisted, or have an allowlisted host under them."""
        series = pl.Series(list(names), dtype=pl.String)
        return set(series.filter(self._lists.shields(series)))

"""Makes decisions: checks each target, then records all of them or none."""

import difflib
import getpass
import os
import re
import time
from datetime import timedelta

from proxywatch.base.errors import InputError
from proxywatch.base.words import printable
from proxywatch.config.schema import Config
from proxywatch.names.addresses import INTERNAL, is_address
from proxywatch.names.coverage import covers
from proxywatch.names.sites import site_or_address
from proxywatch.names.world import reputations
from proxywatch.review.conflicts import undoable
from proxywatch.review.exports import Allowlist, check_not_orphaned
from proxywatch.store.catalog import destinations_of, site_id
from proxywatch.store.decisions import Decision, Verdict, decision_history, read_decisions, record_decisions
from proxywatch.store.proposals import read_proposals
from proxywatch.store.state import reading


class Decisions:
    """Targets are canonical. Every decision made here gets `why` and `who`, by default whoever runs this."""

    def __init__(self, config: Config, why: str | None, who: str | None = None) -> None:
        self._who = who or _who()
        self._config = config
        self._why = why and printable(why)
        with reading(config.state_dir) as state:
            self._proposals = {one.target: one for one in (read_proposals(state, 0) if state else ())}

    def approve(self, targets: list[str], category: str | None = None, unseen: bool = False) -> list[Decision]:
        decisions = read_decisions(self._config.state_dir)
        allowlisted = Allowlist.load(self._config, decisions).covered(targets)
        for target in targets:
            if objection := _too_wide(target) or (target in allowlisted and _how_allowed(target, decisions)):
                raise InputError(f"cannot approve {target}: {objection}. Nothing was changed.")
        if not unseen:
            self._check_known(targets)
        return self._record(targets, "approved", category and printable(category))

    def reject(self, targets: list[str], unseen: bool = False) -> list[Decision]:
        if not unseen:
            self._check_known(targets)
        return self._record(targets, "rejected")

    def allow(self, targets: list[str], span: timedelta | None) -> list[Decision]:
        return self._record(targets, "allowed", until=None if span is None else time.time() + span.total_seconds())

    def undo(self, targets: list[str]) -> list[Decision]:
        """Returns the decisions that were taken back."""
        in_force = undoable(self._config.state_dir)
        for target in targets:
            if target not in in_force:
                raise InputError(f"no decision on {target} is in force{_suggestion(target, list(in_force))}")
        return [in_force[undoing.target] for undoing in self._record(targets, "undone")]

    def _check_known(self, targets: list[str]) -> None:
        """A slip of the finger would block a stranger's site, and leave the real one open."""
        known = [*self._proposals, *(decision.target for decision in decision_history(self._config.state_dir))]
        with reading(self._config.state_dir) as state:
            for target in sorted(set(targets).difference(known)):
                if not (state and (site_id(state, site_or_address(target)) or destinations_of(state, target))):
                    hint = _suggestion(target, known) or "."
                    raise InputError(f"{target} is in no proposal or log{hint} If it is no typo, add --unseen.")

    def _record(
        self, targets: list[str], verdict: Verdict, category: str | None = None, until: float | None = None
    ) -> list[Decision]:
        history, now = decision_history(self._config.state_dir), time.time()
        for export in self._config.exports:
            check_not_orphaned(export.path, export.format, history)
        # A target that is decided a second time has no proposal any more.
        earlier = {one.target: one for one in history}
        decisions = []
        grounds: str | None
        for target in dict.fromkeys(targets):
            if proposal := self._proposals.get(target):
                known_as, hosts, grounds = proposal.category, " ".join(proposal.hosts), proposal.reason
            else:
                last = earlier.get(target)
                known_as, hosts, grounds = (last.category, last.hosts, last.grounds) if last else (None, "", None)
            decisions.append(
                Decision(target, verdict, category or known_as, self._who, now, self._why, until, hosts, grounds)
            )
        record_decisions(self._config.state_dir, decisions)
        return decisions


def _too_wide(target: str) -> str | None:
    if is_address(target):
        return "it is no address on the internet" if re.match(INTERNAL, target) else None
    is_shared = reputations([target])["shared"][0]
    return "it is a public suffix or a platform, which many owners share; name a host" if is_shared else None


def _how_allowed(target: str, decisions: list[Decision]) -> str:
    for decision in decisions:
        if decision.verdict == "allowed" and covers(decision.target, target):
            return f"it is allowed, until `proxywatch proposals undo {decision.target}`"
    return f"it is allowlisted; `proxywatch explain {target}` says where"


def _suggestion(target: str, known: list[str]) -> str:
    close = difflib.get_close_matches(target, known, n=1, cutoff=0.8)
    return f"; did you mean {close[0]}?" if close else ""


def _who() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"uid {os.getuid()}"

"""Lets several people review at once, each from a page that may be out of date."""

from pathlib import Path

from proxywatch.base.errors import InputError
from proxywatch.names.coverage import covers
from proxywatch.store.decisions import Decision, decision_history, read_decisions


def check_unchanged(state_dir: Path, targets: list[str], seen: int) -> None:
    """`seen` is how many decisions had been made when the page was drawn."""
    for later in reversed(decision_history(state_dir)[seen:]):
        if any(covers(later.target, target) for target in targets):
            did = "took back a decision on" if later.verdict == "undone" else later.verdict
            raise InputError(f"{later.who} {did} {later.target} since that page was opened. Nothing was changed.")


def undoable(state_dir: Path) -> dict[str, Decision]:
    """Returns for each target what an undo would take back: its allowance, or else its approval or rejection."""
    return {decision.target: decision for decision in read_decisions(state_dir)}


def still_in_force(state_dir: Path, at: float, target: str | None) -> list[str]:
    """Returns the targets that were decided together at that moment, less those that were decided again since."""
    targets = [one.target for one in undoable(state_dir).values() if one.at == at and target in (None, one.target)]
    if not targets:
        raise InputError("that decision has been taken back or replaced already. Nothing was changed.")
    return targets

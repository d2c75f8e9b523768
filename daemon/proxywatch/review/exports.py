"""Turns approvals into entries that spare everything allowlisted, and keeps the export files current."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.base.files import write_atomically
from proxywatch.config.schema import Config, Export
from proxywatch.lists.lists import Lists
from proxywatch.names.addresses import is_address
from proxywatch.names.coverage import covers, with_parents
from proxywatch.names.hosts import canonical_host
from proxywatch.review.export_formats import Blocks, Exported, write_out
from proxywatch.store.decisions import Decision, allowed_targets, decision_history, read_decisions


class Allowlist:
    def __init__(self, lists: Lists) -> None:
        self._lists = lists

    @classmethod
    def load(cls, config: Config, decisions: list[Decision]) -> "Allowlist":
        allowed = allowed_targets(decisions)
        return cls(Lists.load((), config.allowlists).with_entries({}, allowed))

    def covered(self, names: Iterable[str]) -> set[str]:
        """Returns those of the names that are allowlisted."""
        series = pl.Series(list(names), dtype=pl.String)
        return set(series.filter(self._lists.match(series)["allowlisted"]))

    def shielded(self, names: Iterable[str]) -> set[str]:
        """Returns those that are allowlisted, or have an allowlisted host under them."""
        series = pl.Series(list(names), dtype=pl.String)
        return set(series.filter(self._lists.covers_allowlisted(series)))


def blocks_for(decisions: list[Decision], allowlist: Allowlist) -> Blocks:
    approved = {one.target: one.hosts.split() for one in decisions if one.verdict == "approved"}
    allowlisted, shielded = allowlist.covered(approved), allowlist.shielded(approved)
    names = set(approved)
    notes = {target: f"{target} is approved but is allowlisted, so it is left out" for target in allowlisted}
    for target in shielded - allowlisted:
        # Few formats can say "all but this host", so the hosts that are known stand in for the site.
        names.update(host for host in (f"www.{target}", *approved[target]) if covers(target, host))
        notes[target] = f"{target} is approved but has an allowlisted host, so only its other known hosts are blocked"
    # Checked again here, whatever put it in the decisions: a line break in a name would be a line of the export.
    names = {name for name in names if canonical_host(name) == name}
    names -= allowlist.covered(names)
    hosts = allowlist.shielded(names)
    whole = names - hosts
    # Squid may refuse to start if it is given a domain and also something under it.
    outermost = sorted(name for name in whole if whole.isdisjoint(with_parents(name)[1:]))
    domains = [name for name in outermost if not is_address(name)]
    return Blocks(domains, sorted(hosts), list(filter(is_address, outermost)), dict(sorted(notes.items())))


def current_blocks(config: Config) -> Blocks:
    decisions = read_decisions(config.state_dir)
    return blocks_for(decisions, Allowlist.load(config, decisions))


def export_to(path: Path, blocks: Blocks, format_name: str) -> Exported:
    """Leaves a file that is current untouched, as whatever watches it may reload the proxy."""
    old, serial = _read_export(path)
    exported = write_out(blocks, format_name, serial)
    if exported.text != old:
        # A zone's secondaries take it only if its serial has risen.
        exported = write_out(blocks, format_name, max(serial + 1, int(time.time())))
        write_atomically(path, exported.text.encode(), "export", public=True)
    return exported


def _read_export(path: Path) -> tuple[str | None, int]:
    """Returns its text and its serial."""
    text = None
    with suppress(OSError):  # writing it says why
        text = path.read_text(errors="replace") if path.is_file() else None
    found = re.search(r"(\d{1,10}) ; serial", text or "")
    return text, int(found[1]) if found else 0


def check_not_orphaned(path: Path, format_name: str, history: list[Decision]) -> None:
    """Entries with no decision ever made are all that is left of a lost state, or belong to another state."""
    if history:
        return
    text, serial = _read_export(path)
    if text and text.strip() not in ("", write_out(Blocks([], [], [], {}), format_name, serial).text.strip()):
        raise InputError(
            f"the export {path} has entries, but no decision is on record, so it is left as it is. Restore "
            "decisions.db, or empty the export to start afresh"
        )


def refresh_exports(exports: list[Export], blocks: Blocks, history: list[Decision]) -> list[tuple[Export, str]]:
    """Returns those that failed, and why. One file that can't be written doesn't hold back the others."""
    failures = []
    for export in exports:
        try:
            check_not_orphaned(export.path, export.format, history)
            export_to(export.path, blocks, export.format)
        except InputError as error:
            failures.append((export, str(error)))
    return failures


class Published(NamedTuple):
    notes: list[str]  # on the targets in hand that are not blocked whole
    error: str | None


def publish(config: Config, decisions: list[Decision]) -> Published:
    """Brings the configured exports up to date after these decisions, so that they are current with no daemon."""
    notes = []
    try:
        blocks = current_blocks(config)
    except InputError as error:
        errors = [str(error)] if config.exports else []
    else:
        errors = [error for _, error in refresh_exports(config.exports, blocks, decision_history(config.state_dir))]
        notes = [
            note
            for target, note in blocks.notes.items()
            if any(covers(target, one.target) or covers(one.target, target) for one in decisions)
        ]
    failure = f"the decision is recorded, but the exports are not current: {'; '.join(errors)}"
    return Published(notes, failure if errors else None)

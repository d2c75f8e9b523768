"""Keeps each machine's latest calls, and judges it at every few of them. So cuts between batches change nothing."""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.alerts.behaviour.calls import (
    AMID_BROWSING,
    BY_A_LINK,
    CALL,
    FAMILIAR_MACHINES,
    LINKED_TO,
    NEAR_BROWSING,
    Browsing,
    Calls,
    are_handshakes,
    as_calls,
    count_machines,
)
from proxywatch.alerts.behaviour.loads import LOADS, NO_TALLY, Tally, find_loads
from proxywatch.alerts.behaviour.signs import EXAMINED_EVERY, KEPT_CALLS, Sign, examine, screen
from proxywatch.base.frames import Numbers, factorized, per_value, rows_at, stable_order
from proxywatch.base.times import HOUR, SECOND
from proxywatch.models.detectors.machines import SIGNS, MachineDetectors
from proxywatch.visits.site_stats import CLIENT_BITS

# Weaker signs than this count as none in a summary.
_NEGLIGIBLE = 0.4
_OF_A_CALL = ["start", "host", "own_site_id", "destination", "outcome", "allowed", "downloaded"]

Earlier = Sequence[NDArray[Any]]


@dataclass
class Machine:
    calls: bytes = b""  # its last KEPT_CALLS, as CALLs
    count: int = 0  # of all its calls
    reported: int = 0  # the first so many have been in a finding, or have had their chance
    tallies: dict[str, Tally] = field(default_factory=dict)


class Memory(Protocol):
    def read_machines(self, addresses: Sequence[str]) -> dict[str, Machine]: ...

    def write_machines(self, machines: dict[str, Machine]) -> None: ...

    def read_callers(self, sites: Numbers) -> Numbers:
        """Gives for each site a bit for each machine that has used it while it was unfamiliar."""

    def write_callers(self, sites: Numbers, bits: Numbers) -> None: ...


class Summary(NamedTuple):
    """What one machine had been doing at one of its visits."""

    row: int
    machine: str
    signs: list[Sign]
    calls: Calls  # that the signs point into
    unreported: int  # the place of the first of them that was in no earlier finding
    callers: int  # how many machines have used the destination of that visit

    @property
    def strengths(self) -> list[float]:
        return [max((sign.strength for sign in self.signs if sign.name == name), default=0) for name in SIGNS]


class Watch:
    """Beside each batch of VISITs it takes the `client`, `start` and `familiar` of up to LOOK_BACK earlier ones."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._callers = np.empty(0, np.int64)  # by site; -1 until it has been read

    def findings(self, visits: pl.DataFrame, earlier: Earlier, detectors: MachineDetectors | None) -> list[Summary]:
        """Returns the summaries that pass a built-in bound, and that any detectors find unusual here."""
        found = []
        for summary, machine, count in self._summaries(visits, earlier, least=1, with_blanks=False):
            if summary.signs and (not detectors or detectors.flags(summary.strengths)):
                found.append(summary)
                machine.reported = max(machine.reported, count)
        return sorted(found, key=lambda one: one.row)

    def summaries(self, visits: pl.DataFrame, earlier: Earlier) -> list[Summary]:
        return [summary for summary, *_ in self._summaries(visits, earlier, _NEGLIGIBLE, with_blanks=True)]

    def _summaries(
        self, visits: pl.DataFrame, earlier: Earlier, least: float, with_blanks: bool
    ) -> Iterator[tuple[Summary, Machine, int]]:
        """Also gives the machine, and its count of calls by then. A blank summary is one with no sign to look for."""
        unfamiliar = np.flatnonzero(~visits["familiar"].to_numpy())
        browsing, skipped = Browsing(*after(earlier, visits)), len(earlier[0])
        callers = np.full(len(visits), FAMILIAR_MACHINES)
        callers[unfamiliar] = self._count_callers(
            visits, unfamiliar, lambda rows: browsing.at(rows + skipped, *BY_A_LINK)
        )
        calling: Numbers = np.flatnonzero((callers < FAMILIAR_MACHINES) & ~are_handshakes(visits))
        calling = calling[~browsing.at(calling + skipped, *AMID_BROWSING)]
        loading, amounts = find_loads(visits)
        if not len(calling) + len(loading):
            return

        addresses, places = factorized(visits["machine"][np.append(calling, loading)])
        owners, stored = places.to_numpy(), self._memory.read_machines(names := addresses.to_list())
        machines = [stored.get(address) or Machine() for address in names]

        loads = zip(loading.tolist(), owners[len(calling) :].tolist(), amounts, strict=True)
        calling, owners = _first_of_each_moment(visits, calling, owners[: len(calling)], machines)
        new = as_calls(rows_at(visits[_OF_A_CALL], calling), browsing.at(calling + skipped, *NEAR_BROWSING))
        calls, due = _add_calls(machines, new, owners)
        screens = screen(calls, due.ends, due.sizes, due.counts, least)
        for place, end, size, count, sought in zip(*(column.tolist() for column in due), screens, strict=True):
            if not (any(sought) or with_blanks):
                continue
            machine, held, row = machines[owners[place]], calls[end - size : end], int(calling[place])
            unreported = size - (count - machine.reported)
            if not (machine.reported and _is_fresh(held, unreported)):
                signs = examine(held, sought, least)
                yield Summary(row, names[owners[place]], signs, held, unreported, int(callers[row])), machine, count

        for row, owner, (time, *amount) in loads:
            if signs := _add_loads(machine := machines[owner], time, amount, least):
                call = as_calls(visits[row, _OF_A_CALL], np.zeros(1, bool))
                yield Summary(row, names[owner], signs, call, 0, int(callers[row])), machine, 0
        self._memory.write_machines(dict(zip(names, machines, strict=True)))

    def _count_callers(
        self, visits: pl.DataFrame, wanted: Numbers, by_link: Callable[[Numbers], NDArray[np.bool_]]
    ) -> Numbers:
        """Gives for each of the wanted rows how many machines have used its site so far."""
        sites = visits["own_site_id"].to_numpy()[wanted]
        if (more := int(sites.max(initial=0)) + 1 - len(self._callers)) > 0:
            self._callers = np.append(self._callers, np.full(more + len(self._callers) // 4, -1))
        if len(unread := np.unique(sites[self._callers[sites] < 0])):
            self._callers[unread] = self._memory.read_callers(unread)
        counts = np.bitwise_count(self._callers[sites] & ~LINKED_TO).astype(np.int64)
        if len(rows := np.flatnonzero(counts < FAMILIAR_MACHINES)):
            sites, known = sites[rows], self._callers[sites[rows]]
            bits = per_value(visits["machine"][wanted[rows]], _bit_of, pl.Int64).to_numpy()
            counts[rows] = count_machines(sites, bits, known & ~LINKED_TO)
            is_news = (known & bits == 0) & (counts[rows] <= FAMILIAR_MACHINES)
            np.bitwise_or.at(self._callers, sites[is_news], bits[is_news])
            firsts = np.flatnonzero(known == 0)
            firsts = firsts[np.unique(sites[firsts], return_index=True)[1]]
            self._callers[sites[firsts[by_link(wanted[rows[firsts]])]]] |= LINKED_TO
            if len(changed := np.unique(sites[is_news])):
                self._memory.write_callers(changed, self._callers[changed])
        return np.asarray(counts)


def after(earlier: Earlier, visits: pl.DataFrame) -> list[NDArray[Any]]:
    own = (visits[name].to_numpy() for name in ("client_id", "start", "familiar"))
    return [np.concatenate(pair) for pair in zip(earlier, own, strict=True)]


def _is_fresh(calls: Calls, unreported: int) -> bool:
    """A finding needs no repeating for an hour, unless the calls since would soon drop out of the record."""
    is_kept = unreported > 0 and len(calls) - unreported < KEPT_CALLS - EXAMINED_EVERY
    return is_kept and bool(abs(calls["start"][-1] - calls["start"][unreported - 1]) < HOUR)


def _bit_of(machine: str) -> int:
    return 1 << zlib.crc32(machine.encode()) % CLIENT_BITS


def _first_of_each_moment(
    visits: pl.DataFrame, rows: Numbers, owners: Numbers, machines: list[Machine]
) -> tuple[Numbers, Numbers]:
    """A machine's requests to one site in one second are one call. Gives those rows by machine, and their machines."""
    rows, owners = rows[order := stable_order(owners)], owners[order].astype(np.intp)
    stored = np.frombuffer(b"".join(one.calls[-CALL.itemsize :] or bytes(CALL.itemsize) for one in machines), CALL)
    firsts, differs = np.flatnonzero(np.diff(owners, prepend=-1)), np.zeros(len(rows), bool)
    for name, field_name, unit in (("own_site_id", "site", 1), ("start", "start", SECOND)):
        before = np.roll(values := visits[name].to_numpy()[rows], 1)
        before[firsts] = stored[field_name][owners[firsts]]
        differs |= values // unit != before // unit
    return rows[differs], owners[differs]


class _Due(NamedTuple):
    """The calls at which a machine is due to be examined."""

    places: Numbers  # among the new calls
    ends: Numbers  # of the calls that it holds by then
    sizes: Numbers  # how many those are
    counts: Numbers  # how many it has made


def _add_calls(machines: list[Machine], new: Calls, owners: Numbers) -> tuple[Calls, _Due]:
    """Takes calls in the order of their machines. Returns each machine's earlier and new calls, one after another."""
    added = np.bincount(owners, minlength=len(machines))
    earlier, made = np.array([(len(one.calls) // CALL.itemsize, one.count) for one in machines]).T
    so_far = np.arange(1, len(new) + 1) - (np.cumsum(added) - added)[owners]
    places = np.flatnonzero((made[owners] + so_far) % EXAMINED_EVERY == 0)
    own, so_far = owners[places], so_far[places]
    sizes = np.minimum(earlier[own] + so_far, KEPT_CALLS)
    due = _Due(places, places + 1 + np.cumsum(earlier)[own], sizes, made[own] + so_far)

    data, done, parts = new.tobytes(), 0, []
    for machine, count in zip(machines, added.tolist(), strict=True):
        parts.append(machine.calls + data[done * CALL.itemsize : (done := done + count) * CALL.itemsize])
        if count:
            machine.calls = parts[-1][-KEPT_CALLS * CALL.itemsize :]
            machine.count += count
    return np.frombuffer(b"".join(parts), CALL), due


def _add_loads(machine: Machine, time: int, amounts: Sequence[int | None], least: float) -> list[Sign]:
    signs = []
    for (name, load), amount in zip(LOADS.items(), amounts, strict=True):
        if amount:
            tally = machine.tallies[name] = machine.tallies.get(name, NO_TALLY).add(time, amount)
            if (strength := tally.strength(load)) >= least:
                signs.append(Sign(name, strength, np.zeros(1, int), tally.amount, tally.habit))
    return signs

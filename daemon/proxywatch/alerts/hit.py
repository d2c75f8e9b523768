"""A visit that a cause of alerts holds for, and what becomes of it."""

from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from proxywatch.base.frames import distinct_rows, rows_at
from proxywatch.lists.kinds import GRAVE_KINDS


@dataclass(slots=True)
class Hit:
    """The columns of a NAMED_VISIT that choosing and wording an alert take. It is stored by these names if it waits."""

    row: int  # negative if it is from earlier lines than those in hand
    time: int
    start: int
    downloaded: int | None
    source: str
    client: str
    machine: str
    user: str | None
    client_id: int
    host: str | None
    ip: str | None
    referer_host: str | None
    destination: int
    site: str
    site_id: int
    inferred: bool
    outcome: str
    allowed: bool
    page_hint: int
    at_front_door: bool
    listed: bool
    listed_as: str | None
    category: str | None
    kind: str | None
    resembles: str | None
    is_new_host: bool | None
    severity: str

    @property
    def name(self) -> str:
        """What it is counted against: the list's entry, or the host or address that a model flagged."""
        return self.listed_as or self.host or self.ip or ""


class Hits:
    """The rows of a frame as hits, made only when they are asked for. Most are like an earlier one."""

    def __init__(self, frame: pl.DataFrame, *more: pl.Series) -> None:
        """Hits are of one group if they differ only in their first four fields, and not in any of `more`."""
        own, shared = frame[Hit.__match_args__[:4]], frame[Hit.__match_args__[4:]]
        firsts, groups = distinct_rows(shared.hstack(list(more)))
        self.rows, self._times, self.starts, self._sizes = (column.to_list() for column in own)
        self.groups: list[int] = groups.tolist()
        self.more = rows_at(pl.DataFrame(more), firsts).rows()  # by group
        self._shared = rows_at(shared, firsts).rows()

    def __getitem__(self, place: int) -> Hit:
        own = self.rows[place], self._times[place], self.starts[place], self._sizes[place]
        return Hit(*own, *self._shared[self.groups[place]])


class Filing(NamedTuple):
    """What an alert is looked up by, to tell whether a later one repeats it."""

    start: int
    machine: str
    site: str
    listed: bool
    entry: str  # the list's, or a finding's kind; '' for a model's alert
    is_summary: bool


class Chosen(NamedTuple):
    """A hit that alerts."""

    hit: Hit
    seems: str | None = None  # advert, part or retry, where nobody seems to have opened it
    hits: int = 1  # since the last alert of its kind, itself included

    @property
    def is_summary(self) -> bool:
        """It stands for everyone, and its client is only the first of them."""
        return bool(self.seems) and self.hit.kind not in GRAVE_KINDS

    @property
    def filed_as(self) -> Filing:
        hit = self.hit
        return Filing(hit.start, hit.machine, hit.site, hit.listed, hit.listed_as or "", self.is_summary)


class Waiting(NamedTuple):
    """A hit that later lines will judge."""

    hit: Hit
    alerted: bool  # then they can only show that other pages carry its site

"""What holds an alert back. Each hit that raises none is counted under the first rule that applies to it."""

from collections import defaultdict
from typing import NamedTuple, Protocol

import polars as pl

from proxywatch.base.frames import declared, stacked, where
from proxywatch.base.times import DAY, MINUTE, SECOND
from proxywatch.visits.pages import PageOrPart, is_embedded
from proxywatch.visits.recent import Recent, Records
from proxywatch.visits.site_stats import in_wide_use, is_well_known, stats_of

# One hit that raised no alert.
HELD = pl.Schema(
    {
        "start": pl.Int64(),
        "site": pl.String(),
        "name": pl.String(),  # the list's entry, or the host or address that a model flagged
        "client": pl.String(),
        "user": pl.String(),
        "rule": pl.String(),  # a key of HOLDS
    }
)


class Hold(NamedTuple):
    words: str
    applies: pl.Expr | None = None  # over a hit; None where it goes by earlier alerts, in `_choose`


_by_model = ~pl.col("listed")
_own = _by_model & ~pl.col("inferred")

HOLDS = {
    "history": Hold(
        "it was in the logs before the first start, which is learnt from without alerting", pl.col("history")
    ),
    "allowlisted": Hold(
        "it was allowlisted", _by_model & (pl.col("allowlisted") | (pl.col("inferred") & pl.col("referer_allowlisted")))
    ),
    "rejected": Hold("it had been rejected as a proposal", _by_model & pl.col("rejected")),
    "known_host": Hold("a known host had only moved to another address", _by_model & ~pl.col("is_new_host")),
    "wide_use": Hold("its site is in wide use here, and the models don't alert on such a site", _own & pl.col("wide")),
    "flagged_before": Hold(
        "it is new again only because its first alert has expired", _own & pl.col("flagged_long_ago")
    ),
    "repeat": Hold("its client had just been named for it"),
    "daily": Hold("it was part of another page or a program's retry, and those are reported once a day"),
    "limit": Hold("its client had raised too many model alerts in a window"),
}
_FIRST_HOLD = pl.coalesce(
    pl.when(hold.applies).then(pl.lit(name)) for name, hold in HOLDS.items() if hold.applies is not None
)
MAX_MODEL_ALERTS_PER_WINDOW = 100  # for one client


class EarlierAlerts(Protocol):
    """Alerts whose requests started between `low` and `high`."""

    def on(self, sites: list[str], low: int, high: int) -> list[tuple[int, str, str | None, str, str]]:
        """Returns the start, client, user, site and severity of each."""

    def each_day_on(self, site: str, low: int, high: int) -> list[tuple[int, str]]:
        """Returns the start and severity of at least the first and last of each day."""

    def by_models_for(self, client: str, low: int, high: int) -> list[int]: ...


class Deduplicator:
    """What the admin has already been told, around the time of some visits.

    Hearing that a site was refused doesn't cover hearing that it got through, so `info` covers only `info`.
    """

    def __init__(self, earlier: EarlierAlerts, sites: list[str], low: int, high: int, window: int) -> None:
        self._earlier = earlier
        self._span = low - window - SECOND, high + window + SECOND
        self._window = window // SECOND
        self._by_client: dict[tuple[str, str], list[tuple[int, str | None, str]]] = defaultdict(list)
        self._by_site: dict[str, list[tuple[int, str]]] = {}
        self._by_models: dict[str, list[int]] = {}
        for start, client, user, site, severity in earlier.on(sites, *self._span):
            self._by_client[client, site].append((start // SECOND, user, severity))

    def of_client(self, start: int, client: str, user: str | None, site: str, severity: str) -> bool:
        second = start // SECOND
        for told_at, told_user, told in self._by_client.get((client, site), ()):
            same_person = user == told_user or user is None or told_user is None
            if abs(second - told_at) <= self._window and same_person and (told != "info" or severity == "info"):
                return True
        return False

    def today(self, start: int, site: str, severity: str) -> bool:
        minute = start // MINUTE
        return any(
            abs(minute - told_at // MINUTE) < DAY // MINUTE and (told != "info" or severity == "info")
            for told_at, told in self._of_site(site)
        )

    def too_much_of(self, start: int, client: str) -> bool:
        starts = self._of_models(client)
        if len(starts) < MAX_MODEL_ALERTS_PER_WINDOW:
            return False
        return sum(abs(start - told_at) <= self._window * SECOND for told_at in starts) >= MAX_MODEL_ALERTS_PER_WINDOW

    def add(self, start: int, client: str, user: str | None, site: str, severity: str) -> None:
        self._by_client[client, site].append((start // SECOND, user, severity))
        self._of_site(site).append((start, severity))

    def add_by_model(self, start: int, client: str) -> None:
        self._of_models(client).append(start)

    def _of_site(self, site: str) -> list[tuple[int, str]]:
        if site not in self._by_site:
            day = DAY + MINUTE
            self._by_site[site] = self._earlier.each_day_on(site, self._span[0] - day, self._span[1] + day)
        return self._by_site[site]

    def _of_models(self, client: str) -> list[int]:
        if client not in self._by_models:
            self._by_models[client] = self._earlier.by_models_for(client, *self._span)
        return self._by_models[client]


def apply_holds(
    hits: pl.DataFrame, earlier: EarlierAlerts, recent: Recent, records: Records, window: int
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Returns the hits that alert, each with whether it is a `daily` one, and the others as HELD."""
    hits = hits.with_columns_seq(rule=_FIRST_HOLD)
    open_hits = where(hits, hits["rule"].is_null())
    rules, daily = _choose(open_hits, earlier, recent, records, window) if len(open_hits) else ([], [])
    judged = open_hits.with_columns_seq(rule=pl.Series(rules, dtype=pl.String))
    held = stacked([where(frame, frame["rule"].is_not_null()) for frame in (hits, judged)])
    return (
        where(judged, judged["rule"].is_null()).hstack([pl.Series("daily", daily, pl.Boolean)]),
        declared(held.with_columns_seq(name=pl.coalesce("listed_as", "host", "ip")), HELD),
    )


def _choose(
    hits: pl.DataFrame, earlier: EarlierAlerts, recent: Recent, records: Records, window: int
) -> tuple[list[str | None], list[bool]]:
    starts = hits["start"].to_numpy()
    told = Deduplicator(earlier, hits["site"].unique().to_list(), int(starts.min()), int(starts.max()), window)
    undecided = where(hits["row", "site_id", "well_known"], hits["is_embedded"].is_null())
    page_or_part = PageOrPart(recent, records, undecided)
    rules: list[str | None] = []
    dailies = []
    columns = "row", "start", "client", "user", "site", "severity", "is_embedded", "listed"
    for row, start, client, user, site, severity, embedded, listed in hits[columns].iter_rows():
        if not embedded and told.of_client(start, client, user, site, severity):
            rules.append("repeat")
            continue
        daily = page_or_part.is_part_or_retry(row) if embedded is None else embedded
        if daily and told.today(start, site, severity):
            rules.append("daily")
        elif not listed and told.too_much_of(start, client):
            rules.append("limit")
        else:
            if not listed:
                told.add_by_model(start, client)
            told.add(start, client, user, site, severity)
            rules.append(None)
            dailies.append(daily)
    return rules, dailies


def with_site_facts(
    hits: pl.DataFrame, sites: pl.DataFrame, rejected: list[str], history_start: int, expired_before: int
) -> pl.DataFrame:
    """Adds what the rules need of each hit's SITE_STATS and of the admin's decisions."""
    stats = stats_of(hits["site_id"], sites)
    both = stats.hstack([*hits["page_hint", "inferred", "listed"], hits["refused"].alias("visit_refused")])
    facts = both.select_seq(
        wide=in_wide_use(history_start),
        well_known=is_well_known(),
        flagged_long_ago=pl.col("flagged_at") < expired_before,
        is_embedded=pl.when("listed").then(is_embedded()).otherwise(False),
    )
    return hits.hstack(facts).with_columns_seq(
        rejected=pl.col("own_site").is_in(rejected) | pl.col("host").is_in(rejected)
    )

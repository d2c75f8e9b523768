"""Raises the alerts for some visits, from what was logged before each of them and nothing after."""

from dataclasses import dataclass
from functools import partial

import polars as pl

from proxywatch.columns import where, with_matches
from proxywatch.detect.alerts import Alert, Told
from proxywatch.detect.hits import choose
from proxywatch.detect.wording import as_alerts
from proxywatch.engine.rules import Rules
from proxywatch.followup.conduct import Conduct
from proxywatch.followup.recent import PAGE, PART, WITHIN, Recent, Visits
from proxywatch.followup.standing import in_wide_use, is_background, is_well_known
from proxywatch.store import catalog
from proxywatch.store.alerts import StoredAlerts
from proxywatch.store.state import State
from proxywatch.times import FOREVER


@dataclass(frozen=True)
class Raised:
    alerts: list[Alert]
    opening_rows: list[int]  # the visits whose alerts open a window
    over_limit: int = 0


def over_threshold(new: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Returns the new destinations that are news and that a model flags."""
    thresholds = rules.config.thresholds
    flags = new.select_seq(
        "row",
        "resembles",
        by_bpn=(pl.col("news") & (pl.col("bpn") >= thresholds.bpn)).fill_null(False),
        by_detectors=(pl.col("news") & (pl.col("detectors") >= thresholds.detectors)).fill_null(False),
    )
    return where(flags, flags["by_bpn"] | flags["by_detectors"])


def raise_alerts(
    state: State, rules: Rules, visits: pl.DataFrame, flagged: pl.DataFrame, recent: Recent, records: Visits
) -> Raised:
    """`records` are all the visits, as they are about to join the recent past."""
    expired_before = state.note("expired_before", -FOREVER)
    hits = _hits(state, rules, visits, flagged, expired_before)
    if hits.is_empty():
        return Raised([], [])
    starts = hits["start"].to_numpy()
    stored = StoredAlerts(state)
    told = Told(stored, hits["site"].unique().to_list(), int(starts.min()), int(starts.max()), rules.after)
    undecided = where(hits["row", "site_id", "well_known"], hits["part"].is_null())
    chosen = choose(hits, told, Conduct(recent, records, undecided))
    alerting = where(hits, pl.col("row").is_in(chosen.rows)).hstack([pl.Series("daily", chosen.daily, pl.Boolean)])
    for site, start, by_model, inferred in alerting["site_id", "start", "by_model", "inferred"].rows():
        if by_model and not inferred:
            # A misdated line must not make its site seem to have been flagged long ago.
            catalog.flag_site(state, site, max(start, expired_before))
    alerts = as_alerts(alerting, rules.model, partial(catalog.scores_of, state))
    stored.add(alerts)
    opening = [row for row, daily in zip(chosen.rows, chosen.daily, strict=True) if not daily]
    return Raised(alerts, opening, chosen.over_limit)


def _hits(state: State, rules: Rules, visits: pl.DataFrame, flagged: pl.DataFrame, expired_before: int) -> pl.DataFrame:
    hits = with_matches(visits, flagged, "row")
    hits = where(hits, ~pl.col("history") & (pl.col("listed") | pl.col("by_bpn").is_not_null()))
    if hits.is_empty():
        return hits

    standing = catalog.read_sites(state, hits["site_id"]).select_seq(
        "requests",
        site_id="site",
        wide=in_wide_use(state.note("history_start")),
        background=is_background(),
        well_known=is_well_known(),
        # Its destinations have expired, and are new again only for that reason.
        flagged_long_ago=(pl.col("flagged_at") < expired_before).fill_null(False),
    )
    excused = (
        pl.col("allowlisted")
        | ((pl.col("wide") | pl.col("flagged_long_ago")) & ~pl.col("inferred"))
        | (pl.col("inferred") & pl.col("referer_allowlisted"))
        | pl.col("own_site").is_in(rules.rejected)
        | pl.col("host").is_in(rules.rejected).fill_null(False)
    )
    got_through = pl.col("allowed") | ((pl.col("sign") == WITHIN) & ~pl.col("refused"))
    listed = pl.col("listed")
    # A few hundred requests don't outweigh a log that says this one is a page.
    overruled = (pl.col("sign") >= PAGE) & ~pl.col("inferred") & (pl.col("requests") < 500)
    return where(with_matches(hits, standing, "site_id"), listed | ~excused).with_columns_seq(
        by_model=~listed,
        site=pl.when(listed).then("site").otherwise("own_site"),
        severity=pl.when(listed & got_through)
        .then(pl.lit("high"))
        .when("allowed")
        .then(pl.lit("medium"))
        .otherwise(pl.lit("info")),
        part=pl.when(~listed)
        .then(False)
        .when((pl.col("background") & ~overruled) | (pl.col("sign") == PART))
        .then(True)
        .when((pl.col("sign") >= PAGE) & ~pl.col("refused") & pl.col("well_known"))
        .then(False),
    )

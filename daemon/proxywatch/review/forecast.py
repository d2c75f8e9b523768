"""About how many alerts a day the thresholds give, from the latest new destinations."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from proxywatch.base.errors import ProxywatchError
from proxywatch.base.globs import find_files
from proxywatch.base.times import DAY, MINUTE, SECOND
from proxywatch.config.schema import Config
from proxywatch.engine.criteria import Criteria
from proxywatch.lists.groups import without_clients
from proxywatch.logs.parse import parser_for
from proxywatch.models.training.traffic import summarise_traffic
from proxywatch.store.catalog import latest_first_requests
from proxywatch.store.state import reading
from proxywatch.tail.finished import read_finished

_LEAST_FIRSTS = 100
_LEAST_SPAN = 10 * MINUTE
_MOST_FIRSTS = 100_000
_MOST_BYTES = 256 << 20
_MOST_FILES = 50


@dataclass(frozen=True)
class Forecast:
    """All counts are for one day."""

    destinations: float
    bpn: float
    detectors: float | None  # None without a detector set
    seconds: float  # of log that it rests on
    has_history: bool  # or else destinations look new that soon won't


def forecast(criteria: Criteria) -> Forecast | None:
    """Returns None if there is too little traffic to tell."""
    return _from_firsts(_stored_firsts(criteria.config), criteria) or _from_firsts(_logged_firsts(criteria), criteria)


def _stored_firsts(config: Config) -> pl.DataFrame:
    # Whoever checks a config may have no access to the state.
    with suppress(ProxywatchError), reading(config.state_dir) as state:
        if state:
            return latest_first_requests(state, _MOST_FIRSTS)
    return pl.DataFrame()


def _logged_firsts(criteria: Criteria) -> pl.DataFrame:
    firsts = summarise_traffic(_newest_requests(criteria), seed=0).firsts.filter(pl.col("outcome") == "allowed")
    return firsts.select("host", "ip", criteria.model.score_requests(firsts), start=pl.col("time").to_physical())


def _newest_requests(criteria: Criteria) -> Iterator[pl.DataFrame]:
    found = [find_files(source.path) for source in criteria.config.sources]
    stats = {log: each.stats[str(log)] for each in found for log in each.paths}
    left = _MOST_BYTES
    for log in sorted(stats, key=lambda log: (stats[log].st_mtime, log), reverse=True)[:_MOST_FILES]:
        if stats[log].st_size > left and left < _MOST_BYTES / 2:
            return  # its first part would leave a gap in time
        with suppress(ProxywatchError):  # the report on its source says why
            for chunk in read_finished(log, parser_for(criteria.config.source_of(log))):
                if chunk.parsed.skipped:
                    break
                yield without_clients(criteria.ignored, chunk.parsed.requests)
                if (left := left - chunk.length) <= 0:
                    return


def _from_firsts(firsts: pl.DataFrame, criteria: Criteria) -> Forecast | None:
    if firsts.height < _LEAST_FIRSTS:
        return None
    # Not the extremes, since a line may be stamped years out.
    start, end = np.quantile(firsts["start"].to_numpy(), (0.002, 0.998)).tolist()
    if end - start < _LEAST_SPAN:
        return None
    # Whole days, so that nights count as much as they should; and the first day only if there is no other.
    whole_days = min(7, max(1, round((end - start) / DAY) - 1))
    since = max(start, end - whole_days * DAY)
    latest = firsts.filter(pl.col("start").is_between(since, end))
    listing = criteria.lists.match(latest["host"].fill_null(latest["ip"]))
    judged = latest.filter(listing["listed_as"].is_null() & ~listing["allowlisted"])

    days, thresholds = (end - since) / DAY, criteria.config.thresholds
    bpn = (criteria.model.score_destinations(judged.select("host", "ip"))["bpn"] >= thresholds.bpn).sum()
    # Requests from before the detector set have no score. Scores being percentiles, their share is known.
    scores = judged["detectors"]
    detectors = int((scores >= thresholds.detectors).sum()) + scores.null_count() * (1 - thresholds.detectors)
    return Forecast(
        latest.height / days,
        int(bpn) / days,
        detectors / days if criteria.model.detectors else None,
        (end - since) / SECOND,
        has_history=since - start > DAY / 2,
    )

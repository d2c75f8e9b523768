"""Which visits open a window, and which visits fall inside one."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.columns import is_first, rows_at, where, with_matches
from proxywatch.followup.recent import PAGE, PART, WITHIN
from proxywatch.followup.standing import WIDE_USE_CLIENTS, is_background, outside_clients
from proxywatch.followup.tallies import Groups
from proxywatch.followup.timeline import RETRY_MINUTES, RETRY_SPAN, Timeline
from proxywatch.times import HOUR, MINUTE

MAX_WINDOWS_PER_CLIENT_HOUR = 60

Numbers = NDArray[np.integer]
Cause = pl.Enum(["listed", "refused", "model"])
TRIGGER = pl.Schema({"client": pl.UInt32(), "site": pl.UInt32(), "start": pl.Int64(), "cause": Cause})


def suspicious(visits: pl.DataFrame, flagged: pl.Series) -> pl.DataFrame:
    """Returns the visits that might open a window."""
    refused_page = pl.col("refused") & ~pl.col("inferred")
    return where(visits, pl.col("listed") | pl.col("alerted") | refused_page | pl.col("site").is_in(flagged.implode()))


def find_triggers(suspects: pl.DataFrame, sites: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Returns the visits that open a window, and how many more would have but for the limit."""
    fresh = where(suspects.with_columns_seq(retried=_is_retried(suspects)), ~suspects["settled"])
    by_site = Groups(fresh["site"].to_numpy())
    standing = with_matches(pl.DataFrame({"site": by_site.ids}), sites, "site").with_columns_seq(
        requests=pl.col("requests") + pl.Series(by_site.count()),
        opened=pl.col("opened") + pl.Series(by_site.count(fresh["surely_opened"].to_numpy())),
        refused=pl.col("refused") + pl.Series(by_site.count(fresh["refused"].to_numpy())),
        outside_clients=pl.col("outside_clients") | pl.Series(by_site.client_bits(fresh["client"].to_numpy())),
    )
    standing = standing.select_seq(
        "site",
        # A flagged site that many go on to use is a false alert, or is proposed by now.
        flagged_at=pl.when(~pl.col("wide") & (outside_clients() < 2 * WIDE_USE_CLIENTS)).then("flagged_at"),
        background=is_background(),
        mostly_opened=pl.col("opened") * 2 > pl.col("requests"),
        mostly_refused=pl.col("refused") * 2 > pl.col("requests"),
    )
    is_incidental = pl.col("background") | pl.col("retried")
    is_page = pl.any_horizontal("opened", "inferred", "mostly_opened") & (pl.col("sign") != PART)
    # What the proxy refuses of a site that it mostly allows is that site's adverts, unless the log says it is a page.
    refused = pl.col("refused") & (pl.col("mostly_refused") | (pl.col("sign") >= PAGE))
    has_cause = pl.col("listed") | refused | (pl.col("start") >= pl.col("flagged_at")).fill_null(False)
    by_model = pl.col("alerted") & ~pl.col("listed")
    cause = (
        pl.when("listed")
        .then(pl.lit("listed", Cause))
        .when(pl.col("refused") & ~pl.col("alerted"))
        .then(pl.lit("refused", Cause))
        .otherwise(pl.lit("model", Cause))
    )
    triggers = where(with_matches(fresh, standing, "site"), by_model | (has_cause & is_page & ~is_incidental))
    triggers = triggers.select_seq("client", "site", "start", cause.alias("cause"), "focus")
    triggers = where(triggers, is_first(triggers.select_seq("client", "site", pl.col("start") // MINUTE)))
    # In the order of the timeline, a client's hour is one run of rows.
    hours = _runs(triggers["client"].to_numpy(), triggers["start"].to_numpy() // HOUR)
    kept = where(triggers, pl.Series(np.arange(len(hours)) - hours.searchsorted(hours) < MAX_WINDOWS_PER_CLIENT_HOUR))
    return kept, int(triggers["focus"].sum()) - int(kept["focus"].sum())


def _is_retried(suspects: pl.DataFrame) -> pl.Series:
    """Marks a whole run of refusals, its first included, where the client keeps asking minute after minute."""
    client, site, sign = (suspects[name].to_numpy() for name in ("client", "site", "sign"))
    minute = suspects["start"].to_numpy() // MINUTE
    order = np.lexsort((minute, site, client))
    client, site, minute = client[order], site[order], minute[order]
    minute_of_row = _runs(client, site, minute)
    # For each minute of a client at a site: the highest sign among its refusals.
    signs = np.full(len(order), PART - 1, np.int8)
    is_refusal = (~suspects["allowed"].to_numpy() & (sign != WITHIN))[order]
    np.maximum.at(signs, minute_of_row[is_refusal], sign[order][is_refusal])
    refusing = np.flatnonzero(signs >= PART)
    firsts = minute_of_row.searchsorted(refusing)
    pauses = np.cumsum(np.diff(minute[firsts], prepend=0) > RETRY_SPAN // MINUTE // RETRY_MINUTES)
    runs = _runs(client[firsts], site[firsts], pauses)
    is_retrying, retried = np.zeros(len(order), bool), np.zeros(len(order), bool)
    # A person may go on reloading a page for a while.
    is_retrying[refusing] = np.bincount(runs)[runs] > np.where(
        signs[refusing] == PAGE, 3 * RETRY_MINUTES, RETRY_MINUTES
    )
    retried[order] = is_retrying[minute_of_row]
    return pl.Series(retried)


def _runs(*columns: Numbers) -> NDArray[np.intp]:
    """Numbers the runs of equal rows, from 0."""
    return np.cumsum(np.any([np.diff(column, prepend=column[:1]) != 0 for column in columns], axis=0))


def inside_windows(
    visits: pl.DataFrame, triggers: pl.DataFrame, peers: pl.DataFrame, timeline: Timeline, before: int, after: int
) -> pl.DataFrame:
    """Returns the visits that are in a window, each with its trigger: the last one before it, or else the next.

    `peers` pairs a trigger's client with those that may be the same person: the same address, with or without a user.
    """
    windows = triggers.join(peers, "client", maintain_order="left").select_seq(
        "cause", client="peer", trigger_site="site", trigger_start="start"
    )
    windows = windows.with_columns_seq(
        key=timeline.key(windows["client"].to_numpy(), windows["trigger_start"].to_numpy())
    )
    windows = windows.sort(pl.col("cause") == "model", "key", maintain_order=True)
    visits = where(visits, pl.col("client").is_in(windows["client"].implode()))
    keys, sites = timeline.key(visits["client"].to_numpy(), visits["start"].to_numpy()), visits["site"].to_numpy()
    window_keys, window_sites = windows["key"].to_numpy(), windows["trigger_site"].to_numpy()
    by_lists = int((windows["cause"] != "model").sum())

    chosen = np.full(len(visits), -1)
    for reach, forwards in ((after, False), (before, True)):
        for kind in (slice(0, by_lists), slice(by_lists, len(windows))):
            found = _nearest(window_keys[kind], window_sites[kind], keys, sites, reach, forwards)
            chosen = np.where((chosen < 0) & (found >= 0), kind.start + found, chosen)
    inside = visits.hstack(
        rows_at(windows["cause", "trigger_site", "trigger_start"], pl.Series(chosen).replace(-1, None))
    )
    # A window is no evidence against the site that opened it, unless a model's alert on that very visit did.
    accuses_itself = pl.col("cause").is_null() & pl.col("alerted") & ~pl.col("listed") & ~pl.col("inferred")
    own = {"trigger_site": pl.col("site"), "trigger_start": pl.col("start"), "cause": pl.lit("model", Cause)}
    inside = inside.with_columns_seq(
        pl.when(accuses_itself).then(value).otherwise(name).alias(name) for name, value in own.items()
    )
    return where(inside, pl.col("cause").is_not_null())


def _nearest(
    trigger_keys: Numbers, trigger_sites: Numbers, keys: Numbers, sites: Numbers, reach: int, forwards: bool
) -> Numbers:
    """Returns for each visit the place of the nearest trigger within reach that is on another site, or -1."""
    if not (count := len(trigger_keys)):
        return np.full(len(keys), -1)
    place = np.searchsorted(trigger_keys, keys, "right") - (not forwards)
    # Triggers on one site often come in runs, and a visit to that site has to look past the whole run.
    runs = _runs(trigger_sites)
    past_run = np.searchsorted(runs, runs, "right") if forwards else np.searchsorted(runs, runs) - 1
    held = place.clip(0, count - 1)
    place = np.where((place == held) & (trigger_sites[held] == sites), past_run[held], place)
    held = place.clip(0, count - 1)
    return np.where((place == held) & (np.abs(trigger_keys[held] - keys) <= reach), place, -1)

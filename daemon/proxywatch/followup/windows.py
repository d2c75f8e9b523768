"""Which visits open a window, and which visits fall inside one."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.followup.recent import HOUR, MINUTE, PAGE, PART, WITHIN
from proxywatch.followup.standing import WIDE_USE_CLIENTS, client_bit, is_background, outside_clients
from proxywatch.followup.timeline import RETRY_MINUTES, RETRY_SPAN, Timeline

MAX_WINDOWS_PER_CLIENT_HOUR = 60

Numbers = NDArray[np.integer]
Cause = pl.Enum(["listed", "refused", "model"])
TRIGGER = pl.Schema({"client": pl.UInt32(), "site": pl.UInt32(), "start": pl.Int64(), "cause": Cause})


def suspicious(visits: pl.DataFrame, flagged: pl.Series) -> pl.DataFrame:
    """Returns the visits that might open a window."""
    refused_page = pl.col("refused") & ~pl.col("inferred")
    return visits.filter(pl.col("listed") | pl.col("alerted") | refused_page | pl.col("site").is_in(flagged.implode()))


def find_triggers(suspects: pl.DataFrame, sites: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Returns the visits that open a window, and how many more would have but for the limit."""
    fresh = suspects.filter(~pl.col("settled"))
    tallies = fresh.group_by("site").agg(
        pl.col("refused").sum(),
        opened=pl.col("surely_opened").sum(),
        requests=pl.len(),
        clients=client_bit().bitwise_or(),
    )
    standing = sites.join(tallies, "site", suffix="_fresh").with_columns(
        *(pl.col(name) + pl.col(f"{name}_fresh") for name in ("requests", "opened", "refused")),
        outside_clients=pl.col("outside_clients") | pl.col("clients"),
    )
    standing = standing.select(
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
    triggers = (
        _mark_retries(suspects)
        .filter(~pl.col("settled"))
        .join(standing, "site", maintain_order="left")
        .filter(by_model | (has_cause & is_page & ~is_incidental))
        .with_columns(
            cause=pl.when("listed")
            .then(pl.lit("listed", Cause))
            .when(pl.col("refused") & ~pl.col("alerted"))
            .then(pl.lit("refused", Cause))
            .otherwise(pl.lit("model", Cause))
        )
        .filter(pl.struct("client", "site", pl.col("start") // MINUTE).is_first_distinct())
    )
    nth = pl.int_range(pl.len()).over("client", pl.col("start") // HOUR)
    kept = triggers.filter(nth < MAX_WINDOWS_PER_CLIENT_HOUR)
    return kept.select(*TRIGGER, "focus"), int(triggers["focus"].sum()) - int(kept["focus"].sum())


def _mark_retries(suspects: pl.DataFrame) -> pl.DataFrame:
    """Marks a whole run of refusals, its first included, where the client keeps asking minute after minute."""
    minutes = suspects.filter(~pl.col("allowed") & (pl.col("sign") != WITHIN))
    minutes = (
        minutes.group_by("client", "site", minute=pl.col("start") // MINUTE).agg(pl.col("sign").max()).sort(pl.all())
    )
    same = (pl.col("client") == pl.col("client").shift()) & (pl.col("site") == pl.col("site").shift())
    goes_on = same & (pl.col("minute").diff() <= RETRY_SPAN // MINUTE // RETRY_MINUTES)
    # A person may go on reloading a page for a while.
    most = pl.when(pl.col("sign") == PAGE).then(3 * RETRY_MINUTES).otherwise(RETRY_MINUTES)
    runs = minutes.with_columns(retried=pl.len().over((~goes_on.fill_null(False)).cum_sum()) > most).drop("sign")
    marked = suspects.with_columns(minute=pl.col("start") // MINUTE)
    return marked.join(runs, ["client", "site", "minute"], "left", maintain_order="left").fill_null(False)


def inside_windows(
    visits: pl.DataFrame, triggers: pl.DataFrame, peers: pl.DataFrame, timeline: Timeline, before: int, after: int
) -> pl.DataFrame:
    """Returns the visits that are in a window, each with its trigger: the last one before it, or else the next.

    `peers` pairs a trigger's client with those that may be the same person: the same address, with or without a user.
    """
    windows = triggers.join(peers, "client", maintain_order="left").select(
        "cause", client="peer", trigger_site="site", trigger_start="start"
    )
    windows = windows.with_columns(key=timeline.key(windows["client"].to_numpy(), windows["trigger_start"].to_numpy()))
    windows = windows.sort(pl.col("cause") == "model", "key", maintain_order=True)
    visits = visits.filter(pl.col("client").is_in(windows["client"].implode()))
    keys, sites = timeline.key(visits["client"].to_numpy(), visits["start"].to_numpy()), visits["site"].to_numpy()
    window_keys, window_sites = windows["key"].to_numpy(), windows["trigger_site"].to_numpy()
    by_lists = int((windows["cause"] != "model").sum())

    chosen = np.full(len(visits), -1)
    for reach, forwards in ((after, False), (before, True)):
        for kind in (slice(0, by_lists), slice(by_lists, len(windows))):
            found = _nearest(window_keys[kind], window_sites[kind], keys, sites, reach, forwards)
            chosen = np.where((chosen < 0) & (found >= 0), kind.start + found, chosen)
    places = pl.Series(chosen).replace(-1, None)
    inside = visits.hstack([column.gather(places) for column in windows.drop("client", "key")])
    # A window is no evidence against the site that opened it, unless a model's alert on that very visit did.
    accuses_itself = pl.col("cause").is_null() & pl.col("alerted") & ~pl.col("listed") & ~pl.col("inferred")
    own = {"trigger_site": pl.col("site"), "trigger_start": pl.col("start"), "cause": pl.lit("model", Cause)}
    return inside.with_columns(
        pl.when(accuses_itself).then(value).otherwise(name).alias(name) for name, value in own.items()
    ).drop_nulls("cause")


def _nearest(
    trigger_keys: Numbers, trigger_sites: Numbers, keys: Numbers, sites: Numbers, reach: int, forwards: bool
) -> Numbers:
    """Returns for each visit the place of the nearest trigger within reach that is on another site, or -1."""
    if not (count := len(trigger_keys)):
        return np.full(len(keys), -1)
    place = np.searchsorted(trigger_keys, keys, "right") - (not forwards)
    # Triggers on one site often come in runs, and a visit to that site has to look past the whole run.
    runs = np.cumsum(np.diff(trigger_sites, prepend=trigger_sites[0]) != 0)
    past_run = np.searchsorted(runs, runs, "right") if forwards else np.searchsorted(runs, runs) - 1
    held = place.clip(0, count - 1)
    place = np.where((place == held) & (trigger_sites[held] == sites), past_run[held], place)
    held = place.clip(0, count - 1)
    return np.where((place == held) & (np.abs(trigger_keys[held] - keys) <= reach), place, -1)

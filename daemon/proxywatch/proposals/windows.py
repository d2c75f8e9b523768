"""Which visits fall inside a window."""

import numpy as np
import polars as pl

from proxywatch.base.frames import Numbers, rows_or_nulls, run_bounds, runs, where
from proxywatch.proposals.triggers import UNSURE_TRIGGERS, TriggerType
from proxywatch.visits.timeline import Timeline


def inside_windows(
    visits: pl.DataFrame, triggers: pl.DataFrame, peers: pl.DataFrame, before: int, after: int
) -> pl.DataFrame:
    """Returns the visits that are in a window, each with its trigger: the last one before it, or else the next.

    `peers` pairs a trigger's client with those that may be the same person: the same address, with or without a user.
    """
    windows = triggers.join(peers, "client", maintain_order="left").select_seq(
        "trigger_type", client="peer", trigger_site="site", trigger_start="start"
    )
    key = Timeline.key(windows["client"].to_numpy(), windows["trigger_start"].to_numpy())
    windows = windows.with_columns_seq(key=key).sort(
        pl.col("trigger_type").is_in(UNSURE_TRIGGERS), "key", maintain_order=True
    )
    visits = where(visits, pl.col("client").is_in(windows["client"].implode()))
    keys, sites = Timeline.key(visits["client"].to_numpy(), visits["start"].to_numpy()), visits["site"].to_numpy()
    window_keys, window_sites = windows["key"].to_numpy(), windows["trigger_site"].to_numpy()
    by_lists = int((~windows["trigger_type"].is_in(UNSURE_TRIGGERS)).sum())

    chosen = np.full(len(visits), -1)
    for reach, forwards in ((after, False), (before, True)):
        for kind in (slice(0, by_lists), slice(by_lists, len(windows))):
            found = _nearest(window_keys[kind], window_sites[kind], keys, sites, reach, forwards)
            chosen = np.where((chosen < 0) & (found >= 0), kind.start + found, chosen)
    inside = visits.hstack(rows_or_nulls(windows["trigger_type", "trigger_site", "trigger_start"], chosen))
    # A window is no evidence against the site that opened it, unless a model's alert on that very visit did.
    accuses_itself = pl.col("trigger_type").is_null() & pl.col("alerted") & ~pl.col("listed") & ~pl.col("inferred")
    own = {
        "trigger_site": pl.col("site"),
        "trigger_start": pl.col("start"),
        "trigger_type": pl.lit("model", TriggerType),
    }
    inside = inside.with_columns_seq(
        pl.when(accuses_itself).then(value).otherwise(name).alias(name) for name, value in own.items()
    )
    return where(inside, pl.col("trigger_type").is_not_null())


def _nearest(
    trigger_keys: Numbers, trigger_sites: Numbers, keys: Numbers, sites: Numbers, reach: int, forwards: bool
) -> Numbers:
    """Returns for each visit the place of the nearest trigger within reach that is on another site, or -1."""
    if not (count := len(trigger_keys)):
        return np.full(len(keys), -1)
    place = np.searchsorted(trigger_keys, keys, "right") - (not forwards)
    # Triggers on one site often come in runs, and a visit to that site has to look past the whole run.
    firsts, ends = run_bounds(runs(trigger_sites))
    past_run = ends if forwards else firsts - 1
    held = place.clip(0, count - 1)
    place = np.where((place == held) & (trigger_sites[held] == sites), past_run[held], place)
    held = place.clip(0, count - 1)
    return np.where((place == held) & (np.abs(trigger_keys[held] - keys) <= reach), place, -1)

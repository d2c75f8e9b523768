"""Which visits open a window."""

import numpy as np
import polars as pl

from proxywatch.base.frames import is_first, runs, where
from proxywatch.base.times import HOUR, MINUTE
from proxywatch.visits.pages import PAGE, is_sought, retries
from proxywatch.visits.site_stats import WIDE_USE_CLIENTS, client_bit, is_seldom_opened, outside_clients, stats_of

MAX_WINDOWS_PER_CLIENT_HOUR = 60

TriggerType = pl.Enum(["listed", "refused", "model"])
TRIGGER = pl.Schema(
    {
        "client": pl.UInt32(),  # whose window it is
        "site": pl.UInt32(),
        "start": pl.Int64(),
        "trigger_type": TriggerType,
    }
)


def suspicious(visits: pl.DataFrame, flagged: pl.Series) -> pl.DataFrame:
    """Returns the visits that might open a window."""
    refused_itself = pl.col("refused") & ~pl.col("inferred")
    is_flagged = pl.col("alerted") | pl.col("site").is_in(flagged.implode())
    return where(visits, (pl.col("listed") | refused_itself | is_flagged) & ~pl.col("excused"))


def find_triggers(suspects: pl.DataFrame, sites: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Returns the visits that open a window, and how many more would have but for the limit."""
    has_expired = ~suspects["site"].is_in(sites["site"].implode())
    fresh = where(
        suspects.with_columns_seq(retried=retries(suspects, whole_streaks=True)), ~suspects["settled"] & ~has_expired
    )
    by_site = fresh.with_columns_seq(bit=client_bit(fresh["client"])).group_by("site")
    added = by_site.agg(pl.len(), pl.col("surely_opened", "refused").sum(), pl.col("bit").bitwise_or())
    stats = added.join(sites, "site", suffix="_before", maintain_order="right").with_columns_seq(
        requests=pl.col("requests") + pl.col("len"),
        opened=pl.col("opened") + pl.col("surely_opened"),
        refused=pl.col("refused") + pl.col("refused_before"),
        outside_clients=pl.col("outside_clients") | pl.col("bit"),
    )
    stats = stats.select_seq(
        "site",
        # A flagged site that many go on to use is a false alert, or is proposed by now.
        flagged_at=pl.when(~pl.col("wide") & (outside_clients() < 2 * WIDE_USE_CLIENTS)).then("flagged_at"),
        seldom_opened=is_seldom_opened(),
        mostly_opened=pl.col("opened") * 2 > pl.col("requests"),
        mostly_refused=pl.col("refused") * 2 > pl.col("requests"),
    )
    # What the proxy refuses of a site that it mostly allows is that site's adverts, unless the log says it is a page.
    refused = pl.col("refused") & (pl.col("mostly_refused") | (pl.col("page_hint") >= PAGE))
    is_suspect = pl.col("listed") | refused | (pl.col("start") >= pl.col("flagged_at")).fill_null(False)
    by_model = pl.col("alerted") & ~pl.col("listed")
    trigger_type = (
        pl.when("listed")
        .then(pl.lit("listed", TriggerType))
        .when(pl.col("refused") & ~pl.col("alerted"))
        .then(pl.lit("refused", TriggerType))
        .otherwise(pl.lit("model", TriggerType))
    )
    triggers = where(fresh.hstack(stats_of(fresh["site"], stats).drop("site")), by_model | (is_suspect & is_sought()))
    triggers = triggers.select_seq("client", "site", "start", trigger_type.alias("trigger_type"), "is_judged")
    triggers = where(triggers, is_first(triggers.select_seq("client", "site", pl.col("start") // MINUTE)))
    # In the order of the timeline, a client's hour is one run of rows.
    hours = runs(triggers["client"].to_numpy(), triggers["start"].to_numpy() // HOUR)
    kept = where(triggers, pl.Series(np.arange(len(hours)) - hours.searchsorted(hours) < MAX_WINDOWS_PER_CLIENT_HOUR))
    return kept, int(triggers["is_judged"].sum()) - int(kept["is_judged"].sum())

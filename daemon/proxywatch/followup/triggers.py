"""Which visits open a window."""

import numpy as np
import polars as pl

from proxywatch.columns import is_first, where, with_matches
from proxywatch.followup.groups import Groups, runs
from proxywatch.followup.recent import PAGE, PART, WITHIN
from proxywatch.followup.standing import WIDE_USE_CLIENTS, is_background, outside_clients
from proxywatch.followup.timeline import RETRY_MINUTES, RETRY_SPAN
from proxywatch.times import HOUR, MINUTE

MAX_WINDOWS_PER_CLIENT_HOUR = 60

Cause = pl.Enum(["listed", "refused", "model"])
TRIGGER = pl.Schema({"client": pl.UInt32(), "site": pl.UInt32(), "start": pl.Int64(), "cause": Cause})


def suspicious(visits: pl.DataFrame, flagged: pl.Series) -> pl.DataFrame:
    """Returns the visits that might open a window."""
    refused_itself = pl.col("refused") & ~pl.col("inferred")
    return where(
        visits, pl.col("listed") | pl.col("alerted") | refused_itself | pl.col("site").is_in(flagged.implode())
    )


def find_triggers(suspects: pl.DataFrame, sites: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Returns the visits that open a window, and how many more would have but for the limit."""
    has_expired = ~suspects["site"].is_in(sites["site"].implode())
    fresh = where(suspects.with_columns_seq(retried=_is_retried(suspects)), ~suspects["settled"] & ~has_expired)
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
    hours = runs(triggers["client"].to_numpy(), triggers["start"].to_numpy() // HOUR)
    kept = where(triggers, pl.Series(np.arange(len(hours)) - hours.searchsorted(hours) < MAX_WINDOWS_PER_CLIENT_HOUR))
    return kept, int(triggers["focus"].sum()) - int(kept["focus"].sum())


def _is_retried(suspects: pl.DataFrame) -> pl.Series:
    """Marks a whole streak of refusals, its first included, where the client keeps asking minute after minute."""
    client, site, sign, allowed = (suspects[name].to_numpy() for name in ("client", "site", "sign", "allowed"))
    minute = suspects["start"].to_numpy() // MINUTE
    # An attempt is all that one client asks of one site in one minute. They are numbered in that order.
    order = np.lexsort((minute, site, client))
    attempt = np.empty(len(order), np.intp)
    attempt[order] = runs(client[order], site[order], minute[order])

    is_refusal = ~allowed & (sign != WITHIN)
    refused, firsts = np.unique(attempt[is_refusal], return_index=True)
    client, site, minute = (column[is_refusal][firsts] for column in (client, site, minute))
    long_pauses = np.cumsum(np.diff(minute, prepend=0) > RETRY_SPAN // MINUTE // RETRY_MINUTES)
    streak = runs(client, site, long_pauses)
    # A person may go on reloading a page for a while.
    is_page = np.isin(refused, attempt[is_refusal & (sign == PAGE)])
    is_too_long = np.bincount(streak)[streak] > np.where(is_page, 3 * RETRY_MINUTES, RETRY_MINUTES)
    return pl.Series(np.isin(attempt, refused[is_too_long]))

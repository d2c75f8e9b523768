"""Which visits open a window."""

import numpy as np
import polars as pl

from proxywatch.alerts.alert import BEHAVIOUR
from proxywatch.base.cache import Cache
from proxywatch.base.frames import is_first, run_bounds, runs, stacked, where
from proxywatch.base.times import FOREVER, HOUR, MINUTE
from proxywatch.lists.lists import Lists
from proxywatch.models.model import Model
from proxywatch.names.addresses import ADDRESS
from proxywatch.names.world import ADVERT, ESTABLISHED, PUBLIC_INTEREST, SHARED_HOSTING, facts_of
from proxywatch.proposals.mirrors import mirrored_sites
from proxywatch.proposals.resemblance import name_is_blatant
from proxywatch.visits.pages import PAGE, is_sought, retries
from proxywatch.visits.site_stats import (
    WIDE_USE_CLIENTS,
    in_wide_use,
    is_mostly_refused,
    is_seldom_opened,
    outside_clients,
    stats_of,
)

MAX_WINDOWS_PER_CLIENT_HOUR = 60
_SPREADING_PEOPLE = 3

# A `suspect` is a site that may turn out to be nearly certain. Ranking decides what its windows are worth.
# A finding on a machine's behaviour opens no window, and is evidence against its own destinations.
TriggerType = pl.Enum(["listed", "refused", "model", "suspect", BEHAVIOUR])
UNSURE_TRIGGERS = ["model", "suspect"]
TRIGGER = pl.Schema(
    {
        "client": pl.UInt32(),  # whose window it is
        "site": pl.UInt32(),
        "start": pl.Int64(),
        "trigger_type": TriggerType,
    }
)


def may_be_suspects(sites: pl.DataFrame, history_start: int) -> pl.DataFrame:
    """Keeps the SITE_STATS of those that few use. One that many go on to use is harmless, or is proposed by now."""
    is_little_used = ~in_wide_use(history_start) & (outside_clients() < 2 * WIDE_USE_CLIENTS)
    may_be_proposed = (pl.col("opened") > 0) & ~pl.col("name").str.contains(ADDRESS)
    return where(sites, is_little_used & (may_be_proposed | pl.col("flagged_at").is_not_null()))


def find_suspects(sites: pl.DataFrame, lists: Lists, model: Model, verdicts: Cache) -> pl.DataFrame:
    """Takes SITE_STATS, and gives each `site` whose visits open windows, and `since` when.

    `verdicts` keeps what these lists and this model make of each name.
    """

    def judge(firsts: pl.Series) -> pl.DataFrame:
        names = sites["name"][firsts]
        is_unknown = facts_of(names.to_list()) & (ESTABLISHED | PUBLIC_INTEREST | ADVERT | SHARED_HOSTING) == 0
        unknown, is_obvious = names.filter(is_unknown), np.zeros(len(names), bool)
        said = model.score_names(unknown).hstack([mirrored_sites(unknown, lists)])
        is_obvious[is_unknown] = said.select_seq(name_is_blatant() | pl.col("mirrors").is_not_null()).to_series()
        return pl.DataFrame({"unknown": is_unknown, "obvious": is_obvious})

    is_spreading = pl.col("inside_clients").bitwise_count_ones() >= _SPREADING_PEOPLE
    judged = sites.hstack(verdicts.get(sites["name"].to_frame(), judge))
    suspected = where(judged, pl.col("unknown") & (pl.col("obvious") | is_spreading))
    flagged = where(sites, pl.col("flagged_at").is_not_null() & ~pl.col("site").is_in(suspected["site"].implode()))
    both = [
        suspected.select_seq("site", since=pl.lit(-FOREVER, pl.Int64)),
        flagged.select_seq("site", since="flagged_at"),
    ]
    return stacked(both).sort("site")


def find_triggers(visits: pl.DataFrame, sites: pl.DataFrame, suspects: pl.DataFrame) -> tuple[pl.DataFrame, int]:
    """Returns the JUDGED visits, with their people, that open a window, and how many more would have but for the limit.

    `sites` has the SITE_STATS of those being judged, with their visits counted in.
    """
    is_refused = pl.col("refused") & ~pl.col("inferred")
    is_flagged = pl.col("alerted") | pl.col("site").is_in(suspects["site"].implode())
    found = where(visits, (pl.col("listed") | is_refused | is_flagged) & ~pl.col("excused"))
    found = found.with_columns_seq(retried=retries(found, whole_streaks=True))
    found = where(found, ~found["settled"] & found["site"].is_in(sites["site"].implode()))
    stats = stats_of(found["site"], sites).select_seq(
        seldom_opened=is_seldom_opened(),
        mostly_opened=pl.col("opened") * 2 > pl.col("requests"),
        mostly_refused=is_mostly_refused(),
        since=pl.col("site").replace_strict(
            suspects["site"], suspects["since"], default=FOREVER, return_dtype=pl.Int64
        ),
    )
    # What the proxy refuses of a site that it mostly allows is that site's adverts, unless the log says it is a page.
    is_refused &= pl.col("mostly_refused") | (pl.col("page_hint") >= PAGE)
    trigger_type = pl.coalesce(
        pl.when(applies).then(pl.lit(name, TriggerType))
        for name, applies in {
            "model": pl.col("alerted"),
            "listed": pl.col("listed") & is_sought(),
            "refused": is_refused & is_sought(),
            "suspect": (pl.col("start") >= pl.col("since")) & is_sought() & ~pl.col("shared"),
        }.items()
    )
    triggers = found.hstack(stats).select_seq("client", "site", "start", "is_judged", trigger_type=trigger_type)
    triggers = where(triggers, triggers["trigger_type"].is_not_null())
    triggers = where(triggers, is_first(triggers.select_seq("client", "site", pl.col("start") // MINUTE)))
    # In the order of the timeline, a client's hour is one run of rows.
    hours = runs(triggers["client"].to_numpy(), triggers["start"].to_numpy() // HOUR)
    kept = where(triggers, pl.Series(np.arange(len(hours)) - run_bounds(hours)[0] < MAX_WINDOWS_PER_CLIENT_HOUR))
    return kept, int(triggers["is_judged"].sum()) - int(kept["is_judged"].sum())

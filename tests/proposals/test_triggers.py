import polars as pl
import pytest

from proxywatch.base.times import MINUTE
from proxywatch.proposals.triggers import MAX_WINDOWS_PER_CLIENT_HOUR, find_triggers
from proxywatch.visits.pages import PAGE, UNKNOWN
from proxywatch.visits.site_stats import SITE_STATS

FLAGS = dict.fromkeys(("listed", "refused", "opened", "surely_opened", "is_judged"), True)
FLAGS |= dict.fromkeys(("allowed", "inferred", "alerted", "settled", "excused", "shared"), False) | {"downloaded": 0}
NO_SUSPECTS = pl.DataFrame(schema={"site": pl.UInt32, "since": pl.Int64})


def triggers_of(visits, known_sites):
    suspects = pl.DataFrame(
        [FLAGS | {"client": 1, "site": 1, "start": 0, "page_hint": UNKNOWN} | visit for visit in visits]
    )
    sites = pl.DataFrame({"site": known_sites}).with_columns(
        pl.lit(None if name == "flagged_at" else 0).alias(name) for name in SITE_STATS.names()[1:]
    )
    return find_triggers(suspects.cast({"site": pl.UInt32}), sites.cast(SITE_STATS), NO_SUSPECTS)


@pytest.mark.parametrize(
    ("minutes", "page_hint", "opening"),
    [
        (range(5), UNKNOWN, range(5)),
        (range(6), UNKNOWN, []),
        (range(0, 36, 6), UNKNOWN, []),
        (range(0, 42, 7), UNKNOWN, range(0, 42, 7)),
        ([*range(6), 20], UNKNOWN, [20]),
        (range(15), PAGE, range(15)),
        (range(16), PAGE, []),
    ],
)
def test_streak_of_refusals_is_a_programs_and_opens_no_window(minutes, page_hint, opening):
    triggers, _ = triggers_of([{"start": minute * MINUTE, "page_hint": page_hint} for minute in minutes], [1])
    assert triggers["start"].to_list() == [minute * MINUTE for minute in opening]


def test_limit_on_windows_holds_for_each_client_alone():
    sites = range(1, MAX_WINDOWS_PER_CLIENT_HOUR + 4)
    triggers, over_limit = triggers_of([*({"site": site, "start": site} for site in sites), {"client": 2}], sites)
    assert (triggers["client"].to_list(), over_limit) == ([1] * MAX_WINDOWS_PER_CLIENT_HOUR + [2], 3)


def test_alert_on_a_site_that_has_expired_opens_no_window():
    alerts = [{"site": site, "listed": False, "alerted": True} for site in (1, 2)]
    assert triggers_of(alerts, [2])[0]["site"].to_list() == [2]

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from proxywatch.base.times import FOREVER
from proxywatch.visits.pages import PAGE, PART, is_refused_page
from proxywatch.visits.site_stats import CLIENT_BITS, count_sites

visits = st.fixed_dictionaries(
    {
        "site": st.sampled_from([1, 2, 900]),
        "person": st.integers(1, 130),
        "start": st.integers(1, 20),
        "page_hint": st.sampled_from([PAGE, PART]),
        **dict.fromkeys(("refused", "opened", "surely_opened", "inside"), st.booleans()),
    }
)


def count_of(own):
    def starts(wanted):
        return [visit["start"] for visit in own if wanted(visit)]

    def clients_outside(before):
        return sum({1 << one["person"] % CLIENT_BITS for one in own if not one["inside"] and one["start"] < before})

    suspected_at = min(starts(lambda visit: visit["inside"]), default=0)
    return {
        "site": own[0]["site"],
        "requests": len(own),
        "opened": sum(visit["surely_opened"] for visit in own),
        "refused": sum(visit["refused"] for visit in own),
        "inside": sum(visit["inside"] for visit in own),
        "first_seen": min(starts(bool)),
        "last_seen": max(starts(bool)),
        "refused_at": max(starts(lambda one: one["refused"] and one["opened"] and one["page_hint"] != PART), default=0),
        "suspected_at": suspected_at or FOREVER,
        "outside_clients": clients_outside(99),
        "inside_clients": sum({1 << one["person"] % CLIENT_BITS for one in own if one["inside"] and one["opened"]}),
        "early_clients": clients_outside(suspected_at or 99),
    }


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(visits, min_size=1, max_size=15))
def test_counts_are_those_of_counting_one_by_one(rows):
    frame = pl.DataFrame(rows)
    expected = [count_of([row for row in rows if row["site"] == site]) for site in sorted(set(frame["site"]))]
    assert count_sites(frame, frame["inside"].arg_true(), is_refused_page()).sort("site").to_dicts() == expected

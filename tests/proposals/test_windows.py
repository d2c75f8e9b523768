import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from proxywatch.proposals.triggers import TRIGGER
from proxywatch.proposals.windows import inside_windows

BEFORE, AFTER = 5, 15
CLIENT_SITE_START = st.integers(1, 2), st.integers(1, 3), st.integers(0, 60)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    visits=st.lists(st.tuples(*CLIENT_SITE_START), min_size=1, max_size=12),
    triggers=st.lists(
        st.tuples(*CLIENT_SITE_START, st.sampled_from(["listed", "model"])), unique_by=lambda one: one[2]
    ),
)
def test_each_visit_gets_the_trigger_that_a_search_of_all_would_give(visits, triggers):
    expected = {}
    for row, (client, site, start) in enumerate(visits):
        options = [
            (start < at, trigger_type == "model", abs(start - at), at)
            for who, where, at, trigger_type in triggers
            if who == client and where != site and -BEFORE <= start - at <= AFTER
        ]
        if options:
            expected[row] = min(options)[-1]

    frame = pl.DataFrame(visits, dict(list(TRIGGER.items())[:3]), orient="row").with_row_index("row")
    peers = pl.DataFrame({"client": [1, 2], "peer": [1, 2]}).cast(pl.UInt32)
    inside = inside_windows(
        frame.with_columns(alerted=False, listed=False, inferred=False),
        pl.DataFrame(triggers, TRIGGER, orient="row"),
        peers,
        BEFORE,
        AFTER,
    )
    assert dict(inside["row", "trigger_start"].rows()) == expected

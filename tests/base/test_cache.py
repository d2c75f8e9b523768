import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxywatch.base import cache
from proxywatch.base.cache import Cache

KEYS = {"name": pl.String, "flag": pl.Boolean}
batches = st.lists(st.lists(st.tuples(st.none() | st.text("ab", max_size=4), st.none() | st.booleans())), max_size=8)


def ask(remembered, rows, taught):
    keys = pl.DataFrame(rows, KEYS, orient="row")

    def learn(firsts):
        new = keys[firsts].rows()
        taught.extend(new)
        return pl.DataFrame({"fact": map(repr, new)}, {"fact": pl.String})

    return remembered.get(keys, learn)["fact"].to_list()


@settings(max_examples=100, derandomize=True, deadline=None)
@given(batches)
def test_each_key_is_learnt_once_in_the_order_of_its_first_row(asked):
    remembered, taught = Cache(), []
    for rows in asked:
        assert ask(remembered, rows, taught) == list(map(repr, rows))
    assert taught == list(dict.fromkeys(row for rows in asked for row in rows))


def test_full_memo_forgets_and_learns_again(monkeypatch):
    monkeypatch.setattr(cache, "_MOST_KEPT", 100)
    remembered, taught = Cache(), []
    for number in range(300):
        rows = [("always", True), (f"a long name that is asked for once: {number}", False)]
        assert ask(remembered, rows, taught) == list(map(repr, rows))
    assert taught.count(("always", True)) == 3


def test_lessons_that_failed_leave_nothing_behind():
    remembered, taught = Cache(), []
    for attempt in range(5):
        keys = pl.DataFrame([(f"{attempt} {number}", True) for number in range(10)], KEYS, orient="row")
        with pytest.raises(ZeroDivisionError):
            remembered.get(keys, lambda _: 1 / 0)
    assert ask(remembered, [("0 0", True)], taught) == ["('0 0', True)"]

from itertools import product

import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from proxywatch.columns import fingerprints, where, with_matches

numbers = st.lists(st.integers(0, 9))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(numbers, numbers)
def test_matches_are_those_of_a_left_join(wanted, known):
    frame = pl.DataFrame({"id": wanted}, {"id": pl.UInt32})
    table = pl.DataFrame({"id": sorted(set(known))}, {"id": pl.UInt32}).with_columns(word=pl.format("n{}", "id"))
    assert with_matches(frame, table, "id").equals(frame.join(table, "id", "left", maintain_order="left"))


def test_row_whose_condition_is_null_is_left_out():
    frame = pl.DataFrame({"number": [1, None, 3]})
    assert where(frame, pl.col("number") > 0)["number"].to_list() == [1, 3]


def test_fingerprints_tell_apart_values_that_swap_columns():
    texts, flags = [None, "", "a", "aa"], [None, True, False]
    frame = pl.DataFrame(
        list(product(texts, texts, *[flags] * 6, [0, 1], [0, 1])), orient="row", infer_schema_length=None
    )
    assert len(set(fingerprints(frame))) == len(frame)

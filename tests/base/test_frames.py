from itertools import product

import numpy as np
import polars as pl
import pytest

from proxywatch.base.frames import declared, factorized, fingerprints, run_bounds, runs, stable_order, where


def test_declared_frame_loses_other_columns_and_must_have_its_types():
    schema = pl.Schema({"id": pl.UInt32})
    assert declared(pl.DataFrame({"scratch": [0], "id": [1]}).cast(pl.UInt32), schema).schema == schema
    with pytest.raises(AssertionError, match="id"):
        declared(pl.DataFrame({"id": [1]}), schema)


def test_row_whose_condition_is_null_is_left_out():
    frame = pl.DataFrame({"number": [1, None, 3]})
    assert where(frame, pl.col("number") > 0)["number"].to_list() == [1, 3]


def test_fingerprints_tell_apart_values_that_swap_columns():
    texts, flags = [None, "", "a", "aa"], [None, True, False]
    frame = pl.DataFrame(
        list(product(texts, texts, *[flags] * 6, [0, 1], [0, 1])), orient="row", infer_schema_length=None
    )
    assert len(set(fingerprints(frame))) == len(frame)


@pytest.mark.parametrize("spread", [3, 1 << 20, 1 << 61])
def test_stable_order_is_that_of_a_stable_sort_however_wide_the_numbers(spread):
    first, second = np.random.default_rng(1).integers(-3, 3, (2, 500)) * (spread // 3)
    assert stable_order(first, second).tolist() == sorted(range(500), key=lambda row: (first[row], second[row]))


def test_run_bounds_give_each_row_the_start_of_its_run_and_of_the_next():
    starts, ends = run_bounds(runs(np.array([7, 7, 7, 2, 7]), np.array([1, 1, 0, 0, 0])))
    assert (starts.tolist(), ends.tolist()) == ([0, 0, 2, 3, 4], [2, 2, 3, 4, 5])


def test_factorized_texts_are_only_those_given_and_a_null_stays_null():
    factorized(pl.Series(["from another batch"]))
    distinct, places = factorized(texts := pl.Series(["b", None, "a", "b"]))
    assert (sorted(distinct), distinct[places].to_list()) == (["a", "b"], texts.to_list())

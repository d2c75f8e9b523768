from itertools import product

import polars as pl
import pytest

from proxywatch.base.frames import declared, fingerprints, where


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

"""From the fields of a line to a request, by rules that hold in every dialect.

The client, the destination and the outcome are each given by a few fields, whose values repeat. So the rules run on the
combinations that are new, and all that is done for every line is to cut, to look up and to read numbers.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

import polars as pl

from proxywatch.base.cache import Cache
from proxywatch.base.frames import rows_at
from proxywatch.logs.clients import CLIENT_FIELDS, read_clients
from proxywatch.logs.destinations import DESTINATION_FIELDS, ORIGIN, WEB_ORIGIN, read_destination_fields, read_referers
from proxywatch.logs.dialects.dialect import Dialect, given, is_junk
from proxywatch.logs.options import LogOptions
from proxywatch.logs.outcomes import OUTCOME_FIELDS, content, read_outcomes
from proxywatch.logs.request import REQUEST

# Past these a figure is a fault of the logger, and a sum of millions of them still fits in 64 bits.
_LIMITS = {"uploaded": 2**40, "downloaded": 2**40, "duration_ms": 2**32}
_YEARS_1_TO_9999_MS = (-62_135_596_800_000, 253_402_300_799_999)

_CHECKED = [
    ~pl.col("time").to_physical().is_between(*_YEARS_1_TO_9999_MS).fill_null(False).alias("bad_time"),
    pl.any_horizontal(is_junk(pl.col(f"{name}_written"), pl.col(name)) for name in _LIMITS).alias("bad_amount"),
    (pl.col("downloaded") == 0).alias("empty"),
    *(pl.when(pl.col(name).is_between(0, limit)).then(name) for name, limit in _LIMITS.items()),
]

_URL_WITH_A_PATH = pl.when(~pl.col("tunnel") & given("url")).then("url")
_CONTENT = content(pl.col("url"), pl.col("by_type"), pl.col("may_be_page"))


def normalize(found: pl.DataFrame, dialect: Dialect, options: LogOptions) -> pl.DataFrame:
    """Gives each line the columns of a request, whether it is `accepted`, and a `reason` if it is rejected."""
    # Sources that are read alike share their caches.
    caches = _caches(dialect, tuple(getattr(options, name) for name in LogOptions.model_fields))

    def with_facts(
        fields: Sequence[str], read: Callable[[pl.DataFrame, Dialect, LogOptions], pl.DataFrame]
    ) -> pl.DataFrame:
        """Adds what `read` makes of these fields. It gets nulls for any that the dialect lacks."""
        present = found.columns
        keys = found[[name for name in fields if name in present]]

        def read_new(firsts: pl.Series) -> pl.DataFrame:
            missing = (pl.lit(None, pl.String).alias(name) for name in fields if name not in present)
            return read(rows_at(keys, firsts).with_columns_seq(missing), dialect, options)

        facts = caches[fields].get(keys, read_new)
        return found[[name for name in present if name not in facts]].hstack(facts)

    found = found.with_columns_seq(*_read_directly(tuple(found.columns)), time=dialect.read_times(found, options))
    found = found.with_columns_seq(_CHECKED)
    found = with_facts(CLIENT_FIELDS, read_clients)
    found = with_facts(DESTINATION_FIELDS, read_destination_fields)
    found = with_facts(("referer_origin",), lambda fields, *_: read_referers(fields.to_series()))
    found = with_facts(OUTCOME_FIELDS, read_outcomes)  # last, as it goes by what the others found
    found = found.with_columns_seq(url=_URL_WITH_A_PATH)
    return found.with_columns_seq(content=_CONTENT)[[*REQUEST, "accepted", "reason"]]


@lru_cache(maxsize=16)
def _caches(_dialect: Dialect, _options: tuple[object, ...]) -> dict[Sequence[str], Cache]:
    return defaultdict(Cache)


@lru_cache(maxsize=64)
def _read_directly(columns: tuple[str, ...]) -> list[pl.Expr]:
    def field(name: str) -> pl.Expr:
        return pl.col(name) if name in columns else pl.lit(None, pl.String)

    return [
        field("url").str.extract(ORIGIN, 0).alias("origin"),
        field("referer").str.extract(WEB_ORIGIN, 0).alias("referer_origin"),
        field("url").alias("url"),
        *(field(name).cast(pl.Int64, strict=False).alias(name) for name in _LIMITS),
        *(field(name).alias(f"{name}_written") for name in _LIMITS),
    ]

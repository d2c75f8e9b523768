"""From the fields of a line to a request, by rules that hold in every dialect.

Who asked, where to and in what manner are each told by a few fields, whose values repeat. So the rules run on the
combinations that are new, and all that is done for every line is to cut, to look up and to read numbers.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

import polars as pl

from proxywatch.addresses import canonical_address
from proxywatch.columns import rows_at
from proxywatch.distinct import per_value
from proxywatch.hosts import canonical_host
from proxywatch.logs.content import content, content_of_type, is_browser
from proxywatch.logs.dialect import ABSENT, Dialect, given, is_junk
from proxywatch.logs.options import LogOptions
from proxywatch.logs.places import PLACE_FIELDS, read_places
from proxywatch.logs.request import REQUEST, Content, Outcome
from proxywatch.logs.urls import ORIGIN, WEB_ORIGIN, read_referers
from proxywatch.memo import Memo

# Past these a figure is a fault of the logger, and a sum of millions of them still fits in 64 bits.
_LIMITS = {"uploaded": 2**40, "downloaded": 2**40, "duration_ms": 2**32}
_YEARS_1_TO_9999_MS = (-62_135_596_800_000, 253_402_300_799_999)
_MAX_LABEL = 256

_CHECKED = [
    ~pl.col("time").to_physical().is_between(*_YEARS_1_TO_9999_MS).fill_null(False).alias("bad_time"),
    pl.any_horizontal(is_junk(pl.col(f"{name}_written"), pl.col(name)) for name in _LIMITS).alias("bad_amount"),
    *(pl.when(pl.col(name).is_between(0, limit)).then(name) for name, limit in _LIMITS.items()),
]

_CONTENT = content(pl.col("path"), pl.col("by_type"), pl.col("may_be_page"))

_ASKER_FIELDS = ("client", "user", "agent")
_MANNER_FIELDS = (
    *("method", "protocol", "status", "action", "result", "hierarchy", "service", "mime", "proxy_category"),
    *("anonymous", "url_is_tunnel", "diverted", "has_host", "no_client"),
    *("bad_time", "bad_client", "bad_amount", "bad_port", "bad_host"),
)


def interpret(found: pl.DataFrame, dialect: Dialect, options: LogOptions) -> pl.DataFrame:
    """Gives each line the columns of a request, whether it is `accepted`, and a `reason` if it is rejected."""
    memos = _memos(dialect, options)

    def learn(fields: Sequence[str], read: Callable[[pl.DataFrame, Dialect, LogOptions], pl.DataFrame]) -> pl.DataFrame:
        present = found.columns
        keys = found[[name for name in fields if name in present]]
        facts = memos[fields].facts(keys, lambda firsts: read(_own(rows_at(keys, firsts), fields), dialect, options))
        return found[[name for name in present if name not in facts]].hstack(facts)

    found = found.with_columns_seq(*_read_directly(tuple(found.columns)), time=dialect.read_times(found, options))
    found = found.with_columns_seq(_CHECKED)
    found = learn(_ASKER_FIELDS, _read_askers)
    found = learn(PLACE_FIELDS, read_places)
    found = learn(("referer",), lambda fields, *_: read_referers(fields["referer"]).to_frame("referer_host"))
    found = learn(_MANNER_FIELDS, _read_manners)
    found = found.with_columns_seq(path=pl.when(~pl.col("tunnel") & given("url")).then("url"))
    return found.with_columns_seq(content=_CONTENT)[[*REQUEST, "accepted", "reason"]]


@lru_cache(maxsize=16)
def _memos(_dialect: Dialect, _options: LogOptions) -> dict[Sequence[str], Memo]:
    return defaultdict(Memo)


def _own(keys: pl.DataFrame, fields: Sequence[str]) -> pl.DataFrame:
    """Copies the texts, as each keeps alive the whole chunk that it was cut from. A missing field becomes nulls."""
    missing = (pl.lit(None, pl.String).alias(field) for field in fields if field not in keys.columns)
    return keys.with_columns_seq(pl.col(pl.String) + "", *missing)


@lru_cache(maxsize=64)
def _read_directly(columns: tuple[str, ...]) -> list[pl.Expr]:
    def field(name: str) -> pl.Expr:
        return pl.col(name) if name in columns else pl.lit(None, pl.String)

    return [
        field("url").str.extract(ORIGIN, 0).alias("origin"),
        field("referer").str.extract(WEB_ORIGIN, 0).alias("referer"),
        field("url").alias("url"),
        *(field(name).cast(pl.Int64, strict=False).alias(name) for name in _LIMITS),
        *(field(name).alias(f"{name}_written") for name in _LIMITS),
    ]


def _read_askers(fields: pl.DataFrame, dialect: Dialect, _options: LogOptions) -> pl.DataFrame:
    client = per_value(fields["client"], _read_client, pl.String)
    user = per_value(fields["user"], lambda text: _read_label(dialect.read_user(text) or ""), pl.String)
    return pl.DataFrame(
        {
            "client": client,
            "user": user,
            "browser": per_value(fields["agent"], is_browser, pl.Boolean),
            "anonymous": user.is_null(),
            "no_client": fields["client"] == "-",
            "bad_client": client.is_null(),
        }
    )


def _read_manners(fields: pl.DataFrame, dialect: Dialect, options: LogOptions) -> pl.DataFrame:
    column = pl.col
    status = column("status").cast(pl.Int64, strict=False)
    found = fields.with_columns_seq(
        per_value(fields["method"], _read_method, pl.String),
        per_value(fields["proxy_category"], _read_label, pl.String),
        status,
        by_type=per_value(fields["mime"], content_of_type, Content),
        bad_number=column("bad_amount") | column("bad_port") | is_junk(column("status"), status),
    )
    is_ssl = column("protocol").str.to_lowercase() == "ssl-tunnel"
    found = found.with_columns_seq(
        outcome=pl.when("diverted").then(pl.lit("denied", Outcome)).otherwise(dialect.outcome(options)),
        tunnel=(is_ssl | column("url_is_tunnel") | (column("method") == "CONNECT")).fill_null(False),
        routine=dialect.routine.fill_null(False) | column("no_client") | (~column("has_host") & dialect.needs_host),
    )
    served = (column("outcome") == "allowed") & (column("status") < 300).fill_null(True)
    faults = ("bad_time", "bad_client", "bad_number", "bad_host")
    reason = pl.coalesce(pl.when(fault).then(pl.lit(fault, pl.Enum(faults))) for fault in faults)
    return found.select_seq(
        *("method", "status", "proxy_category", "outcome", "tunnel"),
        # The type of a refusal, an error or a redirect is that of its message.
        by_type=pl.when(served & ~column("tunnel")).then("by_type"),
        may_be_page=~(served & ("mime" in dialect.fields)),
        accepted=~column("routine") & reason.is_null(),
        reason=pl.when(~column("routine")).then(reason),
    )


def _read_client(text: str) -> str | None:
    # Squid can be told to log its clients' names.
    return canonical_address(text) or (canonical_host(text) if re.search(r"\.[A-Za-z]+$", text) else None)


def _read_label(text: str) -> str | None:
    label = text[:_MAX_LABEL]
    if not label.isprintable():
        label = "".join(character if character.isprintable() else "\ufffd" for character in label)
    return None if label in ABSENT else label


def _read_method(text: str) -> str | None:
    return text.upper() if re.fullmatch(r"[A-Za-z][A-Za-z_-]{0,31}", text) else None

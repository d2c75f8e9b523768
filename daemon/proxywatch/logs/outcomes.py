"""What a request was for, what came of it, and whether its line is accepted."""

import re

import polars as pl

from proxywatch.base.frames import per_value
from proxywatch.logs.dialects.dialect import ABSENT, Dialect, is_junk, read_label
from proxywatch.logs.options import LogOptions
from proxywatch.logs.request import Content, Outcome

_TYPES = {
    "page": re.compile(r"text/html|application/xhtml"),
    "asset": re.compile(r"image/|font/|text/css|[a-z]+/(x-)?(javascript|ecmascript|font|wasm|vnd\.ms-fontobject)"),
}

_ASSET_ENDINGS = "js|mjs|css|map|gif|jpe?g|png|webp|avif|svg|ico|bmp|woff2?|ttf|otf|eot|wasm"
_PAGE_ENDINGS = "[sx]?html?|php[0-9]?|aspx?|jsp|cfm|cgi|do"
_SITE = r"^(?:[^/?#]*//[^/?#]*)?"
_ASSET_URL = rf"^(?:[^/?#]*//[^/?#]*/|/)[^?#]*\.(?i-u:{_ASSET_ENDINGS})(?:[?#;]|$)"
_PAGE_URL = rf"{_SITE}(?:/(?:[^?#]*/)?(?:[^/?#.]*|[^/?#]*\.(?i-u:{_PAGE_ENDINGS})))?(?:[?#]|$)"


def content_of_type(mime: str) -> str | None:
    if mime in ABSENT:
        return None
    return next((kind for kind, pattern in _TYPES.items() if pattern.match(mime.lower())), "other")


def content(url: pl.Expr, by_type: pl.Expr, may_be_page: pl.Expr) -> pl.Expr:
    """`by_type` is null where the URL has to tell."""
    return (
        pl.when(url.str.contains(_ASSET_URL))
        .then(pl.lit("asset", Content))
        .when(by_type.is_not_null())
        .then(by_type)
        .when(~pl.when(by_type.is_null()).then(url).str.contains(_PAGE_URL))
        .then(pl.lit("other", Content))
        .when(url.is_not_null() & may_be_page)
        .then(pl.lit("page", Content))
    )


OUTCOME_FIELDS = (
    *("method", "protocol", "status", "action", "result", "hierarchy", "service", "mime", "proxy_category"),
    *("bump_mode", "error"),
    # What the rest of the line has shown.
    *("anonymous", "url_is_tunnel", "diverted", "has_host", "has_name", "no_client", "empty"),
    *("bad_time", "bad_client", "bad_amount", "bad_port", "bad_host"),
)


def read_outcomes(fields: pl.DataFrame, dialect: Dialect, options: LogOptions) -> pl.DataFrame:
    column = pl.col
    status = column("status").cast(pl.Int64, strict=False)
    found = fields.with_columns_seq(
        per_value(fields["method"], _read_method, pl.String),
        per_value(fields["proxy_category"], read_label, pl.String),
        status,
        by_type=per_value(fields["mime"], content_of_type, Content),
        no_method=column("method").eq_missing("-"),
        bad_number=column("bad_amount") | column("bad_port") | is_junk(column("status"), status),
    )
    is_ssl = column("protocol").str.to_lowercase() == "ssl-tunnel"
    is_tunnel = is_ssl | column("url_is_tunnel") | (column("method") == "CONNECT")
    found = found.with_columns_seq(tunnel=is_tunnel.fill_null(False)).with_columns_seq(
        outcome=pl.when("diverted").then(pl.lit("denied", Outcome)).otherwise(dialect.outcome(options)),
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


def _read_method(text: str) -> str | None:
    return text.upper() if re.fullmatch(r"[A-Za-z][A-Za-z_-]{0,31}", text) else None

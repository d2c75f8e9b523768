"""What a request was for, and whether a browser made it."""

import polars as pl

from proxywatch.logs.request import Content

_PAGE_TYPE = r"(?i-u)^(?:text/html|application/xhtml)"
_ASSET_TYPE = r"(?i-u)^(?:image/|font/|text/css|[a-z]+/(?:x-)?(?:javascript|ecmascript|font|wasm|vnd\.ms-fontobject))"

_ASSET_ENDINGS = "js|mjs|css|map|gif|jpe?g|png|webp|avif|svg|ico|bmp|woff2?|ttf|otf|eot|wasm"
_PAGE_ENDINGS = "[sx]?html?|php[0-9]?|aspx?|jsp|cfm|cgi|do"
_SITE = r"^(?:[^/?#]*//[^/?#]*)?"
_ASSET_URL = rf"^(?:[^/?#]*//[^/?#]*/|/)[^?#]*\.(?i-u:{_ASSET_ENDINGS})(?:[?#;]|$)"
_PAGE_URL = rf"{_SITE}(?:/(?:[^?#]*/)?(?:[^/?#.]*|[^/?#]*\.(?i-u:{_PAGE_ENDINGS})))?(?:[?#]|$)"

_BROWSER = r"^(?:Mozilla|Opera)/.*(?:Gecko|AppleWebKit|Trident|MSIE|Presto)"
# Programs that embed a browser, or borrow its name.
_NOT_BROWSER = (
    r"(?i-u)bot/|crawler|spider|headless|electron/|web services client|ms-office|microsoft (?:office|outlook)"
)


def read_types(types: pl.Series) -> pl.DataFrame:
    mime = pl.first()
    return types.to_frame().select(
        pl.when(mime.str.contains(_PAGE_TYPE))
        .then(pl.lit("page", Content))
        .when(mime.str.contains(_ASSET_TYPE))
        .then(pl.lit("asset", Content))
        .otherwise(pl.lit("other", Content))
    )


def read_agents(agents: pl.Series) -> pl.DataFrame:
    return agents.to_frame().select(pl.first().str.contains(_BROWSER) & ~pl.first().str.contains(_NOT_BROWSER))


def content(url: pl.Expr, by_type: pl.Expr, served: pl.Expr, logs_types: bool) -> pl.Expr:
    """The type of a refusal, an error or a redirect is that of its message, so the URL has to tell."""
    return (
        pl.when(url.str.contains(_ASSET_URL))
        .then(pl.lit("asset", Content))
        .when(served & by_type.is_not_null())
        .then(by_type)
        .when(~url.str.contains(_PAGE_URL))
        .then(pl.lit("other", Content))
        .when(url.is_not_null() & ~(served & logs_types))
        .then(pl.lit("page", Content))
    )

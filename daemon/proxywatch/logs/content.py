"""What a request was for, and whether a browser made it."""

import re

import polars as pl

from proxywatch.logs.dialect import ABSENT
from proxywatch.logs.request import Content

_TYPES = {
    "page": re.compile(r"text/html|application/xhtml"),
    "asset": re.compile(r"image/|font/|text/css|[a-z]+/(x-)?(javascript|ecmascript|font|wasm|vnd\.ms-fontobject)"),
}

_ASSET_ENDINGS = "js|mjs|css|map|gif|jpe?g|png|webp|avif|svg|ico|bmp|woff2?|ttf|otf|eot|wasm"
_PAGE_ENDINGS = "[sx]?html?|php[0-9]?|aspx?|jsp|cfm|cgi|do"
_SITE = r"^(?:[^/?#]*//[^/?#]*)?"
_ASSET_URL = rf"^(?:[^/?#]*//[^/?#]*/|/)[^?#]*\.(?i-u:{_ASSET_ENDINGS})(?:[?#;]|$)"
_PAGE_URL = rf"{_SITE}(?:/(?:[^?#]*/)?(?:[^/?#.]*|[^/?#]*\.(?i-u:{_PAGE_ENDINGS})))?(?:[?#]|$)"

# Calling a browser a program would silence its alerts, so any doubt goes the other way.
_BROWSER = re.compile(r"mozilla|opera")
# Programs that embed a browser, or borrow its name.
_NOT_BROWSER = re.compile(r"bot/|crawler|spider|headless|electron/|web services client|ms-?office|microsoft outlook")


def content_of_type(mime: str) -> str | None:
    if mime in ABSENT:
        return None
    return next((kind for kind, pattern in _TYPES.items() if pattern.match(mime.lower())), "other")


def is_browser(agent: str) -> bool | None:
    if agent in ABSENT:
        return None
    return bool(_BROWSER.match(agent.lower()) and not _NOT_BROWSER.search(agent.lower()))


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

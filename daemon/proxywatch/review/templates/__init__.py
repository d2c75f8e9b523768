"""The templates of the exports and the report, and the settings that the console's share with them."""

from collections.abc import Callable, Mapping
from typing import Any

from proxywatch.base.times import in_words
from proxywatch.base.words import as_confidence, as_score, counted, in_bytes, printable

Filters = Mapping[str, Callable[..., Any]]

COMMON_FILTERS: Filters = {
    "bytes": in_bytes,
    "confidence": as_confidence,
    "counted": counted,
    "number": "{:,}".format,
    "score": as_score,
    "span": in_words,
}


def jinja_options() -> dict[str, Any]:
    """With these, no value can break a line."""
    from jinja2 import StrictUndefined  # a daemon with no exports never needs Jinja

    return {
        "finalize": lambda value: printable(value) if type(value) is str else value,  # markup is a subclass
        "undefined": StrictUndefined,
        "trim_blocks": True,
        "lstrip_blocks": True,
    }


def render(template: str, filters: Filters | None = None, **values: Any) -> str:
    from jinja2 import Environment, PackageLoader, select_autoescape

    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=select_autoescape(),
        keep_trailing_newline=True,
        **jinja_options(),
    )
    environment.filters.update({**COMMON_FILTERS, **(filters or {})})
    return environment.get_template(template).render(values)

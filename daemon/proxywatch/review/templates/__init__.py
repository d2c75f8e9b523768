"""The templates of the exports and the report. No value can break a line, and in HTML or XML all are escaped."""

from collections.abc import Callable, Mapping
from typing import Any

from proxywatch.base.words import printable


def render(template: str, filters: Mapping[str, Callable[..., Any]] | None = None, **values: Any) -> str:
    # A daemon with no exports never needs it.
    from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

    environment = Environment(
        loader=PackageLoader(__name__, "."),
        autoescape=select_autoescape(),
        finalize=lambda value: printable(value) if type(value) is str else value,  # a macro's markup is a subclass
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(filters or {})
    return environment.get_template(template).render(values)

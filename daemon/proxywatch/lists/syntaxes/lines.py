"""Lists in which each line stands by itself, so that the forms may be mixed."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import polars as pl

from proxywatch.lists.rules import ALONE, BLOCK
from proxywatch.lists.syntax import HOSTS_FILE_LINE, USUAL_NAME, tidy
from proxywatch.lists.syntaxes import adblock, dnsmasq, unbound
from proxywatch.lists.syntaxes.hosts import read as read_hosts
from proxywatch.lists.syntaxes.statements import STATEMENTS, TEXT, Text, numbered_lines, statements


class Form(NamedTuple):
    pattern: str
    read: Callable[[pl.DataFrame], pl.DataFrame]


class Aside(NamedTuple):
    """Lines that list nothing, and are to be expected in a file whose first lines hold the sign."""

    sign: str
    test: Callable[[pl.Expr], pl.Expr]
    reason: str


# A line is in the first form that it matches, or else is a plain entry.
FORMS = (
    Form(HOSTS_FILE_LINE, read_hosts),
    Form(dnsmasq.RULE, dnsmasq.read),
    Form(unbound.ZONE, unbound.read_zones),
    Form(unbound.DATA, unbound.read_data),
    Form(adblock.USUAL, adblock.read_usual),
    Form(adblock.RULE, adblock.read),
)
_ASIDES = (
    Aside(dnsmasq.SIGN, dnsmasq.is_setting, "another setting of dnsmasq"),
    Aside(unbound.SIGN, unbound.is_setting, "another setting of Unbound"),
    Aside(adblock.SIGN, adblock.is_url_piece, "an AdBlock rule for a piece of a URL"),
    Aside(r"(?m)^\*(?:\*|ip)", lambda text: text.str.contains(r"^\*(?:\*|ip)s?$"), "a blanket block of e2guardian"),
)


def read(text: Text, rule: int = BLOCK) -> Iterator[pl.DataFrame]:
    asides = [aside for aside in _ASIDES if pl.Series([text.head]).str.contains(aside.sign).item()]
    for number, lines in enumerate(numbered_lines(text.chunks)):
        # The first block tells what a list's addresses mean.
        wanted = lines.filter(TEXT.str.contains(text.only)) if text.only and number else lines
        parts = list(_read_block(wanted, asides, rule)) or [STATEMENTS.to_frame()]
        yield pl.concat(parts).sort("line", maintain_order=True) if parts[1:] else parts[0]


def read_squid_export(text: Text) -> Iterator[pl.DataFrame]:
    """To Squid a name without a dot before it is one host, and an export relies on that."""
    return read(text, ALONE)


def _read_block(lines: pl.DataFrame, asides: list[Aside], rule: int) -> Iterator[pl.DataFrame]:
    if asides or not lines["text"].str.contains(USUAL_NAME).all():
        lines = tidy(lines).filter(TEXT != "")
        for form in FORMS:
            if (matches := lines["text"].str.contains(form.pattern)).any():
                yield form.read(lines.filter(matches))
                lines = lines.filter(~matches)
    if lines.height:
        reasons = (pl.when(aside.test(TEXT)).then(pl.lit(aside.reason)) for aside in asides)
        lines = lines.with_columns(skipped=pl.coalesce(*reasons, pl.lit(None, pl.String)))
        yield statements(lines, pl.when(pl.col("skipped").is_null()).then(TEXT), rule, skipped=pl.col("skipped"))

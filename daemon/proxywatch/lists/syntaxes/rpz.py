"""DNS response policy zones: `example.com CNAME .`. As in any zone, a name without `*.` is that name alone."""

import re
from collections.abc import Iterator

import polars as pl

from proxywatch.base.frames import rewrite_unusual
from proxywatch.lists.rules import ALONE, EXCEPTION
from proxywatch.lists.syntaxes.statements import (
    TEXT,
    Text,
    because,
    bit,
    numbered_lines,
    record,
    single_spaced,
    statements,
)

_TIME_AND_CLASS = r"(?:(?:[0-9]\w*|in)[ \t]+){0,2}"
SIGN = rf"(?mi)^\$(?:ttl|origin)\s|^[\w@*.-]*[ \t]+{_TIME_AND_CLASS}(?:soa\s|cname\s|(?:a|aaaa)[ \t]+[\d:][\d.:]+\s)"

_OWNER, _TYPE, _DATA = pl.col("owner"), pl.col("type"), pl.col("data")
_USUAL = r"^[a-z0-9*_.-]+ cname \.$"
# Directives, the zone's own records, and lines that go on from the one before.
_FRAMEWORK = rf"^(?:\$(?:ttl|origin) | |[0-9smhdw() ]+$|\S+ {_TIME_AND_CLASS}(?:soa|ns|txt)\b)"


def read(text: Text) -> Iterator[pl.DataFrame]:
    origin = apex = ""
    for lines in numbered_lines(text.chunks):
        lines = lines.with_columns(single_spaced(TEXT.str.to_lowercase()))
        if lines["text"].str.contains(_USUAL).all():
            records = lines.with_columns(
                owner=TEXT.str.strip_suffix(" cname ."), type=pl.lit("cname"), data=pl.lit(".")
            )
        else:
            lines = lines.with_columns(
                TEXT.str.replace("#", ";", literal=True)
                .str.splitn(";", 2)
                .struct[0]
                .alias("text")
                .str.strip_chars_end()
            )
            # An indented line has no name of its own, but for one that was indented by mistake.
            is_indented = TEXT.str.contains(rf"^ \S+\.\S+ {_TIME_AND_CLASS}cname ")
            lines = lines.with_columns(pl.when(is_indented).then(TEXT.str.strip_prefix(" ")).otherwise(TEXT))
            records = lines.filter(TEXT != "").with_columns(record(TEXT))

        origins = {0: origin}  # by the line from which each holds
        marks = records.filter((_OWNER == "$origin") | (_TYPE == "soa"))
        for line, owner, argument in marks.select("line", _OWNER, _TYPE.fill_null(".")).rows():
            if owner == "$origin":
                origin = origins[line] = _absolute(argument, origin)
                apex = apex or (origin if argument.endswith(".") else "")
            else:
                apex = _absolute(owner, origin)

        records, name = records.filter(~TEXT.str.contains(_FRAMEWORK)), _OWNER
        if any(origins.values()):
            starts = pl.Series(list(origins), dtype=pl.UInt32).search_sorted(records["line"], "right") - 1
            within = pl.lit(pl.Series(list(origins.values())).gather(starts))
            name = pl.when(_OWNER.str.ends_with(".")).then(_OWNER).otherwise(_OWNER + "." + within)
        records = records.with_columns(name=name.str.strip_prefix("@.").str.strip_suffix("."))
        records = records.filter((pl.col("name") != apex) & (pl.col("name") != "@"))
        yield _policies(records.with_columns(pl.col("name").str.strip_suffix(f".{apex}")))


def _absolute(name: str, origin: str) -> str:
    """Without the final dot."""
    return name[:-1] if name.endswith(".") else origin if name in ("@", "") else f"{name}.{origin}".rstrip(".")


def _policies(lines: pl.DataFrame) -> pl.DataFrame:
    if lines["name"].str.ends_with(".rpz-ip").any():
        lines = lines.with_columns(rewrite_unusual(lines["name"], r"[^p]$|[^i]p$|[^-]ip$", _range))
    name = pl.col("name")
    is_other_trigger = name.str.contains(r"\.rpz-(?:client-ip|nsdname|nsip)$")
    # Before rpz-passthru, a name passed by being its own target.
    passes = _DATA.str.contains(r"^rpz-(?:passthru|tcp-only)\.?$") | (_DATA.str.strip_suffix(".") == name)
    is_policy = _TYPE.is_in(["cname", "a", "aaaa"]) & _DATA.is_not_null() & ~is_other_trigger
    is_plain = _TYPE.is_null() & ~_OWNER.str.ends_with(".")  # a name that was added as to any other list
    return statements(
        lines,
        pl.when(is_plain | is_policy).then(name),
        bit(ALONE, ~is_plain) + bit(EXCEPTION, passes),
        pl.when((_DATA != ".") & (_DATA != "*.") & (_DATA != "rpz-drop.")).then(_DATA),
        because("a rule for a client or a name server", is_other_trigger),
    )


def _range(name: str) -> str:
    """`24.0.113.0.203.rpz-ip` is 203.0.113.0/24, and `zz` stands for the `::` of IPv6."""
    if not name.endswith(".rpz-ip"):
        return name
    prefix, *parts = name.removesuffix(".rpz-ip").split(".")
    separator = "." if len(parts) == 4 and "zz" not in parts else ":"
    return f"{re.sub(':?zz:?', '::', separator.join(reversed(parts)))}/{prefix}"

"""Finds each line's dialect and parses it.

Under a `#Fields` line, every line is W3C. Elsewhere each line is recognised on its own, so that a log survives
a change of `logformat` and the result never depends on where a batch ends.
"""

from functools import partial

import polars as pl

from proxywatch.base.frames import where
from proxywatch.logs.dialects import isa, isa_fields, isa_native, squid, w3c
from proxywatch.logs.dialects.dialect import Dialect, without_lines
from proxywatch.logs.dialects.w3c import by_header, read_headers
from proxywatch.logs.lines import split_lines
from proxywatch.logs.normalize import normalize
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parsed import REJECTED, Parsed, Parser, ParserState, Setting
from proxywatch.logs.request import REQUEST

_SQUID = (squid.RECOMMENDED, squid.NATIVE, squid.OPNSENSE, squid.COMBINED, squid.COMMON, squid.APPENDED)
_DIALECTS = {
    "auto": (*_SQUID, isa_native.NATIVE, *w3c.HEADERLESS),
    "w3c": w3c.HEADERLESS,
    "isa-native": (isa_native.NATIVE,),
    "squid": _SQUID,
    "common": (squid.COMMON,),
    "combined": (squid.OPNSENSE, squid.COMBINED),
}

_NO_REQUESTS = REQUEST.to_frame()
_NONE_REJECTED = REJECTED.to_frame()

# What a line in no dialect seems to be. The first match wins.
_SYMPTOMS = {
    "not_utf8": r"\x00|^\x{fffd}\x{fffd}|[\x01-\x08].*[\x01-\x08]",
    "not_web": rf"^[0-9/]{{10}} [0-9:.]{{8,}}(?: kid[0-9]+)?\||{isa.FIREWALL_LINE}",
}


def parse(data: bytes | memoryview, context: str, options: LogOptions) -> Parsed:
    """Parses whole lines. `context` is "" at the start of a file, and then that of the result before."""
    before = ParserState.from_context(context)
    lines, settings = read_headers(lines_of(data, options), before, options)
    results, rejections = [], [_NONE_REJECTED]
    if lines["fault"].count():
        rejections.append(lines.filter("counted").select("line", reason=pl.col("fault").cast(pl.String)).drop_nulls())
    for header, shared, rest in by_header(lines, settings, before):
        dialects, reason = _candidates(header, before, options)
        for dialect in (shared,) if shared else dialects:
            found = dialect.cut(rest)
            if found.height:
                results.append(normalize(found, dialect, options))
                settings = [*settings, Setting.same("format", found["line"].to_numpy(), dialect.name)]
                rest = without_lines(rest, found)
            if rest.is_empty():
                break
        else:
            rejections.append(rest.select("line", reason=_diagnose(reason)))
    requests = _NO_REQUESTS.clone()
    if results:
        result = _in_order(results)
        if result["reason"].count():
            rejections.append(result.select("line", pl.col("reason").cast(pl.String)).drop_nulls())
        requests = where(result[REQUEST.names()], result["accepted"])
    return Parsed(requests, _in_order(rejections), before, lines["counted"], settings)


def parser_for(options: LogOptions) -> Parser:
    return partial(parse, options=options)


def dialect_in_force(parsed: Parsed, options: LogOptions) -> Dialect | None:
    dialects, _ = _candidates(parsed.state.header, parsed.state, options)
    return next((dialect for dialect in dialects if dialect.name == parsed.format), None)


def lines_of(data: bytes | memoryview, options: LogOptions) -> pl.DataFrame:
    return split_lines(data, squid.whole_line(options.logformat) if options.logformat else None)


def _candidates(header: str | None, state: ParserState, options: LogOptions) -> tuple[tuple[Dialect, ...], pl.Expr]:
    """Returns the dialects to try, in order, and the reason to give for a line that is in none of them."""
    if options.logformat:
        return (squid.custom(options.logformat),), pl.lit("other_format")
    if header is None and not options.fields:
        if options.format not in ("auto", "w3c"):
            return _DIALECTS[options.format], pl.lit("other_format")
        has_tabs = pl.col("text").str.contains(r"\t.*\t.*\t")
        otherwise = "unrecognised" if options.format == "auto" else "other_format"
        dialects = (*_DIALECTS[options.format], *w3c.borrowed(state.borrowed or ""))
        return dialects, pl.when(has_tabs).then(pl.lit("no_header")).otherwise(pl.lit(otherwise))
    names = options.fields if header is None else isa_fields.split_names(header)
    if isa_fields.is_firewall(names):
        return (), pl.lit("not_web")
    if isa_fields.missing_essentials(names):
        return (), pl.lit("missing_fields")
    return (w3c.with_fields(names),), pl.lit("field_count")


def _diagnose(otherwise: pl.Expr) -> pl.Expr:
    symptoms = (pl.when(pl.col("text").str.contains(sign)).then(pl.lit(reason)) for reason, sign in _SYMPTOMS.items())
    return pl.coalesce(*symptoms, otherwise)


def _in_order(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return frames[0] if len(frames) == 1 else pl.concat(frames).sort("line")

"""Finds each line's dialect and parses it.

Under a `#Fields` line, every line is W3C. Elsewhere each line is recognised on its own, so that a log survives
a change of `logformat` and the result never depends on where a batch ends.
"""

from collections.abc import Iterator

import polars as pl

from proxywatch.logs import fields, isa, squid
from proxywatch.logs.dialect import Dialect
from proxywatch.logs.lines import split_lines
from proxywatch.logs.meaning import interpret
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parsed import REJECTED, Memory, Parsed
from proxywatch.logs.reasons import EXPLANATIONS, MAX_LINE, REASONS
from proxywatch.logs.request import REQUEST

__all__ = ["EXPLANATIONS", "MAX_LINE", "REASONS", "Parsed", "logged_fields", "parse"]

_SQUID = (squid.NATIVE, squid.COMBINED, squid.COMMON)
_DIALECTS = {
    "auto": (*_SQUID, isa.NATIVE, *isa.HEADERLESS),
    "w3c": isa.HEADERLESS,
    "isa-native": (isa.NATIVE,),
    "squid": _SQUID,
    "common": (squid.COMMON,),
    "combined": (squid.COMBINED,),
}

_FIREWALL = "a firewall log, not a web proxy log"
_HEADER = r"^#(?i-u:Fields):"
# A comment holds no NUL and no carriage return before its end: that would be a whole file, in another encoding.
_COMMENT_OR_BLANK = r"^(?:#[^\x00\r]*)?[\s\x1a]*$"
_MAX_HEADER = 4096

# What a line in no dialect seems to be. The first match wins.
_SYMPTOMS = {
    "not_utf8": r"\x00|^\x{fffd}\x{fffd}|[\x01-\x08].*[\x01-\x08]",
    "carriage_returns": r"\r[^\r].*\r",
    "not_web": rf"^[0-9/]{{10}} [0-9:.]{{8,}}(?: kid[0-9]+)?\||{isa.FIREWALL_LINE}",
}


def parse(data: bytes, context: str, options: LogOptions) -> Parsed:
    """Parses whole lines. `context` is "" at the start of a file, and then that of the result before."""
    before = Memory.from_context(context)
    lines = _leave_firewall_log(_mark_headers(split_lines(data), options), before)
    body = lines.filter("counted")
    results = [pl.DataFrame(schema={**REQUEST, "routine": pl.Boolean, "reason": pl.String, "format": pl.String})]
    rejections = [body.filter("too_long").select("line", reason=pl.lit("too_long"))]
    for header, rest in _by_header(lines, before):
        dialects, reason = _candidates(header, options)
        for dialect in dialects:
            found = dialect.cut(rest)
            if found.height:
                results.append(interpret(found, dialect, options).with_columns(format=pl.lit(dialect.name)))
                rest = _without(rest, found)
            if rest.is_empty():
                break
        else:
            rejections.append(rest.select("line", reason=_diagnose(reason)))
    result = _in_order(results[1:] or results)
    accepted = result.filter(pl.col("reason").is_null() & ~pl.col("routine"))
    rejections.append(result.filter(pl.col("reason").is_not_null() & ~pl.col("routine")).select(REJECTED.names()))
    formats = lines["format"].scatter(result["line"], result["format"]) if result.height else lines["format"]
    effects = lines.select("counted", "header", "left", format=formats)
    return Parsed(accepted.select(REQUEST.names()), _in_order(rejections), before, effects)


def logged_fields(parsed: Parsed, options: LogOptions) -> frozenset[str]:
    """Returns the fields, by the names in `logs.dialect`, of the dialect that was last in force."""
    dialects, _ = _candidates(parsed.memory.header, options)
    return next((dialect.fields for dialect in dialects if dialect.name == parsed.format), frozenset())


def _mark_headers(lines: pl.DataFrame, options: LogOptions) -> pl.DataFrame:
    text = pl.col("text")
    lines = lines.with_columns(counted=pl.col("too_long") | ~text.str.contains(_COMMENT_OR_BLANK))
    reads_headers = options.format in ("auto", "w3c") and not options.logformat
    comment = pl.when(~pl.col("counted") & reads_headers).then(text)
    header = pl.when(comment.str.contains(_HEADER)).then(comment.str.slice(len("#Fields:"), _MAX_HEADER))
    return lines.with_columns(header=header.str.strip_chars(), left=pl.lit(None, pl.String)).with_columns(
        format=pl.when(pl.col("header").is_not_null()).then(pl.lit("W3C"))
    )


def _leave_firewall_log(lines: pl.DataFrame, before: Memory) -> pl.DataFrame:
    """Only the start of a file can tell that all of it is a firewall log."""
    start = 0 if before.left else None if before.started else _firewall_start(lines)
    if start is None:
        return lines
    is_before = pl.col("line") < start
    return lines.with_columns(
        pl.when(is_before).then(pl.col("header", "format")).name.keep(),
        counted=False,
        left=pl.when(~is_before).then(pl.lit(_FIREWALL)),
    )


def _firewall_start(lines: pl.DataFrame) -> int | None:
    first = lines.filter("counted").head(1)
    opening = lines.head(first["line"][0]) if first.height else lines
    for line, header in opening.drop_nulls("header").select("line", "header").iter_rows():
        if fields.is_firewall(fields.split_names(header)):
            return int(line)
    return int(first["line"][0]) if first["text"].str.contains(isa.FIREWALL_LINE).any() else None


def _by_header(lines: pl.DataFrame, before: Memory) -> Iterator[tuple[str | None, pl.DataFrame]]:
    in_force = pl.col("header").forward_fill().fill_null(pl.lit(before.header, pl.String))
    body = lines.select("line", "text", in_force).filter(lines["counted"] & ~lines["too_long"])
    for header in body["header"].rle().struct.field("value").unique():
        yield header, body.filter(pl.col("header").eq_missing(pl.lit(header, pl.String))).drop("header")


def _candidates(header: str | None, options: LogOptions) -> tuple[tuple[Dialect, ...], pl.Expr]:
    """Returns the dialects to try, in order, and the reason to give for a line that is in none of them."""
    if options.logformat:
        return (squid.custom(options.logformat),), pl.lit("other_format")
    if header is None and not options.fields:
        if options.format not in ("auto", "w3c"):
            return _DIALECTS[options.format], pl.lit("other_format")
        has_tabs = pl.col("text").str.contains(r"\t.*\t.*\t")
        otherwise = "unrecognised" if options.format == "auto" else "other_format"
        return _DIALECTS[options.format], pl.when(has_tabs).then(pl.lit("no_header")).otherwise(pl.lit(otherwise))
    names = options.fields if header is None else fields.split_names(header)
    if fields.is_firewall(names):
        return (), pl.lit("not_web")
    if fields.missing_essentials(names):
        return (), pl.lit("missing_fields")
    return (isa.w3c(names),), pl.lit("field_count")


def _diagnose(otherwise: pl.Expr) -> pl.Expr:
    symptoms = (pl.when(pl.col("text").str.contains(sign)).then(pl.lit(reason)) for reason, sign in _SYMPTOMS.items())
    return pl.coalesce(*symptoms, otherwise)


def _without(lines: pl.DataFrame, taken: pl.DataFrame) -> pl.DataFrame:
    return lines.clear() if taken.height == lines.height else lines.join(taken.select("line"), "line", "anti")


def _in_order(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return frames[0] if len(frames) == 1 else pl.concat(frames).sort("line")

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

__all__ = ["EXPLANATIONS", "MAX_LINE", "REASONS", "Parsed", "dialect_in_force", "parse"]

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
# With a NUL in it, a line is no comment but part of a file in UTF-16.
_COMMENT_OR_BLANK = r"^(?:#[^\x00]*)?[\s\x1a]*$"
_MAX_HEADER = 4096
_LOG_DATE = r"^#Date: *([0-9]{4}-[0-9]{2}-[0-9]{2})"

_NO_REQUESTS = REQUEST.to_frame()
_NONE_REJECTED = REJECTED.to_frame()

# What a line in no dialect seems to be. The first match wins.
_SYMPTOMS = {
    "not_utf8": r"\x00|^\x{fffd}\x{fffd}|[\x01-\x08].*[\x01-\x08]",
    "not_web": rf"^[0-9/]{{10}} [0-9:.]{{8,}}(?: kid[0-9]+)?\||{isa.FIREWALL_LINE}",
}


def parse(data: bytes, context: str, options: LogOptions) -> Parsed:
    """Parses whole lines. `context` is "" at the start of a file, and then that of the result before."""
    before = Memory.from_context(context)
    lines = _leave_firewall_log(_mark_headers(split_lines(data), options), before)
    body = _body(lines, before)
    results, rejections = [], [_NONE_REJECTED]
    if lines["fault"].count():
        rejections.append(lines.filter("counted").select("line", reason="fault").drop_nulls())
    for header, rest in _by_header(body):
        dialects, reason = _candidates(header, options)
        for dialect in dialects:
            found = dialect.cut(rest)
            if found.height:
                results.append(interpret(found, dialect, options))
                rest = _without(rest, found)
            if rest.is_empty():
                break
        else:
            rejections.append(rest.select("line", reason=_diagnose(reason)))
    effects = lines["counted", "header", "log_date", "left", "format"]
    if not results:
        return Parsed(_NO_REQUESTS.clone(), _in_order(rejections), before, effects)
    result = _in_order(results)
    effects = effects.with_columns(effects["format"].scatter(result["line"], result["format"]))
    if result["reason"].count():
        rejections.append(result.drop_nulls("reason").select("line", pl.col("reason").cast(pl.String)))
    return Parsed(result[REQUEST.names()].filter(result["accepted"]), _in_order(rejections), before, effects)


def dialect_in_force(parsed: Parsed, options: LogOptions) -> Dialect | None:
    dialects, _ = _candidates(parsed.memory.header, options)
    return next((dialect for dialect in dialects if dialect.name == parsed.format), None)


def _mark_headers(lines: pl.DataFrame, options: LogOptions) -> pl.DataFrame:
    text = pl.col("text")
    lines = lines.with_columns(counted=pl.col("fault").is_not_null() | ~text.str.contains(_COMMENT_OR_BLANK))
    reads_headers = options.format in ("auto", "w3c") and not options.logformat
    if not reads_headers or lines["counted"].all():
        return lines.with_columns(
            pl.lit(None, pl.String).alias(name) for name in ("header", "log_date", "left", "format")
        )
    comment = pl.when(~pl.col("counted")).then(text)
    header = pl.when(comment.str.contains(_HEADER)).then(comment.str.slice(len("#Fields:"), _MAX_HEADER))
    return lines.with_columns(
        header=header.str.strip_chars(),
        log_date=comment.str.extract(_LOG_DATE),
        left=pl.lit(None, pl.String),
        format=pl.when(header.is_not_null()).then(pl.lit("W3C")),
    )


def _leave_firewall_log(lines: pl.DataFrame, before: Memory) -> pl.DataFrame:
    """Only the start of a file can tell that all of it is a firewall log."""
    start = 0 if before.left else None if before.started else _firewall_start(lines)
    if start is None:
        return lines
    is_before = pl.col("line") < start
    return lines.with_columns(
        pl.when(is_before).then(pl.col("header", "log_date", "format")).name.keep(),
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


def _body(lines: pl.DataFrame, before: Memory) -> pl.DataFrame:
    """Gives the lines to parse, each with the header in force."""
    in_force = (
        pl.col(name).forward_fill().fill_null(pl.lit(value, pl.String))
        for name, value in (("header", before.header), ("log_date", before.log_date))
    )
    return lines.select("line", "text", *in_force).filter(lines["counted"] & lines["fault"].is_null())


def _by_header(body: pl.DataFrame) -> Iterator[tuple[str | None, pl.DataFrame]]:
    headers = body["header"]
    if body.height and headers.eq_missing(headers.head(1)).all():
        yield headers[0], body
    else:
        yield from ((lines["header"][0], lines) for lines in body.partition_by("header"))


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
    return (
        lines.clear()
        if taken.height == lines.height
        else lines.join(taken.select("line"), "line", "anti", maintain_order="left")
    )


def _in_order(frames: list[pl.DataFrame]) -> pl.DataFrame:
    return frames[0] if len(frames) == 1 else pl.concat(frames).sort("line")

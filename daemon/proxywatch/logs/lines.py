"""Cuts bytes into lines, and takes off what a line's carrier has put before it."""

import polars as pl

from proxywatch.logs.reasons import MAX_LINE

_STAMP = (
    r"(?:[A-Z][a-z]{2} [ 0-9]?[0-9] (?:[0-9]{4} )?[0-9:]{8}(?:\.[0-9]+)?|[0-9-]{10}T[0-9:.]{8,}(?:Z|[+-][0-9:]{4,5})?)"
)
_SYSLOG = (
    rf"^(?:<[0-9]{{1,3}}>)?{_STAMP} (?:[^ \t]*[^ \t:] )?[^ \t]*[^ \t:]: "
    rf"|^<[0-9]{{1,3}}>1 {_STAMP}(?: [^ ]+){{4}} (?:-|\[[^\]]*\](?:\[[^\]]*\])*) \x{{feff}}?"
)
_SEVERAL_LINES = r"\r[^\r]{10,}\r[^\r]"
_BYTE_ORDER_MARK = r"^\x{feff}"
# With a NUL in it, a line is no comment but part of a file in UTF-16.
_COMMENT_OR_BLANK = r"^(?:#[^\x00]*)?[\s\x1a]*$"

_text = pl.col("text")
_Fault = pl.Enum(["carriage_returns", "too_long"])
_FAULT = (
    pl.when(_text.str.contains(_SEVERAL_LINES))
    .then(pl.lit("carriage_returns", _Fault))
    .when(_text.str.len_bytes() > MAX_LINE)
    .then(pl.lit("too_long", _Fault))
)


def split_lines(data: bytes | memoryview) -> pl.DataFrame:
    """Gives `line`, `text`, which may still end in a carriage return, a `fault` if it is no single line, and whether
    it is `counted`, which comments and blanks are not.
    """
    texts = pl.Series("text", [str(data, errors="replace")]).str.split("\n").explode(empty_as_null=False)
    lines = texts.head(len(texts) - (not texts[-1])).to_frame().with_row_index("line").with_columns_seq(fault=_FAULT)
    if lines["text"].str.contains(f"{_BYTE_ORDER_MARK}|{_SYSLOG}").any():
        lines = _without_carrier(lines)
    return lines.with_columns_seq(counted=pl.col("fault").is_not_null() | ~_text.str.contains(_COMMENT_OR_BLANK))


def _without_carrier(lines: pl.DataFrame) -> pl.DataFrame:
    lines = lines.with_columns_seq(_text.str.strip_prefix("\ufeff"))
    message = _text.str.replace(_SYSLOG, "").str.strip_suffix("#015").str.replace_all("#011", "\t", literal=True)
    return lines.with_columns_seq(text=pl.when(_text.str.contains(_SYSLOG)).then(message).otherwise(_text))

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


def split_lines(data: bytes) -> pl.DataFrame:
    """Gives `line`, `text`, which may still end in a carriage return, and a `fault` if it is no single line."""
    whole = pl.Series("text", [data.decode(errors="replace")])
    texts = whole.str.split("\n").to_frame().explode("text", empty_as_null=False)
    text = pl.col("text")
    lines = texts.head(texts.height - (not data or data.endswith(b"\n"))).with_row_index("line")
    lines = lines.with_columns(
        fault=pl.when(text.str.contains(_SEVERAL_LINES))
        .then(pl.lit("carriage_returns"))
        .when(text.str.len_bytes() > MAX_LINE)
        .then(pl.lit("too_long"))
    )
    if lines["text"].str.contains(f"{_BYTE_ORDER_MARK}|{_SYSLOG}").any():
        lines = lines.with_columns(text.str.strip_prefix("\ufeff"))
        message = text.str.replace(_SYSLOG, "").str.strip_suffix("#015").str.replace_all("#011", "\t", literal=True)
        lines = lines.with_columns(text=pl.when(text.str.contains(_SYSLOG)).then(message).otherwise(text))
    return lines

"""Cuts bytes into lines, and takes off the envelope, such as syslog's, that a line came in."""

import polars as pl

from proxywatch.logs.rejections import MAX_LINE

_STAMP = (
    r"(?:[A-Z][a-z]{2} [ 0-9]?[0-9] (?:[0-9]{4} )?[0-9:]{8}(?:\.[0-9]+)?|[0-9-]{10}T[0-9:.]{8,}(?:Z|[+-][0-9:]{4,5})?)"
)
_SYSLOG = (
    rf"^(?:<[0-9]{{1,3}}>)?{_STAMP} (?:[^ \t]*[^ \t:] )?[^ \t]*[^ \t:]: "
    rf"|^<[0-9]{{1,3}}>1 {_STAMP}(?: [^ ]+){{4}} (?:-|\[[^\]]*\](?:\[[^\]]*\])*) \x{{feff}}?"
)
_SEVERAL_LINES = r"\r[^\r]{10,}\r[^\r]"
_ENVELOPE = rf"^\x{{feff}}|{_SYSLOG}"
# With a NUL in it, a line is no comment but part of a file in UTF-16.
_COMMENT_OR_BLANK = r"^(?:#[^\x00]*)?[\s\x1a]*$"

_text = pl.col("text")
_Fault = pl.Enum(["carriage_returns", "too_long"])
_too_long = pl.when(_text.str.len_bytes() > MAX_LINE).then(pl.lit("too_long", _Fault))
_any_fault = pl.when(_text.str.contains(_SEVERAL_LINES)).then(pl.lit("carriage_returns", _Fault)).otherwise(_too_long)
_is_marked = _text.str.contains(f"{_ENVELOPE}|{_COMMENT_OR_BLANK}")


def split_lines(data: bytes | memoryview) -> pl.DataFrame:
    """Gives `line`, `text`, a `fault` if it is no single line, and `counted`, which comments and blanks are not."""
    # An empty line in front keeps polars from taking the first bytes for a sign of compression.
    data = b"\n" + data
    texts = pl.read_csv(
        data,
        schema={"text": pl.String},
        separator="\n",
        has_header=False,
        quote_char=None,
        empty_string_is_null=False,
        encoding="utf8-lossy",
    )
    lines = texts.to_series().slice(1).rechunk().to_frame().with_row_index("line")
    lines = lines.with_columns_seq(fault=_any_fault if b"\r" in data else _too_long, counted=~_is_marked)
    if lines["counted"].all():
        return lines
    if lines["text"].str.contains(_ENVELOPE).any():
        lines = _without_envelope(lines)
    return lines.with_columns_seq(counted=pl.col("fault").is_not_null() | ~_text.str.contains(_COMMENT_OR_BLANK))


def _without_envelope(lines: pl.DataFrame) -> pl.DataFrame:
    lines = lines.with_columns_seq(_text.str.strip_prefix("\ufeff"))
    message = _text.str.replace(_SYSLOG, "").str.strip_suffix("#015").str.replace_all("#011", "\t", literal=True)
    return lines.with_columns_seq(text=pl.when(_text.str.contains(_SYSLOG)).then(message).otherwise(_text))

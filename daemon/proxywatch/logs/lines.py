"""Cuts bytes into lines, each out of its envelope, and tells which of them are to be parsed."""

import polars as pl

from proxywatch.base.frames import with_numbers
from proxywatch.logs.envelopes import ANY_ENVELOPE, unwrapped
from proxywatch.logs.rejections import MAX_LINE

_SEVERAL_LINES = r"\r[^\r]{10,}\r[^\r]"
# With a NUL in it, a line is no comment but part of a file in UTF-16.
_COMMENT_OR_BLANK = r"^(?:#[^\x00]*)?[\s\x1a]*$"

_text = pl.col("text")
_Fault = pl.Enum(["carriage_returns", "too_long"])
_too_long = pl.when(_text.str.len_bytes() > MAX_LINE).then(pl.lit("too_long", _Fault))
_any_fault = pl.when(_text.str.contains(_SEVERAL_LINES)).then(pl.lit("carriage_returns", _Fault)).otherwise(_too_long)
_is_marked = _text.str.contains(f"{ANY_ENVELOPE}|{_COMMENT_OR_BLANK}")


def split_lines(data: bytes | memoryview, bare: str | None = None) -> pl.DataFrame:
    """Gives `line`, `text`, a `fault` if it is no single line, and `counted`, which comments and blanks are not.

    A line that matches the pattern `bare` is in no envelope, whatever it looks like.
    """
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
    lines = with_numbers(texts.to_series().slice(1).rechunk().to_frame(), "line")
    lines = lines.with_columns_seq(fault=_any_fault if b"\r" in data else _too_long, counted=~_is_marked)
    if lines["counted"].all():
        return lines
    if lines["text"].str.contains(ANY_ENVELOPE).any():
        lines = lines.with_columns_seq(text=unwrapped(lines["text"], bare))
    return lines.with_columns_seq(counted=pl.col("fault").is_not_null() | ~_text.str.contains(_COMMENT_OR_BLANK))

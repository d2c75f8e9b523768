"""The native logs of ISA Server and Forefront TMG: fields between commas, in local time and with no header."""

from collections.abc import Mapping

import polars as pl

from proxywatch.base.frames import where
from proxywatch.logs.dialects import isa_fields
from proxywatch.logs.dialects.isa import CLOCK, DATE, isa_dialect

# Nothing is quoted, and the user agent, the rule and the filter's notes can all hold the separator. So positions are
# counted from three landmarks: the start, the time stamp and the verdict.
_STAMP = rf", [YN-], {DATE}, {CLOCK}, "
_VERDICT = r", (?:0x[0-9a-fA-F]+|-), (?:Allowed|Denied|Failed)(?:, |\s*$)"
_AFTER_STAMP = isa_fields.STANDARD[isa_fields.STANDARD.index("time") + 1 :]
_AFTER_VERDICT = isa_fields.TMG[isa_fields.TMG.index("action") + 1 :]


def _cut_native(lines: pl.DataFrame) -> pl.DataFrame:
    text, stamp, verdict, rest = map(pl.col, ("text", "stamp", "verdict", "rest"))

    def parts(whole: pl.Expr, separator: pl.Expr | str, *names: str) -> pl.Expr:
        return whole.str.splitn(separator, len(names)).struct.rename_fields(names).struct.unnest()

    lines = lines.select_seq("line", "text", stamp=text.str.extract(_STAMP, 0))
    if (lines := where(lines, stamp.is_not_null())).is_empty():
        return lines
    lines = lines.with_columns_seq(parts(text, stamp, "start", "rest")).with_columns_seq(
        parts(pl.col("start"), ", ", "client", "user", "agent"),
        parts(stamp, ", ", "before", "authenticated", "date", "clock", "after"),
        cells=rest.str.split(", "),
        verdict=rest.str.extract(_VERDICT, 0),
    )
    lines = where(lines, pl.col("cells").list.len() >= len(_AFTER_STAMP)).with_columns_seq(
        parts(rest, verdict, "before", "after"),
        **_values(isa_fields.positions(_AFTER_STAMP)),
        action=verdict.str.extract("[A-Z][a-z]{3,}ed", 0),
    )
    lines = lines.with_columns_seq(cells=pl.col("after").str.strip_chars_end().str.split(", "))
    return lines.with_columns_seq(**_values(isa_fields.positions(_AFTER_VERDICT)))


def _values(positions: Mapping[str, int]) -> dict[str, pl.Expr]:
    return {field: pl.col("cells").list.get(position, null_on_oob=True) for field, position in positions.items()}


NATIVE = isa_dialect("ISA native", isa_fields.positions(isa_fields.TMG), _cut_native, in_local_time=True)

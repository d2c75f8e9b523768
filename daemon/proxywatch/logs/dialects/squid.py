"""Squid's access log: its built-in formats, those of products around it, or any `logformat`."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from urllib.parse import unquote

import polars as pl

from proxywatch.base.frames import stacked, where
from proxywatch.logs.dialects.dialect import Dialect, given, in_utc, without_lines
from proxywatch.logs.dialects.logformat import USERS, LogFormat, compile_logformat
from proxywatch.logs.dialects.splitting import splitting
from proxywatch.logs.dialects.squid_outcomes import ROUTINE, read_outcome

# With any other hierarchy code, the address is a parent cache's.
_DIRECT = ["HIER_DIRECT", "DIRECT", "CLOSEST_DIRECT", "ORIGINAL_DST", "PINNED"]

# After a quoted field, only log_mime_hdrs may add any, or else a user agent could end the line early with a result of
# its own.
_HEADERS_ONLY = r"(?: \[.*\])?[ \t\r]*$"

# What these fields take in at the seam, where half a line runs into the next.
_NEXT_LINE = r' (?:TCP|UDP|TAG|NONE)[A-Z_]*/[0-9]+ |\] "'
_SEAMS = {"user": rf"{_NEXT_LINE}| \[[0-9]", "url": _NEXT_LINE}
_SERVER_AT_A_SEAM = r"^[0-9]+$"

_text, _url, _user = pl.col("text"), pl.col("url"), pl.col("user")
_SPLICED = pl.when(pl.col("result").str.starts_with("TCP_TUNNEL")).then("result")

# Squid leaves spaces as they are in both a URL and a user name. The words between are the name only if the URL has
# plainly ended, at a host, a folder or a file's ending, and none of them looks like more of it.
_URL_HAS_ENDED = r"^(?:[^/?# ]*//)?[^/?# ]*(?:/(?:[^?# ]*(?:/|\.[A-Za-z][A-Za-z0-9]{1,4}))?)?$"
_MORE_OF_A_URL = r"[/?#&=@:;].* |\.[A-Za-z0-9]+ | -$"
_is_spilt = ~_url.str.contains(_URL_HAS_ENDED) | _user.str.contains(_MORE_OF_A_URL)
_UNSPILT = {
    "user": pl.when(_is_spilt).then(_user.str.extract("[^ ]*$", 0)).otherwise(_user),
    # After a space in a password comes the real host.
    "url": _url + _user.str.extract("^.*@[^ ]* ", 0).str.strip_chars_end().str.replace("^", " ").fill_null(""),
}


def _dialect(name: str, logformat: LogFormat, cut: Callable[[pl.DataFrame], pl.DataFrame]) -> Dialect:
    derived = _derived(logformat)

    def cut_and_derive(lines: pl.DataFrame) -> pl.DataFrame:
        found = cut(lines)
        if found.height and "server" in found:
            found = where(found, ~found["server"].str.contains(_SERVER_AT_A_SEAM))
        return found.with_columns_seq(**derived) if found.height and derived else found

    return Dialect(
        name,
        frozenset(logformat.fields),
        cut_and_derive,
        read_times=lambda _, options: _time(logformat, options.timezone),
        read_user=lambda text: unquote(text.replace("\\\\", "\\")),
        outcome=read_outcome,
        routine=ROUTINE,
        via_proxy=~pl.col("hierarchy").str.strip_prefix("TIMEOUT_").is_in(_DIRECT),
        needs_host=True,
        logformat=logformat,
    )


def _matching(lines: pl.DataFrame, pattern: str) -> pl.DataFrame:
    found = lines.select_seq("line", _text.str.extract_groups(pattern).struct.unnest())
    return where(found, found.to_series(1).is_not_null())


def _with_spaces(lines: pl.DataFrame, logformat: LogFormat, ending: str) -> pl.DataFrame:
    found = _matching(lines, logformat.loose + ending)
    if found.is_empty():
        return found
    if whole := [~pl.col(field).str.contains(seam) for field, seam in _SEAMS.items() if field in found]:
        found = where(found, pl.all_horizontal(whole))
    fields = logformat.fields
    follows_url = "url" in fields and "user" in fields[fields.index("url") :]
    return found.with_columns_seq(**_UNSPILT) if follows_url else found


def _by_splitting(lines: pl.DataFrame, logformat: LogFormat, ending: str) -> pl.DataFrame:
    """Takes lines that match the strict pattern, and gives the fields of those that the separators can cut."""
    if not (way := splitting(logformat)):
        return lines.clear()
    lines = where(lines, _text.str.contains(way.pattern + ending))
    return way.cut(lines) if lines.height else lines


def _in_turn(lines: pl.DataFrame, *cuts: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
    """Gives each cut the lines that those before it left."""
    results = []
    for cut in cuts:
        if lines.height and (found := cut(lines)).height:
            results.append(found)
            lines = without_lines(lines, found)
    if len(results) < 2:
        return results[0] if results else lines.clear()
    return stacked(results).sort("line")


def _exactly(name: str, definition: str, sign: str = "") -> Dialect:
    """Every line of the dialect has the `sign`, which is far quicker to miss than the whole pattern."""
    logformat = compile_logformat(definition)
    strict = logformat.strict + _HEADERS_ONLY

    def without_spaces(lines: pl.DataFrame) -> pl.DataFrame:
        return _in_turn(
            where(lines, _text.str.contains(strict)),
            lambda lines: _by_splitting(lines, logformat, "$").drop("more", strict=False),
            lambda lines: _matching(lines, strict),
        )

    def cut(lines: pl.DataFrame) -> pl.DataFrame:
        lines = where(lines, _text.str.contains(sign)) if sign else lines
        return _in_turn(lines, without_spaces, lambda lines: _with_spaces(lines, logformat, _HEADERS_ONLY))

    return _dialect(name, logformat, cut)


@lru_cache(maxsize=64)
def custom(definition: str) -> Dialect:
    return _exactly("Squid (stated logformat)", definition)


@lru_cache(maxsize=64)
def whole_line(definition: str) -> str:
    """Returns a pattern for the usual lines of a logformat."""
    return compile_logformat(definition).strict + _HEADERS_ONLY


def _derived(logformat: LogFormat) -> dict[str, pl.Expr]:
    """The fields that take more than cutting."""
    fields, derived = logformat.fields, {}
    if len(names := [field for field in USERS if field in fields]) > 1:
        derived["user"] = pl.coalesce(pl.when(given(field)).then(field) for field in names)
    if logformat.quotes_names:
        derived["user"] = derived.get("user", _user).str.strip_chars('"')
    if "forwarded_for" in fields:
        # A filter on the proxy's own machine passes on whose request it was. From anyone else, that may be forged.
        first = pl.col("forwarded_for").str.extract("^[^,]*", 0).replace("unknown", "-")
        is_local = pl.col("client").str.contains(r"^(?:127\.|::1$)") & given("forwarded_for")
        derived["client"] = pl.when(is_local).then(first).otherwise("client") if "client" in fields else first
    elif "client" not in fields:
        derived["client"] = pl.lit("-")
    if logformat.has_fractions:
        derived["duration_ms"] = pl.col("duration_ms").str.replace(r"\..*", "")
    if "sent_url" in fields:
        derived["sent_host"] = pl.col("sent_url").str.extract(r"^(?:[^/?#]*//)?[^/?#]*", 0)
    if "fallback_host" in fields:
        derived["fallback_host"] = pl.col("fallback_host").str.replace(r":[0-9]+$", "")
    if {"sni", "result"} <= set(fields):
        derived["spliced"] = _SPLICED
    return derived


def _time(logformat: LogFormat, timezone: str) -> pl.Expr:
    def number(field: str) -> pl.Expr:
        return pl.col(field).cast(pl.Float64, strict=False) if field in logformat.fields else pl.lit(0.0)

    milliseconds = number("subseconds")
    if logformat.subsecond_digits != 3:
        milliseconds = (milliseconds / 10 ** (logformat.subsecond_digits - 3)).floor()
    else:  # `%06tu` is milliseconds padded to six digits, so more than 999 can only be microseconds
        milliseconds = pl.when(milliseconds < 1000).then(milliseconds).otherwise(milliseconds // 1000)
    if "seconds" in logformat.fields:
        epoch = number("seconds") * 1000 + milliseconds
    elif "started" in logformat.fields:
        # Every other format stamps the end of a request.
        epoch = (number("started") * 1000).round() + number("duration_ms").fill_null(0)
    else:
        written = pl.concat_str([field for field in logformat.fields if field.startswith("time_")], separator=" ")
        if not logformat.is_local and "%z" not in logformat.time_format:
            written = written.str.strip_suffix(" +0000")
        time = written.str.to_datetime(logformat.time_format, time_unit="ms", strict=False)
        if "%z" not in logformat.time_format:
            time = in_utc(time, timezone if logformat.is_local and "%s" not in logformat.time_format else "UTC")
        epoch = time.dt.epoch("ms") + milliseconds
    return epoch.cast(pl.Int64, strict=False).cast(pl.Datetime("ms", "UTC"))


NATIVE_FORMAT = "%ts.%03tu %6tr %>a %Ss/%03>Hs %<st %rm %ru %[un %Sh/%<a %mt"
# %>rd has the host from before a rewrite, without the query that %>ru would log. %#un encodes a name's spaces.
RECOMMENDED_FORMAT = (
    NATIVE_FORMAT.replace("%[un", "%#un")
    + ' %>st "%{Referer}>h" "%{User-Agent}>h" %>rd %ssl::>sni %ssl::bump_mode %err_code'
)
_REQUEST = '%[un [%tl] "%rm %ru %rv" %>Hs %<st'
_COMBINED = f'{_REQUEST} "%{{Referer}}>h" "%{{User-Agent}}>h" %Ss:%Sh'

_MAC = r"(?:[0-9a-f]{2}[:-]){5,7}[0-9a-f]{2}"

NATIVE = _exactly("Squid native", NATIVE_FORMAT)
RECOMMENDED = _exactly("Squid (the recommended logformat)", RECOMMENDED_FORMAT, '" "')
COMMON = _exactly("Squid common", f"%>a %[ui {_REQUEST} %Ss:%Sh", '"')
COMBINED = _exactly("Squid combined", f"%>a %[ui {_COMBINED}", '"')
OPNSENSE = _exactly("OPNsense extended", f"%>a %[ui %>eui {_COMBINED}", rf"^ *[^ ]+ +[^ ]+ +(?:-|{_MAC}) +[^ \[]")

_BUMP_MODE = "(?:splice|bump|peek|stare|terminate|none|client-first|server-first)"
_SERVER_NAME = r"(?:[A-Za-z0-9_-]+\.)+[A-Za-z][A-Za-z0-9-]*"
_OPENS, _CLOSES = r'[ \t](?:[A-Za-z_]+[=:])?"?', r'"?(?:[ \t\r]|$)'
_more = pl.col("more").str.replace_all(r'"[^"]* [^"]*"|\[.*\]', '""')  # a user agent or a header may hold any word
# Admins often append columns to the native ones. A bump mode is known by its few values, and the SNI stands beside it.
_APPENDED = {
    "bump_mode": _more.str.extract(f"{_OPENS}({_BUMP_MODE}){_CLOSES}"),
    "sni": pl.coalesce(
        _more.str.extract(f'{_OPENS}({_SERVER_NAME})"?{_OPENS}{_BUMP_MODE}{_CLOSES}'),
        _more.str.extract(f'{_OPENS}{_BUMP_MODE}"?{_OPENS}({_SERVER_NAME}){_CLOSES}'),
    ),
    "spliced": _SPLICED,
    # If the line could also end its URL later on, what seems the user may be a word of the query.
    "user": pl.when(~pl.col("more").str.contains(r" [A-Z_]*(?:DIRECT|NONE|PARENT|HIT|MISS|DST|PINNED|CARP)/")).then(
        _user
    ),
}
_UP_TO_THE_TYPE = NATIVE_FORMAT.removesuffix(" %mt")
_ENDING = r"(?: +(?P<mime>[^ \t\r]+))?(?P<more>[ \t\r].*|)$"
_UNQUOTED, _QUOTED = compile_logformat(_UP_TO_THE_TYPE), compile_logformat(_UP_TO_THE_TYPE, r"(?: +[^ ]+)*")


_NATIVE = compile_logformat(NATIVE_FORMAT)
# A third word like the result and the hierarchy may mean that the URL goes on past a space.
_THREE_CODES = "(?: [A-Z_-]+/.*){3}"


def _split_appended(lines: pl.DataFrame) -> pl.DataFrame:
    lines = where(lines, _text.str.contains(f"{_NATIVE.strict} ") & ~_text.str.contains(_THREE_CODES))
    found = _by_splitting(lines, _NATIVE, " ")
    return found.with_columns_seq(more=" " + pl.col("more")) if found.height else found


def _cut_appended(lines: pl.DataFrame) -> pl.DataFrame:
    found = _in_turn(
        lines,
        _split_appended,
        lambda lines: _with_spaces(lines, _UNQUOTED, _ENDING),
        lambda lines: _with_spaces(lines, _QUOTED, _ENDING),
    )
    return found.with_columns_seq(**_APPENDED) if found.height else found


# The last resort. It also takes a line without a type, as e2guardian writes, and one with quotes in its query.
APPENDED = replace(_dialect(NATIVE.name, _UNQUOTED, _cut_appended), fields=NATIVE.fields | _APPENDED.keys())

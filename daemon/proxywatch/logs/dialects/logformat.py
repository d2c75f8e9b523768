"""Turns a Squid `logformat` into regular expressions with a group for each field that matters."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

_WORD = r"[^ \t\r]+"
_PLAIN_WORD = r'[^ \t\r"]+'
_NUMBER = r"-|-?[0-9]+"
_CODE_WORD = r"[A-Z_-]+"
_ANY = r".*?"
_AS_MUCH = r".*"

# Format code: the field that it gives, and what its value looks like. Of two that give one field, the upper is read.
_CODES = {
    "ts": ("seconds", r"[0-9]+"),
    "tu": ("subseconds", r"[0-9]{1,9}"),
    "tS": ("started", r"[0-9]+(?:\.[0-9]+)?"),
    "tl": ("local_time", _ANY),
    "tg": ("utc_time", _ANY),
    "tr": ("duration_ms", _NUMBER),
    ">a": ("client", _WORD),
    ">A": ("client", _WORD),
    "{x-forwarded-for}>h": ("forwarded_for", r"[^ \t\r,]+(?:, ?[^ \t\r,]+)*"),
    "un": ("user", _WORD),
    "ul": ("login", _WORD),
    "ue": ("acl_user", _WORD),
    "ui": ("ident", _WORD),
    "Ss": ("result", _CODE_WORD),
    "Sh": ("hierarchy", _CODE_WORD),
    ">Hs": ("status", _NUMBER),
    "Hs": ("status", _NUMBER),
    "err_code": ("error", _WORD),
    "ssl::bump_mode": ("bump_mode", r"[a-z-]+"),
    "<st": ("downloaded", _NUMBER),
    ">st": ("uploaded", _NUMBER),
    ">rm": ("method", _WORD),
    "rm": ("method", _WORD),
    ">ru": ("url", _WORD),
    "ru": ("sent_url", _WORD),
    "<ru": ("sent_url", _WORD),
    ">rd": ("asked_host", _WORD),
    "ssl::>sni": ("sni", _WORD),
    "{host}>h": ("fallback_host", _WORD),
    ">rP": ("server_port", _NUMBER),
    "<p": ("server_port", _NUMBER),
    "<a": ("server", r'[^ \t\r"]*'),
    "mt": ("mime", _PLAIN_WORD),
    "{content-type}<h": ("mime", _ANY),
    "{referer}>h": ("referer", _ANY),
    "{user-agent}>h": ("agent", _AS_MUCH),
}
# A field, and those that take its place where the format lacks it.
_STAND_INS = {"url": ("sent_url",), "user": ("login", "acl_user", "ident")}
USERS = ("user", "login", "acl_user")
_URLS = ("url", "sent_url")
_PROSE = re.compile(r"ea|et|note|credentials|ssl::[<>]cert.*|.*h|>ha")  # unread codes whose values may hold spaces

_NEEDED = {
    "a time (%ts, %tl or %tg)": {"seconds", "started", "local_time", "utc_time"},
    "the client (%>a)": {"client", "forwarded_for", "user"},
    "the URL (%ru)": {"url", "asked_host", "fallback_host", "sni"},
}

_USUAL_TIME = "%d/%b/%Y:%H:%M:%S"
_STRFTIME = {
    **dict.fromkeys("dmyHIMS", "[0-9]{2}"),
    **dict.fromkeys("ekl", "[ 0-9]?[0-9]"),
    **dict.fromkeys("ab", "[A-Za-z]{3}"),
    **dict.fromkeys("AB", "[A-Za-z]{3,9}"),
    "j": "[0-9]{3}",
    "p": "[AP]M",
    "s": "[0-9]+",
    "Y": "[0-9]{4}",
    "z": "[+-][0-9]{4}",
    "Z": "[A-Za-z0-9+-]+",
    "%": "%",
}
# Squid keeps to the C locale.
_SHORTHANDS = {
    **dict.fromkeys("Dx", "%m/%d/%y"),
    **dict.fromkeys("TX", "%H:%M:%S"),
    "c": "%a %b %e %H:%M:%S %Y",
    "F": "%Y-%m-%d",
    "h": "%b",
    "r": "%I:%M:%S %p",
    "R": "%H:%M",
}

# Squid takes the first code that fits, so the text after one needs no separator: `%trms` is `%tr` and "ms".
_SHORT_CODES = "|".join(sorted((code for code in _CODES if "{" not in code and ":" not in code), key=len, reverse=True))
_TOKEN = re.compile(
    r"""%(?P<encoding>["\['#/])?(?P<left>-)?(?P<width>[0-9]+)?(?:\.(?P<precision>[0-9]+))?(?:\{(?P<before>[^}]*)\})?"""
    rf"(?:http::)?(?P<code>[a-z_]+::[<>]?[A-Za-z]+(?:_[a-z]+)*|<pt|{_SHORT_CODES}|[<>]{{0,2}}[A-Za-z]+(?:_[a-z]+)*)"
    r"(?:\{(?P<after>[^}]*)\})?|(?P<spaces> +)|(?P<literal>%%|\\[t\"\\]|[^%])|%"
)
_ESCAPES = {"%%": "%", "\\t": "\t", '\\"': '"', "\\\\": "\\"}


class _Column(NamedTuple):
    field: str | None
    value: str
    token: re.Match[str]
    rank: int = 0


class Cell(NamedTuple):
    field: str | None
    separator: str  # what follows it
    is_padded: bool  # with spaces in front
    has_spaces: bool


@dataclass(frozen=True)
class LogFormat:
    strict: str  # for a line with no spaces in its URL or user name
    loose: str  # for any
    start: str  # the text before the first code
    cells: tuple[Cell, ...]  # one for each code
    fields: tuple[str, ...]  # in the order of the line
    time_format: str  # of the fields time_0, time_1 and so on, with a space between each
    is_local: bool
    subsecond_digits: int
    has_fractions: bool  # in its durations
    quotes_names: bool  # those with spaces
    has_asked_host: bool  # as it was before any rewrite
    unread: tuple[str, ...]  # the codes that give no field


def compile_logformat(definition: str, more_words: str = r'(?: +[^ "\[][^ ]*)*') -> LogFormat:
    """Takes the format, or the whole line from squid.conf. Raises ValueError if it can't give requests.

    `more_words` is how far a value with spaces may run: not into a quoted field, which the client may have forged.
    """
    definition = re.sub(r"^logformat\s+\S+\s+", "", definition.strip())
    parts = list(_parts(definition))
    columns = [part for part in parts if isinstance(part, _Column)]
    names = _names(columns)
    kinds = {column.field for column in columns} | set(names.values())
    if missing := [name for name, alternatives in _NEEDED.items() if not alternatives & kinds]:
        raise ValueError(f"expected a Squid logformat with {' and '.join(missing)}")
    times = _times(columns, is_needed="seconds" not in kinds and "started" not in kinds)
    names |= {column: f"time_{number}" for number, column in enumerate(times)}

    def loose(column: _Column) -> str:
        if column.field in _URLS:
            # All that can be of a query is, so that none of it is taken for another field.
            return rf"[^ \t\r?#]*[?#][^ \t\r]*{more_words}|{_WORD}{more_words}?"
        return f"(?:{column.value}){more_words}?" if names.get(column) in USERS else column.value

    def pattern(value: Callable[[_Column], str]) -> str:
        pieces = (_between(part) if isinstance(part, str) else _group(part, names, value(part)) for part in parts)
        whole = "^ *" + "".join(pieces)
        # A pattern is faster if it has only one way to match the spaces.
        return whole.replace(" + *", " +").replace(" * +", " +")

    texts = _around_codes(parts)
    return LogFormat(
        strict=pattern(lambda column: column.value),
        loose=pattern(loose),
        start=texts[0],
        cells=tuple(_cell(column, names, after) for column, after in zip(columns, texts[1:], strict=True)),
        fields=tuple(names[column] for column in columns if column in names),
        time_format=" ".join(map(_strftime, times)),
        is_local=any(column.field == "local_time" for column in times),
        subsecond_digits=next((int(one.token["precision"] or 3) for one in columns if one.field == "subseconds"), 3),
        has_fractions=any(column.field == "duration_ms" and column.token["precision"] for column in columns),
        quotes_names=any(column.field in USERS and column.token["encoding"] == "/" for column in columns),
        has_asked_host=any(column.field in ("url", "asked_host") for column in columns),
        unread=tuple(column.token[0] for column in columns if not column.field),
    )


def _parts(definition: str) -> Iterator[str | _Column]:
    for token in _TOKEN.finditer(definition):
        if token["spaces"]:
            yield token["spaces"]
        elif literal := token["literal"]:
            yield _ESCAPES.get(literal, literal)
        elif token["code"]:
            yield _column(token, definition[token.start() - 1 : token.start()], definition[token.end() :][:1])
        else:
            raise ValueError(f"expected a Squid format code after the % at position {token.start() + 1}")


def _column(token: re.Match[str], before: str, after: str) -> _Column:
    code, argument = token["code"], token["before"] or token["after"]
    key = f"{{{argument.lower()}}}{code[:2]}" if argument and code in (">h", ">ha", "<h") else code
    if code in ("tl", "tg") and argument == "%s":
        key = "ts"
    if key not in _CODES:
        return _Column(None, _ANY if before == '"' or _PROSE.fullmatch(code) else r"[^ \t\r]*", token)
    field, value = _CODES[key]
    column = _Column(field, value, token, list(_CODES).index(key))
    if field in ("local_time", "utc_time"):
        # Squid's manual gives %tg an offset, which Squid leaves out.
        value = _time_pattern(_strftime(column)) + (r"(?: \+0000)?" if code == "tg" and not argument else "")
    elif field == "duration_ms" and token["precision"]:
        value = r"-|-?[0-9]+(?:\.[0-9]+)?"
    elif token["encoding"] == "/" and value == _WORD:
        value = rf'"(?:[^"\\]|\\.)*"|{_WORD}'
    elif value == _WORD and after in (",", ";", "|", '"') and field not in _URLS:
        value = rf"[^ \t\r{after}]+"  # or it could begin in the URL before it
    return column._replace(value=value)


def _names(columns: list[_Column]) -> dict[_Column, str]:
    """Chooses the column to read for each field."""
    best = {column.field: column for column in sorted(columns, key=lambda column: column.rank)[::-1] if column.field}
    for field, others in _STAND_INS.items():
        if field not in best and (other := next((other for other in others if other in best), None)):
            best[field] = best.pop(other)
    left_out = ("local_time", "utc_time", "ident")
    return {column: field for field, column in best.items() if field not in left_out}


def escaped(literal: str) -> str:
    return "".join("\\" + character if character in "\\.+*?()|[]{}^$" else character for character in literal)


def _between(text: str) -> str:
    return " +" if text.startswith(" ") else escaped(text)


def _is_padded(column: _Column) -> bool:
    return not (column.token["width"] or "0").startswith("0")


def _group(column: _Column, names: dict[_Column, str], value: str) -> str:
    group = f"(?P<{names[column]}>{value})" if column in names else f"(?:{value})"
    padding = " *" if _is_padded(column) else ""
    return group + padding if column.token["left"] else padding + group


def _around_codes(parts: list[str | _Column]) -> list[str]:
    texts = [""]
    for part in parts:
        if isinstance(part, str):
            texts[-1] += part
        else:
            texts.append("")
    return texts


def _cell(column: _Column, names: dict[_Column, str], separator: str) -> Cell:
    has_spaces = column.value in (_ANY, _AS_MUCH) or column.token["encoding"] == "/"
    has_spaces |= column.field in ("local_time", "utc_time", "forwarded_for")
    return Cell(names.get(column), separator, _is_padded(column) and not column.token["left"], has_spaces)


def _strftime(column: _Column) -> str:
    usual = f"{_USUAL_TIME} %z" if column.field == "local_time" else _USUAL_TIME
    written = column.token["before"] or column.token["after"] or usual
    return re.sub("%(.)", lambda part: _SHORTHANDS.get(part[1], part[0]), written)


def _times(columns: list[_Column], is_needed: bool) -> list[_Column]:
    """Returns the columns that together give the time, such as a date, a clock and an offset."""
    if not is_needed:
        return []
    for field in ("utc_time", "local_time"):
        chosen, letters = [], set[str]()
        for column in columns:
            if column.field == field and (more := set(re.findall("%(.)", _strftime(column)))) - letters:
                chosen.append(column)
                letters |= more
        has_hour = letters & set("Hk") or (letters & set("Il") and "p" in letters)
        if "s" in letters or (has_hour and all(letters & set(part) for part in ("Yy", "mbBj", "dej", "M"))):
            return chosen
    raise ValueError("expected a time with its year, month, day, hour and minute")


def _time_pattern(time_format: str) -> str:
    if unknown := set(re.findall("%(.?)", time_format)) - _STRFTIME.keys():
        raise ValueError(f"expected a time written with %{', %'.join(sorted(_STRFTIME))}, not %{min(unknown)}")
    return re.sub("%(.)|.", lambda part: _STRFTIME[part[1]] if part[1] else escaped(part[0]), time_format)

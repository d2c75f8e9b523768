"""Turns a Squid `logformat` into a regular expression with a group for each field that matters."""

import re
from dataclasses import dataclass

_WORD = r"[^ \t\r]+"
_NUMBER = r"-|-?[0-9]+"
_CODE_WORD = r"[A-Z_-]+"

# Format code: the field that it gives, and what its value looks like.
_CODES = {
    "ts": ("seconds", r"[0-9]+"),
    "tu": ("milliseconds", r"[0-9]{1,3}"),
    "tS": ("started", r"[0-9]+\.[0-9]+"),
    "tl": ("local_time", r".+?"),
    "tg": ("utc_time", r".+?"),
    "tr": ("duration_ms", _NUMBER),
    ">a": ("client", _WORD),
    ">A": ("client_name", _WORD),
    "un": ("user", r".+?"),
    "ul": ("user", r".+?"),
    "ue": ("user", r".+?"),
    "Ss": ("result", _CODE_WORD),
    "Sh": ("hierarchy", _CODE_WORD),
    ">Hs": ("status", _NUMBER),
    "Hs": ("status", _NUMBER),
    "<st": ("downloaded", _NUMBER),
    ">st": ("uploaded", _NUMBER),
    "rm": ("method", _WORD),
    ">rm": ("method", _WORD),
    "ru": ("url", _WORD),
    ">ru": ("url", _WORD),
    "ssl::>sni": ("stated_host", _WORD),
    ">rd": ("fallback_host", _WORD),
    ">rP": ("server_port", _NUMBER),
    "<p": ("server_port", _NUMBER),
    "<a": ("server", r"[^ \t\r]*"),
    "mt": ("mime", _WORD),
    "{content-type}<h": ("mime", r".*?"),
    "{referer}>h": ("referer", r".*?"),
    "{user-agent}>h": ("agent", r".*"),
}

_NEEDED = {
    "a time (%ts, %tl or %tg)": {"seconds", "started", "local_time", "utc_time"},
    "the client (%>a)": {"client", "client_name"},
    "the URL (%ru)": {"url", "stated_host", "fallback_host"},
}

_TIME_FORMATS = {"local_time": "%d/%b/%Y:%H:%M:%S %z", "utc_time": "%d/%b/%Y:%H:%M:%S"}
_STRFTIME = {
    **dict.fromkeys("dmyHMS", "[0-9]{2}"),
    **dict.fromkeys("ab", "[A-Za-z]{3}"),
    "e": "[ 0-9][0-9]",
    "Y": "[0-9]{4}",
    "F": "[0-9-]{10}",
    "T": "[0-9:]{8}",
    "z": "[+-][0-9]{4}",
}

_TOKEN = re.compile(
    r"""%(?P<encoding>["\['#/])?(?P<left>-)?(?P<width>[0-9]+)?(?:\.[0-9]+)?(?:\{(?P<before>[^}]*)\})?"""
    r"(?:http::)?(?P<code>(?:[a-z]+::)?[<>]{0,2}[A-Za-z_]+)(?:\{(?P<after>[^}]*)\})?"
    r"|(?P<spaces> +)|(?P<literal>%%|\\t|[^%])|%"
)


@dataclass(frozen=True)
class LogFormat:
    pattern: str
    fields: frozenset[str]
    time_format: str  # for local_time or utc_time


def compile_logformat(definition: str) -> LogFormat:
    """Takes the format, or the whole line from squid.conf. Raises ValueError if it can't give requests."""
    definition = re.sub(r"^logformat\s+\S+\s+", "", definition.strip())
    pattern, time_format = "^ *", ""
    fields: set[str] = set()
    for token in _TOKEN.finditer(definition):
        if token["spaces"]:
            pattern += " +"
        elif literal := token["literal"]:
            pattern += _escape({"%%": "%", "\\t": "\t"}.get(literal, literal))
        elif not token["code"]:
            raise ValueError(f"expected a Squid format code after the % at position {token.start() + 1}")
        else:
            argument = token["before"] or token["after"]
            field, value = _field(token["code"], argument, quoted=definition.endswith('"', 0, token.start()))
            if field in _TIME_FORMATS:
                written = argument or _TIME_FORMATS[field]
                field, value = (None if time_format else field), _time_pattern(written)
                time_format = time_format or written
            group = f"(?P<{field}>{value})" if field and field not in fields else f"(?:{value})"
            padding = " *" if token["width"] and not token["width"].startswith("0") else ""
            pattern += group + padding if token["left"] else padding + group
            fields |= {field} if field else set()
    if missing := [name for name, alternatives in _NEEDED.items() if not alternatives & fields]:
        raise ValueError(f"expected a Squid logformat with {' and '.join(missing)}")
    return LogFormat(pattern, frozenset(fields), time_format)


def _field(code: str, argument: str | None, quoted: bool) -> tuple[str | None, str]:
    is_header = code in (">h", ">ha", "<h")
    key = f"{{{argument.lower()}}}{code[:2]}" if is_header and argument else code
    return _CODES.get(key, (None, r".*?" if quoted or is_header else r"[^ \t\r]*"))


def _time_pattern(time_format: str) -> str:
    letters = set(re.findall("%(.?)", time_format))
    if unknown := letters - _STRFTIME.keys():
        raise ValueError(f"expected a time written with %{', %'.join(sorted(_STRFTIME))}, not %{min(unknown)}")
    if not all(letters & set(part) for part in ("YyF", "mbF", "deF", "HT", "MT")):
        raise ValueError("expected a time with its year, month, day, hour and minute")
    return re.sub("%(.)|.", lambda part: _STRFTIME[part[1]] if part[1] else _escape(part[0]), time_format)


def _escape(character: str) -> str:
    return "\\" + character if character in "\\.+*?()|[]{}^$" else character

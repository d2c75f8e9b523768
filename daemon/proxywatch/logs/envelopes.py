"""What carries a log line from the proxy to a file, and how to get the line back out."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from proxywatch.base.frames import per_value

_TIME = r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?"
_DAY = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
_RFC_3339 = rf"{_DAY}T{_TIME}(?:Z|[+-][0-9:]{{4,5}})?"
_STAMP = "(?:{})".format(
    "|".join(
        (
            rf"(?:[A-Z][a-z]{{2}} ){{1,2}}[ 0-9]?[0-9] (?:[0-9]{{4}} )?{_TIME}(?: [0-9]{{4}})?",  # RFC 3164 and its kin
            _RFC_3339,
            rf"(?:[A-Z][a-z]{{2}} )?{_DAY} {_TIME}(?: [A-Z]{{3,5}}| ?[+-][0-9:]{{2,5}})?",  # journalctl's short-full
            r"[0-9]{10}\.[0-9]{6}",  # its short-unix
        )
    )
)
_PRIORITY = r"(?:(?:[0-9]{1,6} )?<[0-9]{1,3}>)"  # over TCP, the message's length comes first
_NAME = r"[^ \t#]*[^ \t#:]"  # a host or a tag, which "#Fields:" is not
_FACILITY = r"[<\[]?(?i-u:local[0-7]|daemon|user|syslog)\.[A-Za-z]+[>\]]?"
_TAB = r"(?:\t|#011)"
# Containers' runtimes count in nanoseconds, which no logformat does.
_RUNTIME_STAMP = rf"{_DAY}T[0-9:]{{8}}\.[0-9]{{7,9}}(?:Z|[+-][0-9:]{{5}})"
_COLOUR = r"(?:\x1b\[[0-9;]*m)?"
_JSON_STRING = r'"(?:[^"\\]|\\.)*"'

_SYSLOG = "|".join(
    (
        rf"{_PRIORITY}1 (?:{_STAMP}|-)(?: [^ ]+){{4}} (?:-|(?:\[(?:[^\]\\]|\\.)*\])+) \x{{feff}}?",  # RFC 5424
        rf"{_PRIORITY}?{_STAMP} (?:{_FACILITY} )?(?:{_NAME} )?(?:{_FACILITY} )?{_NAME}: (?:\[ID [0-9]+ {_FACILITY} )?",
        rf"{_PRIORITY}?{_STAMP} (?:{_NAME} ){{1,3}}{_FACILITY}:? ",
        rf"{_PRIORITY}(?:{_STAMP} {_NAME} |(?:{_NAME} )?{_NAME}: )?",
    )
)
_NATIVE_START = r" *[0-9]{10}\.[0-9]{3} "


class Envelope(NamedTuple):
    sign: str  # a pattern for the start of a line that is in it
    unwrap: Callable[[pl.Series], pl.Series]  # gets such lines only, and gives null for a damaged one


def _prefix(pattern: str) -> Envelope:
    return Envelope(pattern, lambda texts: texts.str.replace(f"^(?:{pattern})", ""))


def _syslog(pattern: str, kept: str = "") -> Envelope:
    """`kept` is how the line itself must begin, where the prefix alone would prove too little."""
    whole, rest = (f"^(?:{pattern})({kept})", "$1") if kept else (f"^(?:{pattern})", "")

    def unwrap(texts: pl.Series) -> pl.Series:
        # rsyslog writes control characters in octal.
        return texts.str.replace(whole, rest).str.strip_suffix("#015").str.replace_all("#011", "\t", literal=True)

    return Envelope(f"(?:{pattern}){kept}", unwrap)


def _json(sign: str, key: str) -> Envelope:
    def unwrap(texts: pl.Series) -> pl.Series:
        values = texts.str.extract(rf'"{key}" ?: ?(?:{_JSON_STRING}|\[[0-9, ]*\])', 0)
        values = values.str.slice(len(key) + 2).str.strip_chars_start(" :")
        messages = values.str.json_path_match("$")
        if len(binary := values.str.starts_with("[").arg_true()):
            messages.scatter(binary, per_value(values.gather(binary), _from_numbers, pl.String))
        return messages.str.strip_chars_end("\r\n")

    return Envelope(sign, unwrap)


def _from_numbers(array: str) -> str | None:
    """The journal writes a message that is not plain UTF-8 as an array of its bytes."""
    try:
        return bytes(map(int, array[1:-1].split(","))).decode(errors="replace")
    except ValueError:
        return None


# From the outermost in, since one may hold another.
ENVELOPES = {
    "byte-order mark": _prefix(r"\x{feff}"),
    "Docker's json-file": _json(r'\{ ?"(?:log|stream|time|attrs)" ?:', "log"),
    "the journal's JSON": _json(r'\{ ?"[A-Z_][A-Z0-9_]*" ?:', "MESSAGE"),
    "Docker Compose": _prefix(rf"{_COLOUR}[A-Za-z][A-Za-z0-9_.-]* +\|{_COLOUR}(?: |$){_COLOUR}"),
    "a container's time stamp": _prefix(rf"{_RUNTIME_STAMP} (?:std(?:out|err) [FP] )?(?:{_NAME} {_NAME}: )?"),
    "Kiwi": _syslog(rf"{_STAMP}\t{_FACILITY}\t[^\t]+\t(?:{_NAME}: )?"),
    "syslog": _syslog(_SYSLOG),
    "syslog without a tag": _syslog(rf"{_STAMP} {_NAME} ", kept=_NATIVE_START),
    "Snare": _syslog(
        rf"(?:{_STAMP} )?(?:{_NAME}(?: |{_TAB})){{0,2}}(?:ISAWeb|ISAFWS|SquidProxy)Log{_TAB}+[0-9]+{_TAB}"
    ),
}
ANY_ENVELOPE = "^(?:{})".format("|".join(envelope.sign for envelope in ENVELOPES.values()))


def unwrapped(texts: pl.Series, bare: str | None) -> pl.Series:
    """A line that matches the pattern `bare` only looks as if it were in an envelope."""
    for sign, unwrap in ENVELOPES.values():
        is_wrapped = texts.str.contains(f"^(?:{sign})")
        if bare and is_wrapped.any():
            is_wrapped &= ~texts.str.contains(bare)
        if is_wrapped.all():
            texts = unwrap(texts).fill_null(texts)
        elif is_wrapped.any():
            texts = unwrap(texts.zip_with(is_wrapped, texts.clear(len(texts)))).fill_null(texts)
        else:
            continue
        if not texts.str.contains(ANY_ENVELOPE).any():
            break
    return texts

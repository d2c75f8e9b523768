"""Domain name sets and URL sets, as ISA Server and Forefront TMG export them."""

import re
from collections.abc import Iterator
from xml.parsers import expat

import polars as pl

from proxywatch.lists.rules import ALONE, EXCEPTION
from proxywatch.lists.syntaxes.statements import TEXT, Text, UnrecognisedError, statements

SIGN = r"(?s)\A\s*<.*schemas\.microsoft\.com/isa/config"

_SETS = ("DomainNameSet", "URLSet")
# An export of all sets has those that are meant to be reached too, TMG's own among them.
_ALLOWED = re.compile(r"(?i)(?<!not )\b(?:allow|white ?list|exempt|exception|permit|trusted)|^microsoft ")
_ROWS = pl.Schema({"line": pl.UInt32, "text": pl.String})


def read(text: Text) -> Iterator[pl.DataFrame]:
    export = _Export()
    try:
        for chunk in text.chunks:
            yield from export.feed(chunk)
        yield from export.feed("", last=True)
    except expat.ExpatError as error:
        raise UnrecognisedError(f"an export from TMG that is damaged or cut short ({error})") from None


class _Export:
    """A set's name follows its entries, so they wait for the end of the set."""

    def __init__(self) -> None:
        self._characters: list[str] = []
        self._lines: list[int] = []
        self._texts: list[str] = []
        self._waiting: list[pl.DataFrame] = []
        self._set: list[pl.DataFrame] = []
        self._ready: list[pl.DataFrame] = []
        self._is_allowed = False
        self._parser = expat.ParserCreate()
        self._parser.CharacterDataHandler = self._characters.append
        self._parser.buffer_text = True
        self._parser.EndElementHandler = self._end
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype

    def feed(self, chunk: str, last: bool = False) -> Iterator[pl.DataFrame]:
        self._parser.Parse(chunk, last)
        self._gather()
        while self._ready:
            yield self._ready.pop(0)

    def _end(self, tag: str) -> None:
        content = "".join(self._characters)
        self._characters.clear()
        if tag.endswith(":Str") or tag == "Str":
            self._lines.append(self._parser.CurrentLineNumber)
            self._texts.append(content)
        else:
            self._end_other(tag.rpartition(":")[2], content.strip())

    def _end_other(self, tag: str, content: str) -> None:
        if tag == "PolicyRule":
            raise UnrecognisedError("a whole policy from TMG, with the sites that it allows; export the blocked sets")
        if tag in ("DomainNameStrings", "URLStrings"):
            self._gather()
            self._set = self._waiting
        elif tag == "Name":
            self._is_allowed = bool(_ALLOWED.search(content))
        elif tag == "Predefined":
            self._is_allowed |= content == "1"
        elif tag in _SETS:
            self._ready += map(self._statements, self._set)
            self._set, self._is_allowed = [], False
        # Other things have lists of strings too.
        self._lines, self._texts, self._waiting = [], [], []

    def _gather(self) -> None:
        if self._lines:
            self._waiting.append(pl.DataFrame([self._lines, self._texts], _ROWS, orient="col"))
            self._lines, self._texts = [], []

    def _statements(self, rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.with_columns(TEXT.str.strip_chars().str.to_lowercase())
        return statements(rows, TEXT, ALONE | EXCEPTION * self._is_allowed)

    def _refuse_doctype(self, *_: object) -> None:
        raise UnrecognisedError("XML with a DOCTYPE, which no export from TMG has")

"""Reads one list, of any length and syntax, into entries and the lines that gave none."""

import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.base.words import printable
from proxywatch.config.schema import Blocklist
from proxywatch.lists.finding import ListFile, check_expansion, find_lists, in_force, unreadable
from proxywatch.lists.rules import ALONE, EXCEPTION, NO_BLOCK, OWN_SITE, blocking
from proxywatch.lists.syntax import NOWHERE, URL_WITH_PATH, explain_unusable, read_values
from proxywatch.lists.syntaxes.statements import ELSEWHERE, TEXT, Text, UnrecognisedError, bit
from proxywatch.lists.syntaxes.table import BINARY, binary_kind, guess, reader_for
from proxywatch.names.addresses import INTERNAL, Ranges, is_address
from proxywatch.names.coverage import with_parents

# A list of millions is read in blocks of this many characters, to keep the peak of memory low.
_BLOCK = 2_000_000
_HEAD = 64_000
_MAX_QUOTED = 100
_LIST_CATEGORY = re.compile(r"""(?im)^#[ \t]*listcategory[ \t]*:?[ \t]*["']?(\w[^"'\n]*)""")
# Debian gives 127.0.1.1 to the machine's own name.
_OWN_ADDRESS = "127.0.1.1"
_SINKHOLE = (
    rf"^{NOWHERE}$|(?:^|[.-])(?:block(?:ed|page)?|sinkhole|blackhole|walled-?garden|denied|localhost|invalid)(?:[.-]|$)"
)

_RULE, _ANSWER, _VALUE = pl.col("rule"), pl.col("answer"), pl.col("value")


@dataclass(frozen=True, eq=False)
class Block:
    rules: pl.DataFrame  # line (from 1), host, ip (an address or a CIDR range), rule
    problems: pl.DataFrame  # line, text (printable), reason, understood

    @property
    def entries(self) -> pl.DataFrame:
        """The line, host and ip of the rules that list something."""
        return self.rules.filter(_RULE & NO_BLOCK == 0).drop("rule")


class Reading:
    """Its attributes are final once all the blocks have been taken."""

    def __init__(self, file: ListFile) -> None:
        self.file = file
        self.category = file.category
        self.refused: str | None = None  # what the file is, if it is in no syntax that can be read
        self._head = ""

    @property
    def seems_to_be(self) -> str:
        return self.refused or guess(self._head)

    def blocks(self, only: str | None = None) -> Iterator[Block]:
        """Gives at least one. With `only`, lines that don't match that pattern may be passed over."""
        yield _EMPTY
        try:
            with self.file.open() as stream:
                yield from self._read(self._chunks(stream), only)
        except UnrecognisedError as error:
            self.refused = str(error)
        except (OSError, EOFError, zlib.error) as error:
            raise unreadable(self.file.path, error) from None

    def _chunks(self, stream: io.BufferedReader) -> Iterator[str]:
        is_packed = stream.peek(2).startswith(b"\x1f\x8b")
        unpacked = gzip.GzipFile(fileobj=stream) if is_packed else stream
        if what := binary_kind(unpacked.peek(16)):
            raise InputError(f"the list {self.file.path} seems to be {what}")
        with io.TextIOWrapper(unpacked, encoding="utf-8-sig", errors="replace") as text:
            while chunk := text.read(_BLOCK):
                if "\0" in chunk:
                    raise InputError(f"the list {self.file.path} seems to be {BINARY}")
                if is_packed and stream.seekable():
                    check_expansion(self.file.path, stream.tell(), unpacked.tell())
                yield chunk.replace("\xa0", " ")  # as in text copied from a web page

    def _read(self, chunks: Iterator[str], only: str | None) -> Iterator[Block]:
        first = next(chunks, "")
        self._head = _head_of(first)
        if not self.file.configured_category and (stated := _LIST_CATEGORY.search(self._head)):
            self.category = printable(stated[1].strip()[:_MAX_QUOTED])
        block_page = None
        for number, statements in enumerate(reader_for(self._head)(Text(self._head, chain([first], chunks), only))):
            if statements["answer"].count():
                block_page = block_page if number else _block_page(statements)
                statements = _with_pins(statements, block_page)
            yield _resolve(statements.with_columns(_RULE & ~EXCEPTION % 256) if self.file.allows else statements)


def expand(patterns: Iterable[Path | str], allows: bool = False) -> list[ListFile]:
    """Returns the lists that these files, globs, folders and archives hold, each once."""
    return in_force(file for pattern in patterns for file in find_lists(Blocklist(path=Path(pattern)), allows))


def read_list(path: Path) -> Block:
    blocks = [block for file in expand([path]) for block in Reading(file).blocks()]
    return Block(pl.concat(block.rules for block in blocks), pl.concat(block.problems for block in blocks))


def _head_of(text: str) -> str:
    """Long enough to get past a list's opening comments. Long lines are cut, so that no search of it is slow."""
    lines = text[:_HEAD].split("\n")
    return "\n".join(line[:1000] for line in (lines[:-1] if len(text) > _HEAD and lines[1:] else lines))


def _block_page(statements: pl.DataFrame) -> str | None:
    """A list that blocks nothing otherwise, and sends all its names to one internal address, has a block page there."""
    answers = statements.filter(_VALUE.is_not_null() & (_RULE & NO_BLOCK == 0))["answer"].unique()
    answers = answers.filter(answers.ne_missing(ELSEWHERE))
    return str(answers[0]) if len(answers) == 1 and answers.str.contains(INTERNAL).any() else None


def _with_pins(statements: pl.DataFrame, block_page: str | None) -> pl.DataFrame:
    """A name that is sent to a working server, as for safe search, is not blocked."""
    answers = statements["answer"].unique().drop_nulls()
    blocks = (answers.str.contains(_SINKHOLE) & (answers != _OWN_ADDRESS)) | answers.is_in([ELSEWHERE, block_page])
    if blocks.all():
        return statements
    return statements.with_columns(_RULE | bit(EXCEPTION, _ANSWER.is_in(answers.filter(~blocks).implode())))


def _resolve(statements: pl.DataFrame) -> Block:
    # `*.` asks for all that is under a name, in any syntax, and a URL is that of one site.
    has_wildcard = _VALUE.str.starts_with("*.") | _VALUE.str.starts_with(".")
    is_url = _VALUE.str.contains("://", literal=True) & ~_VALUE.str.contains("://*.", literal=True)
    rule = pl.when(has_wildcard).then(_RULE & ~(ALONE | OWN_SITE) % 256).otherwise(_RULE | bit(OWN_SITE, is_url))
    statements = statements.with_columns(rule).hstack(read_values(statements["value"]))
    usable = pl.col("host").is_not_null() | pl.col("ip").is_not_null()
    if (others := statements.filter(~usable)).is_empty():
        return Block(statements["line", "host", "ip", "rule"], _EMPTY.problems)
    return Block(statements.filter(usable)["line", "host", "ip", "rule"], _problems(others))


def _problems(statements: pl.DataFrame) -> pl.DataFrame:
    quoted = TEXT.str.head(_MAX_QUOTED).str.replace_all("\t", " ", literal=True).str.replace_all(r"\p{C}", "\ufffd")
    skipped = pl.coalesce(
        "skipped", pl.when(_RULE & NO_BLOCK != 0).then(pl.lit("an exception for something that is no site"))
    )
    statements = statements.with_columns(reason=pl.coalesce(skipped, explain_unusable(pl.coalesce(_VALUE, TEXT))))
    return statements.select(
        "line", quoted, "reason", understood=skipped.is_not_null() | (pl.col("reason") == URL_WITH_PATH)
    )


_EMPTY = Block(
    pl.Schema({"line": pl.UInt32, "host": pl.String, "ip": pl.String, "rule": pl.UInt8}).to_frame(),
    pl.Schema({"line": pl.UInt32, "text": pl.String, "reason": pl.String, "understood": pl.Boolean}).to_frame(),
)


class Listing(NamedTuple):
    entry: str
    category: str
    path: Path
    line: int


def listings_of(name: str, files: Iterable[ListFile]) -> Iterator[Listing]:
    for file in files:
        reading, lines = Reading(file), list[tuple[int, str, int]]()
        for block in reading.blocks(only=_may_cover(name)):
            rules = block.rules.select("line", pl.coalesce("host", "ip").alias("entry"), "rule")
            ranges = Ranges(rules.filter(pl.col("entry").str.contains("/"))["entry"])
            lines += rules.filter(pl.col("entry").is_in([*with_parents(name), *ranges.all_covering(name)])).rows()
        listing = [] if reading.refused else blocking(name, list({(entry, rule) for _, entry, rule in lines}))
        yield from (
            Listing(entry, reading.category, file.path, at) for at, entry, rule in lines if (entry, rule) in listing
        )


def _may_cover(name: str) -> str:
    """A pattern for lines that hold the name or a domain above it, or might once they are decoded."""
    spelt_otherwise = r"[^\x00-\x7f]|[%\[({]|0x" + (r"|/\d|:" if is_address(name) else "")
    names = "|".join(map(re.escape, with_parents(name)))
    return rf"(?i-u:(?:^|[\s/@|*\x22',;:])\.?(?:{names})\b)|{spelt_otherwise}"

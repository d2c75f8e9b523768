"""Prints for people. Every string passes through `printable`, and none is read as markup."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from proxywatch.base.times import SECOND, from_seconds, rfc3339, with_zone
from proxywatch.base.words import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

# Into a pipe nothing is wrapped or cut, so that grep finds whole rows.
_UNLIMITED = 10_000


class Styled(NamedTuple):
    text: str
    style: str


Cell = str | Styled


class Column(NamedTuple):
    title: str = ""
    numeric: bool = False
    least_width: int = 0  # a terminal that is narrower goes without this column
    wraps: bool = False  # before the others have to


class Terminal:
    @cached_property
    def _console(self) -> "Console":
        from rich.console import Console

        return Console(width=None if sys.stdout.isatty() else _UNLIMITED)

    def say(self, *parts: Cell, end: str = "\n", indent: int = 0) -> None:
        from rich.text import Text

        text = Text.assemble(*map(_text, parts))
        for line in text.wrap(self._console, self._console.width - indent):
            self._console.print(" " * indent, line, sep="", end=end, soft_wrap=True)

    def heading(self, *parts: Cell) -> None:
        self.say()
        self.say(Styled(parts[0], "bold") if isinstance(parts[0], str) else parts[0], *parts[1:])

    def table(self, columns: Sequence[Column], rows: Iterable[Sequence[Cell]], indent: int = 0) -> None:
        from rich.padding import Padding
        from rich.table import Table

        shown = [place for place, column in enumerate(columns) if column.least_width <= self._console.width]
        cells = [[_text(row[place]) for place in shown] for row in rows]
        table = Table(box=None, pad_edge=False, show_header=any(column.title for column in columns))
        for place, column in enumerate(columns[place] for place in shown):
            # A name is never cut short, as its end is what tells it from its look-alikes.
            fits = all(len(row[place]) <= self._console.width // 2 for row in cells)
            no_wrap = fits and not column.wraps
            table.add_column(
                column.title, justify="right" if column.numeric else "left", overflow="fold", no_wrap=no_wrap
            )
        for row in cells:
            table.add_row(*row)
        with self._console.capture() as captured:
            self._console.print(Padding(table, (0, 0, 0, indent), expand=False))
        sys.stdout.writelines(f"{line.rstrip()}\n" for line in captured.get().splitlines())

    def facts(self, rows: Iterable[tuple[str, Cell | None]]) -> None:
        """Prints labels with their values, leaving out those that have none."""
        self.table([Column(), Column(wraps=True)], [(Styled(name, "dim"), fact) for name, fact in rows if fact], 2)


def wall_clock(seconds: float, zone: tzinfo) -> str:
    return with_zone(from_seconds(seconds), zone)


def to_the_second(time: int, zone: tzinfo) -> str:
    return rfc3339(time // SECOND * SECOND, zone)


def is_stdout(path: Path) -> bool:
    return str(path) in ("-", "/dev/stdout")


def warn(message: str) -> None:
    print(printable(f"proxywatch: {message}"), file=sys.stderr)


def _text(cell: Cell) -> "Text":
    from rich.text import Text

    return Text(printable(cell)) if isinstance(cell, str) else Text(printable(cell.text), cell.style)


@contextmanager
def bytes_left(label: str) -> Iterator[Callable[[int], None]]:
    """Gives a function to call with the bytes that remain."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as progress:
        task, total = progress.add_task(label, total=None), 1

        def update(left: int) -> None:
            nonlocal total
            total = max(total, left)
            progress.update(task, total=total, completed=total - left)

        yield update

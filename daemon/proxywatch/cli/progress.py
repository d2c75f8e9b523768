"""A progress bar on stderr, shown only to a person."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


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

"""Replays finished files."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from proxywatch.config.schema import Config
from proxywatch.errors import InputError
from proxywatch.service.readahead import ReadAhead
from proxywatch.store.bookmarks import read_bookmarks
from proxywatch.store.lock import sole_writer
from proxywatch.store.state import State
from proxywatch.tail.backlog import Backlog
from proxywatch.tail.feed import Feed
from proxywatch.tail.shelf import Shelf

if TYPE_CHECKING:
    from proxywatch.service.draining import Replayed


def replay(config: Config, logs: list[Path], on_progress: Callable[[int], None] = lambda _: None) -> "Replayed":
    """`on_progress` is told how many bytes are left."""
    with sole_writer(config.state_dir), closing(State(config.state_dir, write=True)) as state:
        shelf = Shelf(read_bookmarks(state))
        backlog = Backlog({log: config.options_for(log) for log in logs}, shelf)
        ahead = ReadAhead(Feed([backlog], shelf), follow=False)
        try:
            from proxywatch.service.draining import drain  # the engine loads while the first lines are parsed

            result = drain(config, state, ahead, on_progress)
        finally:
            ahead.stop(timeout=5)
    if failures := [tally.complaint(log) for log, tally in backlog.tallies.items() if tally.nothing_parses]:
        raise InputError("\n".join(failures))
    return result

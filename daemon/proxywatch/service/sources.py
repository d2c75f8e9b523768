"""The configured sources while they are being followed."""

from pathlib import Path

from proxywatch.base.globs import fixed_folder
from proxywatch.base.threads import in_background
from proxywatch.config.schema import Source
from proxywatch.logs.parse import parser_for
from proxywatch.store.state import State, read_bookmarks
from proxywatch.tail.batch import Batch
from proxywatch.tail.bookmarks import Bookmarks
from proxywatch.tail.feed import Feed, ReadAhead
from proxywatch.tail.follower import Follower
from proxywatch.tail.history import History
from proxywatch.tail.watcher import FolderWatcher

_PATIENCE = 2.0


class Sources:
    def __init__(self, sources: list[Source], state: State) -> None:
        bookmarks = Bookmarks(read_bookmarks(state))
        with state.explained():
            history = state.note("history", {})
        followed = {pattern: History(**one) for pattern, one in history.items()}
        distinct = {source.path: source for source in reversed(sources)}
        self.any_is_new = any(str(path) not in history for path in distinct)
        self._followers = [
            Follower(path, parser_for(one), bookmarks, history.get(str(path)), followed=followed)
            for path, one in distinct.items()
        ]
        self._watchers = [
            FolderWatcher(fixed_folder(path), follower.scan_soon)
            for path, follower in zip(distinct, self._followers, strict=True)
        ]
        for watcher in self._watchers:
            in_background(watcher.start)  # a dead mount would hang it
        self._feed = Feed(self._followers, bookmarks, _PATIENCE, title_of=lambda name, _: distinct[Path(name)].name)
        self._ahead = ReadAhead(self._feed, follow=True)

    def next(self, timeout: float) -> Batch | None:
        return self._ahead.next(timeout)

    def lag(self) -> int:
        return self._ahead.lag()

    def problems(self) -> dict[str, list[str]]:
        return self._feed.problems()

    def fully_read(self) -> dict[str, int]:
        return {path: size for follower in self._followers for path, size in follower.fully_read().items()}

    def stop(self) -> None:
        for watcher in self._watchers:
            watcher.stop()
        self._ahead.stop(timeout=0.5)

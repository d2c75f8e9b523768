"""The tail package on its own, under a clock that the test moves."""

import json

from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parser_for
from proxywatch.tail.bookmarks import Bookmarks
from proxywatch.tail.feed import Feed
from proxywatch.tail.follower import Follower
from proxywatch.tail.history import History


class Tailer:
    def __init__(self, *patterns, chunk_bytes=1 << 20, patience=None, first_start=False):
        self.patterns = patterns
        self.now = 0.0
        self.hosts, self.history_hosts, self.losses = [], [], []
        self.rejected = 0
        self._options = chunk_bytes, patience
        self._stored = {}
        self._history = {} if first_start else {str(pattern): {} for pattern in patterns}
        self.feed = None
        self.restart()

    def stop(self):
        if self.feed:
            self.feed.close()
        self.feed = None

    def restart(self):
        self.stop()
        bookmarks = Bookmarks(map(json.loads, self._stored.values()))
        followed = {pattern: History(**one) for pattern, one in self._history.items()}
        followers = [
            Follower(
                pattern,
                parser_for(LogOptions()),
                bookmarks,
                self._history.get(str(pattern)),
                lambda: self.now,
                followed,
            )
            for pattern in self.patterns
        ]
        chunk_bytes, patience = self._options
        self.feed = Feed(followers, bookmarks, patience, chunk_bytes)

    def step(self):
        """Takes one batch, and returns whether another is ready."""
        for source in self.feed.sources:
            source.scan_soon()
        batch = self.feed.next_batch()
        for bookmark in batch.bookmarks:
            self._stored.pop(bookmark.id, None)
            self._stored[bookmark.id] = json.dumps(vars(bookmark))
        self._history |= batch.history
        self.hosts += batch.requests.filter(history=False)["host"].to_list()
        self.history_hosts += batch.requests.filter("history")["host"].to_list()
        self.losses += [loss.reason for loss in batch.losses]
        self.rejected += sum(stats.lines_rejected for stats in batch.chunks_read)
        return batch.more or not batch.is_empty

    def read(self, wait=0):
        """Reads all there is, for `wait` seconds, and returns the hosts that are new."""
        known = len(self.hosts)
        for second in range(wait + 1):
            self.now += bool(second)
            while self.step():
                pass
        return self.hosts[known:]

    def problems(self):
        return [problem for problems in self.feed.problems().values() for problem in problems]

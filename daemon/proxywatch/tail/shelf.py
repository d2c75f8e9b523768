"""The bookmarks of all logs, shared by the sources. Whoever has borrowed one is the only reader of that log."""

import threading
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from proxywatch.tail.bookmark import Bookmark


class Shelf:
    def __init__(self, stored: Iterable[dict[str, Any]]) -> None:
        """Takes the fields of each bookmark, as they come back from JSON."""
        bookmarks = (replace(Bookmark(**fields), marks=tuple(map(tuple, fields["marks"]))) for fields in stored)
        self._lock = threading.Lock()
        self._by_id = {bookmark.id: bookmark for bookmark in bookmarks}
        self._by_opening: dict[str, list[str]] = defaultdict(list)
        self._borrowed: set[str] = set()
        self.restored = list(self._by_id.values())
        for bookmark in self.restored:
            self._by_opening[bookmark.opening].append(bookmark.id)

    def opening_with(self, opening: str) -> list[Bookmark]:
        with self._lock:
            return [self._by_id[log] for log in self._by_opening[opening]]

    def add(self, bookmark: Bookmark) -> None:
        """Shelves a new log. Two sources that find it at once give it the same id, and the first one counts."""
        with self._lock:
            if bookmark.id not in self._by_id:
                self._by_id[bookmark.id] = bookmark
                self._by_opening[bookmark.opening].append(bookmark.id)

    def borrow(self, log: str) -> Bookmark | None:
        with self._lock:
            if log in self._borrowed:
                return None
            self._borrowed.add(log)
            return self._by_id[log]

    def put_back(self, bookmark: Bookmark) -> None:
        with self._lock:
            self._by_id[bookmark.id] = bookmark
            self._borrowed.discard(bookmark.id)

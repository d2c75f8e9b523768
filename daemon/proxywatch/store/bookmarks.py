"""How far each log has been read."""

import json
from collections.abc import Iterable
from typing import Any

from proxywatch.store.state import State


def read_bookmarks(state: State) -> list[dict[str, Any]]:
    """Returns the fields of each bookmark, the one that moved last coming last."""
    with state.explained():
        return [json.loads(text) for (text,) in state.sql.execute("SELECT bookmark FROM bookmarks ORDER BY rowid")]


def save_bookmarks(state: State, bookmarks: Iterable[dict[str, Any]]) -> None:
    state.sql.executemany("REPLACE INTO bookmarks VALUES (?, ?)", [(one["id"], json.dumps(one)) for one in bookmarks])

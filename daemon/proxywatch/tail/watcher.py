"""Prompts a scan when a file comes or goes. Polling does the reading: shares give no events, and queues overflow."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from watchdog.events import FileCreatedEvent, FileDeletedEvent, FileMovedEvent, FileSystemEvent, FileSystemEventHandler
from watchdog.observers import Observer

# Writes are left to the poll of open files, which costs the same at any rate of lines. An event costs 100 µs.
_EVENTS: list[type[FileSystemEvent]] = [FileCreatedEvent, FileDeletedEvent, FileMovedEvent]


class FolderWatcher(FileSystemEventHandler):
    def __init__(self, folder: Path, on_change: Callable[[], None]) -> None:
        self._folder = folder
        self._on_change = on_change
        self._observer = Observer()

    def start(self) -> None:
        """A folder that can't be watched, or isn't there yet, is only polled."""
        with suppress(OSError):
            self._observer.schedule(self, str(self._folder), event_filter=_EVENTS)
            self._observer.start()

    def on_any_event(self, event: FileSystemEvent) -> None:
        self._on_change()

    def stop(self) -> None:
        if self._observer.is_alive():
            self._observer.stop()

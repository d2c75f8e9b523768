"""Finished files, read on from their bookmarks. Unlike a follower, this stops at the first file it can't read."""

from pathlib import Path

from proxywatch.logs.options import LogOptions
from proxywatch.logs.tally import Tally
from proxywatch.tail.chunk import ReplacedError
from proxywatch.tail.file import LogFile
from proxywatch.tail.finished import naming_errors, require_complete
from proxywatch.tail.follower import MAX_OPEN_FILES
from proxywatch.tail.look import Look, Loss
from proxywatch.tail.reader import Reader
from proxywatch.tail.shelf import Shelf


class Backlog:
    def __init__(self, logs: dict[Path, LogOptions], shelf: Shelf) -> None:
        self.name = "replay"
        self.stopping = False
        readers = {options: Reader(shelf, options, finished=True) for options in logs.values()}
        self._readers: dict[LogFile, Reader] = {}
        for path, options in logs.items():
            with naming_errors(path):
                file = LogFile(str(path.absolute()), status := path.stat(), 0.0, unread=status.st_size)
                file.open()
                file.close()
            self._readers[file] = readers[options]
        self._files = list(self._readers)
        self._open: list[LogFile] = []
        self.tallies: dict[str, Tally] = {}  # of the files that were read from their start

    def look(self, wanted: int) -> Look:
        look = Look()
        for file in self._files:
            if file.pending and not self.stopping:
                with naming_errors(file.path):
                    self._read(file, wanted, look)
        for chunk in look.chunks:
            if chunk.offset == 0:
                self.tallies[chunk.after.path] = Tally()
            if tally := self.tallies.get(chunk.after.path):
                tally.add(chunk.parsed)
        look.again = any(file.pending for file in self._files)
        return look

    def _read(self, file: LogFile, wanted: int, look: Look) -> None:
        reader = self._readers[file]
        try:
            if file.log or reader.identify(file, self._files, 0.0, look):
                reader.read(file, wanted, 0.0, look)
        except ReplacedError:
            file.start_over()  # it only began like another file
        if not file.pending:
            if file.content and not file.is_copy:
                require_complete(file.content)
            if file.half_line:
                look.losses.append(Loss("unfinished_line", file.path, file.half_line))
            file.close()
        elif file.content and file not in self._open:
            self._open.append(file)
            if len(self._open) > MAX_OPEN_FILES:
                self._open.pop(0).close()

    def lag(self) -> int:
        return sum(file.unread for file in self._files)

    def close(self) -> None:
        for file in self._files:
            file.close()

"""Which bytes a source already held when it was first seen. They are learnt from, and not alerted on."""

import os
import time
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePath
from typing import Any

from proxywatch.tail.file import inode_of

_COARSEST_FILE_TIME = 2.0

StoredHistory = dict[str, Any]


@dataclass
class History:
    """It is stored by the names of its fields. One with none of them is of a source that has always been followed."""

    since: float = 0.0  # when the source was first looked for, by the wall clock
    root: list[int] | None = None  # the device and inode of its folder, once that could be listed
    folders: list[str] = field(default_factory=list)  # in which its files have been seen
    files: dict[str, list[int]] = field(default_factory=dict)  # the inode and size of each that is yet to be identified

    @classmethod
    def starting_now(cls) -> "History":
        return cls(since=time.time())

    def stored(self) -> StoredHistory:
        return asdict(self)

    def look(self, root: Path | None, new: dict[str, os.stat_result], others: Mapping[str, "History"]) -> bool:
        """Takes the files that a scan found for the first time, and the sources that were followed before this one.

        The files in a folder that had none are history if that folder has only now come into view, as a mount does,
        or if any of them is older than the source. Otherwise they were written while we watched. Returns whether
        anything changed.
        """
        if not self.since:
            return False
        before, by_folder = self.root, defaultdict[str, list[str]](list)
        if root and not self.folders:
            with suppress(OSError):
                self.root = list(inode_of(root.stat()))
        for path in new:
            by_folder[path.rpartition("/")[0]].append(path)
        folders = sorted(by_folder.keys() - self.folders)
        for paths in (by_folder[folder] for folder in folders):
            if self.root != before or any(new[path].st_mtime < self.since - _COARSEST_FILE_TIME for path in paths):
                unseen = (path for path in paths if not any(one.covers(glob, path) for glob, one in others.items()))
                self.files |= {path: [new[path].st_ino, new[path].st_size] for path in unseen}
        self.folders += folders
        return bool(folders) or self.root != before

    def covers(self, pattern: str, path: str) -> bool:
        """Whether the source with this pattern would alert on all of that file."""
        was_in_view = not self.since or path.rpartition("/")[0] in self.folders
        return was_in_view and path not in self.files and PurePath(path).match(pattern)

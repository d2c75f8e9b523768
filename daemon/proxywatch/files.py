"""Creates files and folders that hold personal data: for their owner and group only."""

import os
from contextlib import suppress
from pathlib import Path


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        folder.mkdir(0o750, parents=True, exist_ok=True)


def create_private(path: Path, flags: int = os.O_RDWR) -> int:
    """Opens a file, creating it if need be. One that root creates goes to the folder's owner, who is the daemon."""
    is_new = not path.exists()
    descriptor = os.open(path, flags | os.O_CREAT, 0o640)
    if is_new and os.geteuid() == 0:
        with suppress(OSError):  # some file systems have no owners
            folder = path.parent.stat()
            os.fchown(descriptor, folder.st_uid, folder.st_gid)
    return descriptor

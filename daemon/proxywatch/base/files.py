"""Creates files and folders. Most hold personal data, and are for their owner and group only."""

import os
from contextlib import suppress
from pathlib import Path

from proxywatch.base.errors import InputError


def make_folder(folder: Path, mode: int = 0o750) -> None:
    if not folder.is_dir():
        missing = [parent for parent in reversed(folder.parents) if not parent.exists()]
        folder.mkdir(mode, parents=True, exist_ok=True)
        for made in (*missing, folder):
            _hand_over(made)


def create_private(path: Path, flags: int = os.O_RDWR) -> int:
    """Opens a file, creating it if need be."""
    is_new = not path.exists()
    descriptor = os.open(path, flags | os.O_CREAT, 0o640)
    if is_new:
        _hand_over(path)
    return descriptor


def _hand_over(path: Path) -> None:
    """What root creates goes to the owner of the folder around it, who is the daemon. A link's target never does."""
    if os.geteuid() == 0:
        with suppress(OSError):  # some file systems have no owners
            folder = path.parent.stat()
            os.lchown(path, folder.st_uid, folder.st_gid)


def write_atomically(path: Path, content: bytes, what: str, public: bool = False) -> None:
    """Whoever reads the file meanwhile finds the old one or the new one, whole. `what` names it in an error."""
    real = Path(os.path.realpath(path))  # a link stays a link
    draft = real.parent / f".{real.name}.{os.getpid()}.tmp"
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content)  # a device or a pipe must not be replaced
            return
        make_folder(real.parent, 0o755 if public else 0o750)
        with os.fdopen(create_private(draft, os.O_WRONLY | os.O_TRUNC), "wb") as file:
            if public:
                os.fchmod(file.fileno(), 0o644)  # whatever the umask
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(real)
    except OSError as error:
        raise InputError(f"cannot write the {what} {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()

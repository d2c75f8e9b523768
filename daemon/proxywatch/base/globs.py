"""Finds the files that a glob matches, and says why when there are none."""

import glob
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

_WILDCARDS = frozenset("*?[")


@dataclass(frozen=True)
class Found:
    stats: dict[str, os.stat_result]
    errors: list[str]  # what could not be looked at
    pattern: Path
    forbidden: bool = False  # the folder is there, but what it holds can't be seen

    @property
    def paths(self) -> list[Path]:
        return sorted(map(Path, self.stats))

    @property
    def problems(self) -> list[str]:
        if self.stats or self.errors:
            return self.errors
        hint = f"; it is a folder, so try {self.pattern / '*'}" if self.pattern.is_dir() else ""
        return [f"no file matches {self.pattern}{hint}"]


def is_glob(path: Path) -> bool:
    """A name such as `lists [old]` is taken as it stands if there is such a file or folder."""
    return not _WILDCARDS.isdisjoint(str(path)) and not os.path.exists(path)  # noqa: PTH110 (Path.exists can raise)


def fixed_folder(pattern: Path) -> Path:
    """Returns the deepest folder of the pattern that has no wildcard in it."""
    return next(folder for folder in pattern.parents if not is_glob(folder))


def find_files(pattern: Path) -> Found:
    folder = fixed_folder(pattern)
    try:
        # glob hides errors, and an admin needs to tell an empty folder from a forbidden one.
        os.scandir(folder).close()
    except FileNotFoundError:
        return Found({}, [f"the folder {folder} does not exist"], pattern)
    except OSError as error:
        return Found({}, [f"cannot list the folder {folder}: {error.strerror}"], pattern, forbidden=True)

    stats, errors = {}, []
    wanted = str(Path(glob.escape(str(folder)), pattern.relative_to(folder)))
    # Path objects would triple the cost of a scan.
    for name in glob.iglob(wanted, recursive=True) if is_glob(pattern) else [str(pattern)]:  # noqa: PTH207
        try:
            status = os.stat(name)  # noqa: PTH116
        except FileNotFoundError:
            continue
        except OSError as error:
            errors.append(f"cannot read {name}: {error.strerror}")
            continue
        if stat.S_ISREG(status.st_mode):
            stats[name] = status
    return Found(stats, errors, pattern, forbidden=not stats and not os.access(folder, os.X_OK))


def digest_of(patterns: Iterable[Path]) -> str:
    """Changes when the content of any matching file does."""
    digest = blake2b(digest_size=12)
    for pattern in patterns:
        for path in find_files(Path(pattern)).paths:
            with suppress(OSError):  # whoever loads the file says why
                digest.update(path.read_bytes())
    return digest.hexdigest()

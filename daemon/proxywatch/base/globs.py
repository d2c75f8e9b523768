"""Finds the files that a glob matches, and says why when there are none."""

import glob
import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

_WILDCARDS = frozenset("*?[")


@dataclass(frozen=True)
class Found:
    stats: dict[str, os.stat_result]
    errors: list[str]  # what could not be looked at
    pattern: Path
    forbidden: bool = False  # the folder is there, but what it holds can't be seen
    folders: list[Path] = field(default_factory=list)  # that match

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

    stats, errors, folders = {}, [], []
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
        elif stat.S_ISDIR(status.st_mode):
            folders.append(Path(name))
    return Found(stats, errors, pattern, not stats and not os.access(folder, os.X_OK), sorted(folders))


def files_under(folder: Path) -> Found:
    """Follows links, but none that leads back up, and leaves out hidden folders."""
    stats, errors = dict[str, os.stat_result](), []

    def note(error: OSError) -> None:
        errors.append(f"cannot list the folder {error.filename}: {error.strerror}")

    for parent, folders, _ in os.walk(folder, onerror=note, followlinks=True):
        above = {os.path.realpath(one) for one in (Path(parent), *Path(parent).parents)}
        folders[:] = [name for name in folders if name[0] != "." and os.path.realpath(Path(parent, name)) not in above]
        found = find_files(Path(parent, "*"))
        stats |= found.stats
        errors += found.errors
    return Found(stats, errors, folder)


def files_within(pattern: Path) -> dict[str, os.stat_result]:
    """The files that match, and those in the folders that match."""
    found = find_files(pattern)
    return found.stats | {
        name: status for folder in found.folders for name, status in files_under(folder).stats.items()
    }


def digest_of(patterns: Iterable[Path]) -> str:
    """Changes when the content of any matching file does."""
    digest = blake2b(digest_size=12)
    for pattern in patterns:
        for name in sorted(files_within(Path(pattern))):
            with suppress(OSError):  # whoever loads the file says why
                digest.update(Path(name).read_bytes())
    return digest.hexdigest()

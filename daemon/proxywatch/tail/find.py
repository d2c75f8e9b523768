"""Finds the files that a glob matches, and says why when there are none."""

import glob
import os
import stat
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path


@dataclass(frozen=True)
class Found:
    stats: dict[str, os.stat_result]
    problems: list[str]
    forbidden: bool = False  # the folder is there, but what it holds can't be seen

    @property
    def paths(self) -> list[Path]:
        return [Path(name) for name in sorted(self.stats)]


def fixed_folder(pattern: Path) -> Path:
    """Returns the deepest folder of the pattern that has no wildcard in it."""
    return Path(*takewhile(lambda part: not set(part) & set("*?["), pattern.parent.parts))


def find_files(pattern: Path) -> Found:
    folder = fixed_folder(pattern)
    try:
        # glob hides errors, and an admin needs to tell an empty folder from a forbidden one.
        os.scandir(folder).close()
    except FileNotFoundError:
        return Found({}, [f"the folder {folder} does not exist"])
    except OSError as error:
        return Found({}, [f"cannot list the folder {folder}: {error.strerror}"], forbidden=True)

    stats, problems = {}, []
    for name in glob.iglob(str(pattern), recursive=True):  # noqa: PTH207 (Path objects triple the cost of a scan)
        try:
            status = os.stat(name)  # noqa: PTH116
        except FileNotFoundError:
            continue
        except OSError as error:
            problems.append(f"cannot read {name}: {error.strerror}")
            continue
        if stat.S_ISREG(status.st_mode):
            stats[name] = status
    if not stats and not problems:
        hint = f"; it is a folder, so try {pattern / '*'}" if pattern.is_dir() else ""
        problems.append(f"no file matches {pattern}{hint}")
    return Found(stats, problems, forbidden=not stats and not os.access(folder, os.X_OK))

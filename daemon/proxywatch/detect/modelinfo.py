"""What a model file says of itself. Reading it needs neither NumPy nor polars."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from proxywatch.errors import InputError

FORMAT = 1
HEADER = "proxywatch.json"
STARTER = Path(__file__).with_name("starter") / "model.npz"

# What zipfile, json and NumPy raise for bytes or values that are not what they should be.
_DAMAGE = (BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError, RuntimeError)


@dataclass(frozen=True)
class ModelInfo:
    trained_at: datetime | None
    untrained: list[str]

    @property
    def starter(self) -> bool:
        return self.trained_at is None


def serving_path(path: Path) -> Path:
    """Returns the path, or the starter model's if nothing is there yet."""
    try:
        path.stat()
    except FileNotFoundError:
        return STARTER
    except OSError as error:
        raise _unreadable(path, error) from None
    return path


def read_info(path: Path) -> ModelInfo:
    with open_model(serving_path(path)) as (archive, header):
        if member := archive.testzip():
            raise BadZipFile(member)
        return info_in(header)


def info_in(header: dict[str, Any]) -> ModelInfo:
    trained_at = header["trained_at"]
    return ModelInfo(None if trained_at is None else datetime.fromisoformat(trained_at), list(header["untrained"]))


@contextmanager
def open_model(path: Path) -> Iterator[tuple[ZipFile, dict[str, Any]]]:
    """Gives the archive and its header. Damage found while they are in use is an InputError too."""
    try:
        with ZipFile(path) as archive:
            header = json.loads(archive.read(HEADER))
            if header["format"] != FORMAT:
                remedy = "upgrade proxywatch, or" if header["format"] > FORMAT else "delete it and"
                raise InputError(
                    f"the model {path} has format {header['format']}, and this proxywatch reads format {FORMAT}; "
                    f"{remedy} run `proxywatch train` again"
                )
            yield archive, header
    except OSError as error:
        raise _unreadable(path, error) from None
    except _DAMAGE:
        raise InputError(
            f"the model {path} is damaged or is not a proxywatch model; "
            "run `proxywatch train` again, or delete it to use the starter model"
        ) from None


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot read the model {path}: {error.strerror or error}")

"""The model file, an .npz: arrays are its members, and all else is in a JSON header. Nothing is pickled."""

import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, get_args, get_type_hints
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import numpy as np

from proxywatch.base.errors import InputError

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


def pack(header: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:

        def store(name: str, content: bytes) -> None:
            # A ZipInfo has a fixed date, so that the same model is the same bytes.
            archive.writestr(ZipInfo(name), content, ZIP_DEFLATED, compresslevel=3)

        def flatten(value: Any, name: str) -> Any:
            if is_dataclass(value):
                return {
                    field.name: flatten(getattr(value, field.name), f"{name}.{field.name}") for field in fields(value)
                }
            if isinstance(value, np.ndarray):
                np.save(array := io.BytesIO(), value, allow_pickle=False)
                store(f"{name}.npy", array.getvalue())
                return {"array": f"{name}.npy"}
            return value

        flat = {"format": FORMAT} | {name: flatten(value, name) for name, value in header.items()}
        store(HEADER, json.dumps(flat, indent=1).encode())
    return buffer.getvalue()


def unpack(kind: Any, flat: Any, archive: ZipFile) -> Any:
    """Rebuilds a value of the type `kind` from its entry in the header."""
    if not isinstance(flat, dict):
        return flat
    if "array" in flat:
        array = np.load(io.BytesIO(archive.read(flat["array"])), allow_pickle=False)
        if array.dtype.kind == "f" and not np.isfinite(array).all():
            raise ValueError(flat["array"])
        return array
    # The type may be optional.
    holder = (get_args(kind) or [kind])[0]
    hints = get_type_hints(holder)
    return holder(**{name: unpack(hints[name], value, archive) for name, value in flat.items()})

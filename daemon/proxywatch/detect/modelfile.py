"""Keeps nested dataclasses in an .npz file: arrays as members, and all else in a JSON header. Nothing is pickled."""

import io
import json
from dataclasses import fields, is_dataclass
from typing import Any, get_args, get_type_hints
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from proxywatch.detect.modelinfo import FORMAT, HEADER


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

"""Reads the config file. Every error names the file, the line, the key and what was expected."""

import difflib
import os
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from proxywatch.config.schema import Config
from proxywatch.errors import InputError

SYSTEM_CONFIG = Path("/etc/proxywatch/proxywatch.yaml")

KeyPath = tuple[str | int, ...]

_EXPECTED = {
    "model_type": "expected keys and values",
    "list_type": "expected a list",
    "too_short": "expected at least one entry",
    "float_parsing": "expected a number",
    "path_type": "expected a path",
}


def find_config(given: Path | None) -> Path | None:
    """Returns the config that was named, or else the system's if there is one."""
    if named := given or os.environ.get("PROXYWATCH_CONFIG"):
        return Path(named)
    return SYSTEM_CONFIG if SYSTEM_CONFIG.exists() else None


def load_config(path: Path) -> Config:
    lines: dict[KeyPath, int] = {}
    try:
        root = yaml.compose(path.read_bytes(), yaml.SafeLoader)
        values = _values(root, (), lines) if root else {}
        return Config.model_validate(values, context={"folder": path.absolute().parent})
    except OSError as error:
        raise InputError(f"cannot read the config {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not valid YAML: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not UTF-8 text (at byte {error.position}); save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{path}: not a usable config: a value contains itself or is nested too deeply") from None
    except ValidationError as error:
        raise InputError("\n".join(_describe(path, problem, lines) for problem in error.errors())) from None


def _values(node: yaml.Node, where: KeyPath, lines: dict[KeyPath, int]) -> Any:
    """Leaves scalars as text for the schema to read: YAML's own rules make 900 of `15:00` and false of `no`."""
    lines.setdefault(where, node.start_mark.line + 1)
    if isinstance(node, yaml.SequenceNode):
        return [_values(item, (*where, index), lines) for index, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        mapping = {}
        for key, value in node.value:
            name = str(key.value)
            if (*where, name) in lines:
                raise yaml.MarkedYAMLError(problem=f"the key {name} is given twice", problem_mark=key.start_mark)
            lines[*where, name] = key.start_mark.line + 1
            mapping[name] = _values(value, (*where, name), lines)
        # A key with nothing after it, as when its entries are commented out, keeps its default.
        return {name: value for name, value in mapping.items() if value is not None}
    return None if node.tag.endswith(":null") else node.value


def _describe(path: Path, problem: ErrorDetails, lines: dict[KeyPath, int]) -> str:
    where = problem["loc"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in where).lstrip(".")
    place = f"{path}, line {lines[where]}" if where in lines else str(path)
    if problem["type"] == "extra_forbidden":
        known = _keys_under(where[:-1])
        close = difflib.get_close_matches(str(where[-1]), known, n=1)
        hint = f"did you mean {close[0]}?" if close else f"expected one of {', '.join(known)}"
        return f"{place}: unknown key {key}; {hint}"
    if problem["type"] == "missing":
        return f"{place}: {key} is required"
    message = problem["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    found = f", found {problem['input']!r}" if isinstance(problem["input"], str) else ""
    return f"{place}: {key or 'the config'}: {_EXPECTED.get(problem['type'], message)}{found}"


def _keys_under(where: KeyPath) -> list[str]:
    section: Any = Config
    for part in where:
        section = get_args(section)[0] if isinstance(part, int) else section.model_fields[part].annotation
    return list(section.model_fields) if issubclass(section, BaseModel) else []

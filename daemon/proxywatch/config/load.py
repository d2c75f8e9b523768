"""Reads the config file. Every error names the file, the line, the key and what was expected."""

import difflib
import os
import re
from pathlib import Path
from typing import Any, get_args, get_origin

import yaml
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from proxywatch.base.errors import InputError
from proxywatch.base.words import in_bytes
from proxywatch.config.schema import Config

SYSTEM_CONFIG = Path("/etc/proxywatch/proxywatch.yaml")

# Each alias is written out in full, so a few nested ones can stand for millions of values.
_MOST_VALUES = 50_000
_MOST_CHARACTERS = 2_000_000
_DEEPEST = 20
_MOST_ERRORS_SHOWN = 20

KeyPath = tuple[str | int, ...]

_EXPECTED = {
    "list_type": "expected a list, with - before each entry",
    "tuple_type": "expected a list, with - before each entry",
    "dict_type": "expected names, each with a colon and its value",
    "string_type": "expected one value",
    "bool_parsing": "expected true or false",
    "bool_type": "expected true or false",
    "float_type": "expected a number",
    "too_short": "expected at least one entry",
    "float_parsing": "expected a number",
    "path_type": "expected a path",
}

# By what PyYAML's own message holds, which quotes the line.
_YAML_HINTS = {
    r"'\t'": "indent with spaces, not tabs",
    "\xa0": "type the no-break spaces on this line again as ordinary ones",
    "scanning an alias": "put a glob that starts with * in quotes",
    "double-quoted": "put a value that holds \\ in single quotes",
    "'%'": "put a value that starts with % in single quotes",
}


def find_config(given: Path | None) -> Path | None:
    """Returns the config that was named, or else the system's if there is one."""
    if named := given or os.environ.get("PROXYWATCH_CONFIG"):
        return Path(named)
    return SYSTEM_CONFIG if SYSTEM_CONFIG.exists() else None


def load_config(path: Path) -> Config:
    lines: dict[KeyPath, int] = {}
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_CHARACTERS + 1)
        _check_size(path, content)
        root = yaml.compose(content, yaml.SafeLoader)
        values = _values(root, (), lines) if root else {}
        return Config.model_validate(values, context={"folder": path.absolute().parent})
    except OSError as error:
        raise InputError(f"cannot read the config {path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        raise InputError(_describe_syntax(path, error)) from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"{path} is not plain text (at position {error.position}); save it as UTF-8") from None
    except ValidationError as error:
        problems = error.errors()
        shown = [_describe(path, problem, lines) for problem in problems[:_MOST_ERRORS_SHOWN]]
        more = len(problems) - len(shown)
        raise InputError("\n".join([*shown, *[f"and {more:,} more"] * bool(more)])) from None


def _check_size(path: Path, content: bytes) -> None:
    """Counts what the file would come to with its aliases written out, without writing them out."""
    if len(content) > _MOST_CHARACTERS:
        raise InputError(f"{path}: not a usable config: it is larger than {in_bytes(_MOST_CHARACTERS)}")
    values = characters = 0
    sizes: dict[str | None, tuple[int, int, int]] = {}  # by anchor: values, characters and depth
    unclosed: list[tuple[str | None, int, int]] = []  # anchors, each with the counts at its start
    deepest = [0]  # reached within the file, and within each of those
    for event in yaml.parse(content, yaml.SafeLoader):
        size = 0, 0, 0
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, values, characters))
            deepest.append(0)
            sizes[event.anchor] = 0, 0, _DEEPEST  # until it is closed, an alias of it has no end
            size = 1, 0, 0
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = unclosed.pop()
            sizes[anchor] = values - values_before, characters - characters_before, deepest.pop() + 1
            size = 0, 0, sizes[anchor][2]
        elif isinstance(event, yaml.ScalarEvent):
            size = sizes[event.anchor] = 1, len(event.value), 0
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, size)
        values, characters, deepest[-1] = values + size[0], characters + size[1], max(deepest[-1], size[2])
        limits = (
            (len(unclosed) + size[2] > _DEEPEST, "a value contains itself or is nested too deeply"),
            (values > _MOST_VALUES, f"with its aliases written out, it has more than {_MOST_VALUES:,} values"),
            (characters > _MOST_CHARACTERS, f"with its aliases written out, it is over {in_bytes(_MOST_CHARACTERS)}"),
        )
        if why := next((why for is_past, why in limits if is_past), None):
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise InputError(f"{path}, line {line}: not a usable config: {why}")


def _values(node: yaml.Node, where: KeyPath, lines: dict[KeyPath, int]) -> Any:
    """Leaves scalars as text for the schema to read: YAML's own rules make 900 of `15:00` and false of `no`."""
    lines.setdefault(where, node.start_mark.line + 1)
    if isinstance(node, yaml.SequenceNode):
        return [_values(item, (*where, index), lines) for index, item in enumerate(node.value)]
    if isinstance(node, yaml.MappingNode):
        mapping = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be one word", problem_mark=key.start_mark)
            name = str(key.value)
            if (*where, name) in lines:
                raise yaml.MarkedYAMLError(problem=f"the key {name} is given twice", problem_mark=key.start_mark)
            lines[*where, name] = key.start_mark.line + 1
            mapping[name] = _values(value, (*where, name), lines)
        # A key with nothing after it, as when its entries are commented out, keeps its default.
        return {name: value for name, value in mapping.items() if value is not None or name not in _keys_under(where)}
    return None if node.tag.endswith(":null") else node.value


def _describe_syntax(path: Path, error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    began = error.context_mark.line + 1 if error.context_mark else line
    context = f"{error.context} from line {began}" if began != line else error.context
    said = ", ".join(filter(None, (context, error.problem)))
    hints = (hint for sign, hint in _YAML_HINTS.items() if sign in str(error))
    return "; ".join([f"{path}, line {line}: not valid YAML: {said}", *hints])


def _describe(path: Path, problem: ErrorDetails, lines: dict[KeyPath, int]) -> str:
    where = problem["loc"]
    if where[-1:] == ("path",) and where not in lines and problem["type"] != "missing":
        where = where[:-1]  # a blocklist that is just a path
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in where).lstrip(".")
    line = lines.get(where) or (where[:-1] and lines.get(where[:-1]))
    place = f"{path}, line {line}" if line else str(path)
    if problem["type"] == "extra_forbidden":
        return f"{place}: unknown key {key}; {_key_meant(where)}"
    if problem["type"] == "missing":
        return f"{place}: {key} is required"
    message = plain_message(problem)
    if problem["type"] == "model_type":
        message = f"expected keys and values, such as `{_keys_under(where)[0]}: ...`"
    found = f", found {problem['input'][:80]!r}" if isinstance(problem["input"], str) else ""
    if problem["type"] == "literal_error":
        found += "".join(f"; {hint}" for hint in _guess(str(problem["input"]), re.findall(r"'(.+?)'", message)))
    return f"{place}: {key or 'the config'}: {_EXPECTED.get(problem['type'], message)}{found}"


def plain_message(problem: ErrorDetails) -> str:
    return problem["msg"].removeprefix("Value error, ").replace("Input should be", "expected")


def _key_meant(where: KeyPath) -> str:
    name, known = str(where[-1]), _keys_under(where[:-1])
    if name.isdigit():
        return "write a fraction with a point, not a comma"
    homes = [f"it belongs under {section}" for section in Config.model_fields if name in _keys_under((section,))]
    if name in Config.model_fields:
        homes.append("it belongs at the top level, with no indent")
    return (homes or _guess(name, known) or [f"expected one of {', '.join(known)}"])[0]


def _guess(word: str, known: list[str]) -> list[str]:
    return [f"did you mean {close}?" for close in difflib.get_close_matches(word.lower(), known, n=1)]


def _keys_under(where: KeyPath) -> list[str]:
    """Returns the keys of a section, or of each entry of a list or a mapping, the required ones first."""
    section: Any = Config
    for part in where:
        if get_origin(section) in (list, dict):
            section = get_args(section)[-1]
        elif part in getattr(section, "model_fields", {}):
            section = section.model_fields[part].annotation
        else:
            return []
    fields = getattr(get_args(section)[0] if get_origin(section) is list else section, "model_fields", {})
    return sorted(fields, key=lambda name: not fields[name].is_required())

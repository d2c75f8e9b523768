"""Keeps config/proxywatch.yaml and docs/config.md true to the schema."""

import re
from pathlib import Path
from typing import get_args

import pytest
import yaml

from proxywatch.config.load import load_config
from proxywatch.config.schema import Config

ROOT = Path(__file__).parents[2]
SHIPPED = (ROOT / "config/proxywatch.yaml").read_text()
NAMED_BY_THE_ADMIN = ("categories", "groups")
SWITCHED_OFF = re.compile(r"^( *)#(\S.*)$", re.MULTILINE)


def schema_keys(section=Config):
    for name, field in section.model_fields.items():
        inner = next(iter(get_args(field.annotation)), field.annotation)  # of a mapping, its key
        yield from (f"{name}.{key}" for key in schema_keys(inner)) if hasattr(inner, "model_fields") else [name]


def written_keys(values):
    for name, value in values.items():
        inner = value[-1] if isinstance(value, list) else value
        yield from (
            (f"{name}.{key}" for key in written_keys(inner))
            if isinstance(inner, dict) and name not in NAMED_BY_THE_ADMIN
            else [name]
        )


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "c.yaml").write_text(text)
        return load_config(tmp_path / "c.yaml")

    return load


def test_shipped_config_has_every_key_and_no_other():
    assert set(written_keys(yaml.safe_load(SWITCHED_OFF.sub(r"\1\2", SHIPPED)))) == set(schema_keys())


@pytest.mark.parametrize("line", list(SWITCHED_OFF.finditer(SHIPPED)), ids=lambda line: line[2].partition(":")[0])
def test_commented_value_is_the_default_or_a_working_example(load, line):
    as_shipped, switched_on = load(SHIPPED), load(SHIPPED.replace(line[0], line[1] + line[2]))
    if line[2].startswith("model:"):
        assert switched_on.model_path == as_shipped.model_path
    else:
        assert (switched_on.model_dump() != as_shipped.model_dump()) == line[2].endswith("# example")


def test_manual_names_every_key():
    manual = (ROOT / "docs/config.md").read_text()
    assert [key for key in schema_keys() if f"`{key.removeprefix('sources.')}`" not in manual] == []

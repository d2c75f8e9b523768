"""The keys of the config file, with their defaults."""

from collections.abc import Sequence
from datetime import timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from proxywatch.base.words import printable
from proxywatch.config.serving import Serving
from proxywatch.config.values import (
    Category,
    Clients,
    Duration,
    Endpoint,
    Kind,
    Label,
    Listen,
    Location,
    Section,
    Share,
    Site,
    as_list,
    between,
)
from proxywatch.logs.options import LogOptions


class Source(LogOptions):
    path: Location
    name: Label = ""
    network: Label | None = None  # sources that share one, or have none, are in front of the same clients

    @model_validator(mode="before")
    @classmethod
    def _named_after_its_path(cls, values: Any) -> Any:
        """As it was written, so that moving the config's folder renames nothing."""
        if isinstance(values, dict) and isinstance(path := values.get("path"), str) and path.strip():
            return {"name": printable(path)} | values
        return values


def _each_name_in_one_network(sources: list[Source]) -> list[Source]:
    if len({one.name for one in sources}) < len({(one.name, one.network) for one in sources}):
        raise ValueError("expected sources with the same name to have the same network")
    return sources


class Blocklist(Section):
    path: Location
    category: Label | None = None

    @model_validator(mode="before")
    @classmethod
    def _may_be_just_a_path(cls, values: Any) -> Any:
        return {"path": values} if isinstance(values, str) else values


class Group(Section):
    members: Annotated[Clients, Field(min_length=1)]
    may_use: Annotated[list[Category], BeforeValidator(as_list)] = []


class Thresholds(Section):
    bpn: Share = 0.999
    detectors: Share = 0.999
    proposal: Share = 0.6


class Window(Section):
    before: Annotated[Duration, between("0s", "2h")] = timedelta(minutes=5)
    after: Annotated[Duration, between("0s", "2h")] = timedelta(minutes=15)


class Metrics(Section):
    listen: Listen = Endpoint("127.0.0.1", 9477)


class Training(Section):
    automatic: bool = True
    every: Annotated[Duration, between("1d", "365d")] = timedelta(days=7)
    delay: Duration = timedelta(minutes=10)


class Export(Section):
    format: Literal["squid", "squid-dst", "tmg", "rpz", "plain"]
    path: Location


def _each_to_its_own_file(exports: list[Export]) -> list[Export]:
    if len({export.path for export in exports}) < len(set(exports)):
        raise ValueError("expected a path of its own for each format, or one would overwrite the other")
    return exports


class Config(Serving):
    sources: Annotated[list[Source], Field(min_length=1), AfterValidator(_each_name_in_one_network)]
    state_dir: Location = Field(Path("state"), validate_default=True)
    alert_log: Location = Field(Path("alerts.jsonl"), validate_default=True)
    model: Location | None = None
    blocklists: Annotated[list[Blocklist], BeforeValidator(as_list)] = []
    allowlists: Annotated[list[Location], BeforeValidator(as_list)] = []
    help_sites: Annotated[list[Site], BeforeValidator(as_list)] = []
    categories: dict[Category, Kind] = {}
    groups: dict[Label, Group] = {}
    ignore_clients: Clients = []
    thresholds: Thresholds = Thresholds()
    window: Window = Window()
    retention: Annotated[Duration, between("2d", "36500d")] = timedelta(days=90)
    training: Training = Training()
    metrics: Metrics = Metrics()
    exports: Annotated[list[Export], AfterValidator(_each_to_its_own_file)] = []

    @property
    def model_path(self) -> Path:
        return self.model or self.state_dir / "model.npz"

    def keeping(self, running: Self, keys: Sequence[str]) -> tuple[Self, list[str]]:
        """For keys that take effect only at a start. Returns this with their running values, and those that differ."""
        kept = {key: getattr(running, key) for key in keys}
        return self.model_copy(update=kept), [key for key in keys if getattr(self, key) != kept[key]]

    @property
    def networks(self) -> dict[str, str]:
        """By the source's name, where it has one."""
        return {source.name: source.network for source in self.sources if source.network}

    def source_of(self, log: Path) -> Source:
        """Returns the source that a file belongs to. An old copy goes to one in its folder, or else to the first."""
        log = log.absolute()
        fits = (
            *(one for one in self.sources if log.match(str(one.path))),
            *(one for one in self.sources if fnmatchcase(str(log), str(one.path))),
            *(one for one in self.sources if log.parent == one.path.parent),
        )
        return (*fits, *self.sources)[0]

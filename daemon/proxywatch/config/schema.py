"""The keys of the config file, with their defaults."""

import re
from contextlib import suppress
from datetime import timedelta
from fnmatch import fnmatchcase
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo, model_validator

from proxywatch.base.words import printable
from proxywatch.logs.options import LogOptions
from proxywatch.names.addresses import canonical_range

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
# Digits alone are a user: schools give out numbers as login names.
_MEANT_AS_ADDRESS = re.compile(
    r"\d+\.[\d*x]+\..*|[\d.]*\d\.[\d.*/ ,-]*|[0-9a-f.]*:.*:.*|[0-9a-f.:]+/\d*", re.IGNORECASE
)


def parse_duration(text: Any) -> timedelta:
    if not re.fullmatch(r"(\d{1,6}(\.\d+)? ?[smhdw] ?)+", str(text)):
        raise ValueError("expected a duration with its unit, such as 90s, 15m, 2h or 30d")
    parts = re.findall(r"([\d.]+) ?(\w)", text)
    return timedelta(seconds=sum(float(count) * _UNIT_SECONDS[unit] for count, unit in parts))


class Endpoint(NamedTuple):
    host: str
    port: int


def _parse_endpoint(text: Any) -> Endpoint | None:
    if str(text).lower() in ("off", "false", "no"):
        return None
    match = re.fullmatch(r"(\[.+\]|[^:]+):(\d{1,5})", str(text).replace("localhost", "127.0.0.1"))
    if match and int(match[2]) <= 65_535:
        with suppress(ValueError):  # binding to anything but an address would look it up in DNS
            return Endpoint(str(ip_address(match[1].strip("[]"))), int(match[2]))
    raise ValueError("expected an address and a port, such as 127.0.0.1:9477, or off")


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    if re.search(r"[\0-\x1f\ud800-\udfff]", str(path)):
        raise ValueError("expected a path with no control character; put one that holds \\ in single quotes")
    if re.match(r"[A-Za-z]:\\|\\\\", str(path)):
        raise ValueError("expected a path on this machine; mount the Windows share, and name a path under the mount")
    try:
        return Path((info.context or {}).get("folder", ""), path.expanduser())
    except RuntimeError:
        raise ValueError("expected a user who has a home folder after ~") from None


def _between(least: str, most: str) -> AfterValidator:
    def check(span: timedelta) -> timedelta:
        if not parse_duration(least) <= span <= parse_duration(most):
            raise ValueError(f"expected a duration from {least} to {most}")
        return span

    return AfterValidator(check)


def _share(number: float) -> float:
    if not 0 <= number <= 1:
        raise ValueError("expected a number from 0 to 1")
    return number


def _client(text: str) -> str:
    entry = text.strip()
    if not canonical_range(entry) and (not entry or _MEANT_AS_ADDRESS.fullmatch(entry)):
        raise ValueError("expected one address, range or user, such as 10.0.4.36, 10.0.4.0/24 or CAMPUS\\asha")
    return entry


def _label(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("expected a name")
    return text.strip()


def _as_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Location = Annotated[Path, AfterValidator(_beside_config)]
Clients = Annotated[list[Annotated[str, AfterValidator(_client)]], BeforeValidator(_as_list)]
Label = Annotated[str, AfterValidator(_label)]
Category = Annotated[Label, AfterValidator(str.casefold)]
# Of a category, the gravest first.
Kind = Literal["threat", "safeguarding", "policy", "adverts"]
Share = Annotated[float, AfterValidator(_share)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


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


class Group(Section):
    members: Annotated[Clients, Field(min_length=1)]
    may_use: Annotated[list[Category], BeforeValidator(_as_list)] = []


class Thresholds(Section):
    bpn: Share = 0.999
    detectors: Share = 0.999
    proposal: Share = 0.6


class Window(Section):
    before: Annotated[Duration, _between("0s", "2h")] = timedelta(minutes=5)
    after: Annotated[Duration, _between("0s", "2h")] = timedelta(minutes=15)


class Metrics(Section):
    listen: Annotated[Endpoint | None, BeforeValidator(_parse_endpoint)] = Endpoint("127.0.0.1", 9477)


class Training(Section):
    automatic: bool = True
    every: Annotated[Duration, _between("1d", "365d")] = timedelta(days=7)
    delay: Duration = timedelta(minutes=10)


class Export(Section):
    format: Literal["squid", "squid-dst", "tmg", "rpz", "plain"]
    path: Location


def _each_to_its_own_file(exports: list[Export]) -> list[Export]:
    if len({export.path for export in exports}) < len(set(exports)):
        raise ValueError("expected a path of its own for each format, or one would overwrite the other")
    return exports


class Config(Section):
    sources: Annotated[list[Source], Field(min_length=1), AfterValidator(_each_name_in_one_network)]
    state_dir: Location = Field(Path("state"), validate_default=True)
    alert_log: Location = Field(Path("alerts.jsonl"), validate_default=True)
    model: Location | None = None
    blocklists: Annotated[list[Location], BeforeValidator(_as_list)] = []
    allowlists: Annotated[list[Location], BeforeValidator(_as_list)] = []
    categories: dict[Category, Kind] = {}
    groups: dict[Label, Group] = {}
    ignore_clients: Clients = []
    thresholds: Thresholds = Thresholds()
    window: Window = Window()
    retention: Annotated[Duration, _between("2d", "36500d")] = timedelta(days=90)
    training: Training = Training()
    metrics: Metrics = Metrics()
    exports: Annotated[list[Export], AfterValidator(_each_to_its_own_file)] = []

    @property
    def model_path(self) -> Path:
        return self.model or self.state_dir / "model.npz"

    def source_of(self, log: Path) -> Source:
        """Returns the source that a file belongs to. An old copy goes to one in its folder, or else to the first."""
        log = log.absolute()
        fits = (
            *(one for one in self.sources if log.match(str(one.path))),
            *(one for one in self.sources if fnmatchcase(str(log), str(one.path))),
            *(one for one in self.sources if log.parent == one.path.parent),
        )
        return (*fits, *self.sources)[0]

    def options_for(self, log: Path) -> LogOptions:
        return self.source_of(log)

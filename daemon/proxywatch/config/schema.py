"""The keys of the config file, with their defaults."""

import re
from datetime import timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationInfo

from proxywatch.logs.options import LogOptions

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def parse_duration(text: Any) -> timedelta:
    if not re.fullmatch(r"(\d{1,6}(\.\d+)? ?[smhdw] ?)+", str(text)):
        raise ValueError("expected a duration with its unit, such as 90s, 15m, 2h or 30d")
    parts = re.findall(r"([\d.]+) ?(\w)", text)
    return timedelta(seconds=sum(float(count) * _UNIT_SECONDS[unit] for count, unit in parts))


class Endpoint(NamedTuple):
    host: str
    port: int


def _parse_endpoint(text: Any) -> Endpoint | None:
    if text in (None, "off", "false", "no"):
        return None
    match = re.fullmatch(r"(\[[0-9a-fA-F:.]+\]|[\d.]+|localhost):(\d{1,5})", str(text))
    if not match or int(match[2]) > 65_535:
        raise ValueError("expected an address and a port, such as 127.0.0.1:9477, or off")
    return Endpoint(match[1].strip("[]").replace("localhost", "127.0.0.1"), int(match[2]))


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    if any(character < " " for character in str(path)):
        raise ValueError("expected a path with no control character; put one that holds \\ in single quotes")
    return Path((info.context or {}).get("folder", ""), path.expanduser())


def _at_most_two_hours(span: timedelta) -> timedelta:
    if span > timedelta(hours=2):
        raise ValueError("expected at most 2h")
    return span


def _at_least_two_days(span: timedelta) -> timedelta:
    if span < timedelta(days=2):
        raise ValueError("expected at least 2d")
    return span


def _as_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Location = Annotated[Path, AfterValidator(_beside_config)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Source(LogOptions):
    path: Location


class Thresholds(Section):
    bpn: Share = 0.999
    detectors: Share = 0.999
    proposal: Share = 0.6


class Window(Section):
    before: Annotated[Duration, AfterValidator(_at_most_two_hours)] = timedelta(minutes=5)
    after: Annotated[Duration, AfterValidator(_at_most_two_hours)] = timedelta(minutes=15)


class Metrics(Section):
    listen: Annotated[Endpoint | None, BeforeValidator(_parse_endpoint)] = Endpoint("127.0.0.1", 9477)


class Config(Section):
    sources: Annotated[list[Source], Field(min_length=1)]
    state_dir: Location = Field(Path("state"), validate_default=True)
    alert_log: Location = Field(Path("alerts.jsonl"), validate_default=True)
    model: Location | None = None
    blocklists: Annotated[list[Location], BeforeValidator(_as_list)] = []
    allowlists: Annotated[list[Location], BeforeValidator(_as_list)] = []
    ignore_clients: Annotated[list[str], BeforeValidator(_as_list)] = []
    thresholds: Thresholds = Thresholds()
    window: Window = Window()
    retention: Annotated[Duration, AfterValidator(_at_least_two_days)] = timedelta(days=90)
    metrics: Metrics = Metrics()

    @property
    def model_path(self) -> Path:
        return self.model or self.state_dir / "model.npz"

    def options_for(self, log: Path) -> LogOptions:
        """Returns the options of the source that a file belongs to, or else of the first: it may be an old copy."""
        name = str(log.absolute())
        return next((source for source in self.sources if fnmatchcase(name, str(source.path))), self.sources[0])

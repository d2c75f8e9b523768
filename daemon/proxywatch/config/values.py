"""The kinds of value in the config file, and what is said of a wrong one."""

import re
from contextlib import suppress
from datetime import timedelta
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo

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


def between(least: str, most: str) -> AfterValidator:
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


def _site(text: str) -> str:
    from proxywatch.names.hosts import canonical_host  # it loads polars, which most commands do without

    name = text.strip().lower().removeprefix("https://").removeprefix("http://").removeprefix("*").strip("./")
    if not (host := canonical_host(name)):
        raise ValueError("expected the name of a site or a host, such as counsellor.school.example")
    return host


def _label(text: str) -> str:
    if not text.strip() or not text.isprintable():
        raise ValueError("expected a name")
    return text.strip()


def as_list(value: Any) -> Any:
    return [] if value is None else [value] if isinstance(value, str) else value


Duration = Annotated[timedelta, BeforeValidator(parse_duration)]
Location = Annotated[Path, AfterValidator(_beside_config)]
Clients = Annotated[list[Annotated[str, AfterValidator(_client)]], BeforeValidator(as_list)]
Label = Annotated[str, AfterValidator(_label)]
Site = Annotated[str, AfterValidator(_site)]
Category = Annotated[Label, AfterValidator(str.casefold)]
# Of a category, the gravest first.
Kind = Literal["threat", "safeguarding", "policy", "adverts"]
Listen = Annotated[Endpoint | None, BeforeValidator(_parse_endpoint)]
Share = Annotated[float, AfterValidator(_share)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

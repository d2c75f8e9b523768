"""The keys of the config file for what people read: the console, notifications and the time zone."""

import re
from datetime import time
from hashlib import blake2b
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from proxywatch.config.values import Endpoint, Label, Listen, Section, as_list
from proxywatch.logs.options import LogOptions


def _time_of_day(text: Any) -> time:
    if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", str(text))):
        raise ValueError("expected a time of day, such as 07:30")
    return time(int(match[1]), int(match[2]))


def _console_url(text: str) -> str:
    if not re.fullmatch(r"https?://([a-z0-9.-]+|\[[0-9a-f:]+\])(:\d{1,5})?/?", text.lower()):
        raise ValueError("expected the console's address with no path, such as https://proxywatch.school.example")
    return text.lower().rstrip("/")


class Target(Section):
    url: SecretStr
    name: Label | None = None
    send: Annotated[list[Literal["urgent", "digest"]], BeforeValidator(as_list), Field(min_length=1)] = [
        "urgent",
        "digest",
    ]
    digest_at: Annotated[time, BeforeValidator(_time_of_day)] = time(7)
    name_people: bool = False

    @model_validator(mode="after")
    def _has_a_scheme(self) -> Self:
        """Checked for the whole entry, since an error about one value quotes it."""
        if not self.scheme:
            raise ValueError("expected an Apprise URL under url, such as mailtos://user:password@mail.school.example")
        return self

    @property
    def scheme(self) -> str:
        match = re.match(r"([a-z0-9]{2,32})://", self.url.get_secret_value(), re.IGNORECASE)
        return match[1].lower() if match else ""

    @property
    def key(self) -> str:
        """Stands for the URL in what is stored."""
        return blake2b(self.url.get_secret_value().encode(errors="replace"), digest_size=8).hexdigest()


def _as_targets(value: Any) -> Any:
    """A URL alone is a target too, so no error has cause to quote one."""
    entries = [value] if isinstance(value, dict) else as_list(value)
    return [{"url": entry} if isinstance(entry, str) else entry for entry in entries]


def _each_named(targets: list[Target]) -> list[Target]:
    named = [
        target.model_copy(update={"name": target.name or f"{target.scheme}-{place}"})
        for place, target in enumerate(targets, 1)
    ]
    if min(len({target.name for target in named}), len({target.key for target in named})) < len(named):
        raise ValueError("expected each target to have a URL and a name of its own")
    return named


class Web(Section):
    listen: Listen = Endpoint("127.0.0.1", 9478)
    url: Annotated[str, AfterValidator(_console_url)] | None = None  # as browsers reach it through a reverse proxy


class Serving(Section):
    timezone: Annotated[str, *LogOptions.model_fields["timezone"].metadata] = "UTC"  # checked as a source's is
    notify: Annotated[list[Target], BeforeValidator(_as_targets), AfterValidator(_each_named)] = []
    web: Web = Web()

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

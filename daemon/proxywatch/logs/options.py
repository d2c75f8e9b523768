"""What the config can say about how to read a source."""

import re
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, model_validator

from proxywatch.logs.dialects.isa_fields import missing_essentials, split_names
from proxywatch.logs.dialects.logformat import compile_logformat
from proxywatch.names.addresses import canonical_range

Format = Literal["auto", "w3c", "isa-native", "squid", "common", "combined"]


def _lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _as_list(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _known_zone(name: str) -> str:
    name = "UTC" if name.upper() == "UTC" else name
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        pass
    else:
        # The system's folder also holds files that name no zone of the database.
        if not name.startswith(("localtime", "posix", "right/", "Factory")):
            return name
    raise ValueError("expected a time zone such as UTC, Europe/Berlin or Asia/Kolkata")


def _field_names(value: Any) -> Any:
    if isinstance(value, str) and "%" in value:
        raise ValueError("expected W3C field names; a Squid format goes under logformat")
    return split_names(value) if isinstance(value, str) else value


def _enough_fields(names: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(name.strip().lower() for name in names)
    if names and (missing := missing_essentials(names)):
        raise ValueError(f"expected the names from a #Fields line, with {'; '.join(missing)}")
    return names


def _usable_logformat(definition: str) -> str:
    compile_logformat(definition)
    return definition


def _address_or_range(text: str) -> str:
    if canonical := canonical_range(text):
        return canonical
    raise ValueError("expected an address or a range, such as 203.0.113.7 or 203.0.113.0/28")


def _block_page(text: str) -> str:
    if re.fullmatch(r"([\w-]+\.)*[a-z][\w-]*", text, re.ASCII | re.IGNORECASE):
        return text.lower()
    if canonical := canonical_range(text):
        return canonical
    raise ValueError("expected the address or the host name of the block page's server, not a URL")


def _result_code(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z]+(_[A-Za-z]+)+(/[0-9]{3})?", text):
        raise ValueError("expected a Squid result code, such as TCP_REDIRECT or TCP_REDIRECT/302")
    return text.upper()


_Listed = BeforeValidator(_as_list)


class LogOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: Annotated[Format, BeforeValidator(_lower_case)] = "auto"
    timezone: Annotated[str, AfterValidator(_known_zone)] = "UTC"
    fields: Annotated[tuple[str, ...], BeforeValidator(_field_names), AfterValidator(_enough_fields)] = ()
    logformat: Annotated[str, AfterValidator(_usable_logformat)] | None = None
    proxy_addresses: Annotated[tuple[Annotated[str, AfterValidator(_address_or_range)], ...], _Listed] = ()
    denied_results: Annotated[tuple[Annotated[str, AfterValidator(_result_code)], ...], _Listed] = ()
    block_pages: Annotated[tuple[Annotated[str, AfterValidator(_block_page)], ...], _Listed] = ()

    @model_validator(mode="after")
    def _settings_agree(self) -> Self:
        if self.fields and self.logformat:
            raise ValueError("expected fields (for W3C) or logformat (for Squid), not both")
        if self.fields and self.format not in ("auto", "w3c"):
            raise ValueError(f"fields describes a W3C log, but format is {self.format}")
        if self.logformat and self.format not in ("auto", "squid"):
            raise ValueError(f"logformat goes with format squid, but format is {self.format}")
        return self

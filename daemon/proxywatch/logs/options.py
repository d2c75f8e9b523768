"""What the config can say about how to read a source."""

from pydantic import BaseModel, ConfigDict


class LogOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    format: str = "auto"
    timezone: str = "UTC"

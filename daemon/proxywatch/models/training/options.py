"""What the admin can choose about training, and how training tells of its progress."""

from collections.abc import Callable
from dataclasses import dataclass

from proxywatch.models.network.dotless import Descent

# Takes the name of a stage, and gives a function to call with each share of that stage as it is done.
Progress = Callable[[str], Callable[[float], None]]


def quietly(stage: str) -> Callable[[float], None]:
    return lambda share: None


@dataclass(frozen=True)
class TrainingOptions:
    seed: int = 0
    dotless: Descent | None = None  # the published network, in place of the default one
    strict_overlap: bool = False
    progress: Progress = quietly

"""What the commands that make decisions share."""

from typing import TYPE_CHECKING, Annotated

import typer

from proxywatch.cli.terminal import warn
from proxywatch.config.schema import Config
from proxywatch.errors import InputError, ProxywatchError
from proxywatch.review.coverage import covers
from proxywatch.store.decisions import Decision
from proxywatch.times import SECOND, to_the_minute

if TYPE_CHECKING:
    from proxywatch.review.desk import Desk

WhyOption = Annotated[str | None, typer.Option("--why", "--reason", metavar="TEXT", help="Kept with the decision.")]


def open_desk(config: Config, why: str | None) -> "Desk":
    from proxywatch.review.desk import Desk

    return Desk(config, why)


def read_targets(texts: list[str]) -> list[str]:
    from proxywatch.review.names import read_target

    return [read_target(text) for text in texts]


def publish(config: Config, decisions: list[Decision]) -> None:
    """Brings the configured exports up to date, so that they are current with no daemon."""
    from proxywatch.review.exports import current_blocks, refresh_exports

    try:
        blocks = current_blocks(config)
    except InputError as error:
        errors = [str(error)] if config.exports else []
    else:
        errors = refresh_exports(config, blocks)
        for target, note in blocks.notes.items():
            if any(covers(target, one.target) or covers(one.target, target) for one in decisions):
                warn(note)
    if errors:
        raise ProxywatchError(f"the decision is recorded, but the exports are not current: {'; '.join(errors)}")


def in_a_sentence(decision: Decision) -> str:
    why = f": {decision.why}" if decision.why else ""
    return f"{decision.target} {decision.verdict}{until(decision)} by {decision.who} on {wall_clock(decision.at)}{why}"


def until(decision: Decision) -> str:
    return f" until {wall_clock(decision.until)}" if decision.until else ""


def wall_clock(seconds: float) -> str:
    return f"{to_the_minute(int(seconds * SECOND))} UTC"

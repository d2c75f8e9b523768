"""`proxywatch allow`, and what it shares with the other commands that make decisions."""

from typing import TYPE_CHECKING, Annotated

import typer

from proxywatch.base.errors import InputError, ProxywatchError
from proxywatch.base.times import SECOND, to_the_minute
from proxywatch.cli.options import ConfigOption, read_duration, required_config
from proxywatch.cli.terminal import warn
from proxywatch.config.schema import Config
from proxywatch.names.coverage import covers
from proxywatch.store.decisions import Decision

if TYPE_CHECKING:
    from proxywatch.review.decisions import Decisions

WhyOption = Annotated[str | None, typer.Option("--why", "--reason", metavar="TEXT", help="Kept with the decision.")]


def open_decisions(config: Config, why: str | None) -> "Decisions":
    from proxywatch.review.decisions import Decisions

    return Decisions(config, why)


def read_targets(texts: list[str]) -> list[str]:
    from proxywatch.lists.syntax import read_target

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


def allow(
    sites: Annotated[list[str], typer.Argument(metavar="SITE...", help="Each covers its subdomains.")],
    config: ConfigOption = None,
    span: Annotated[str | None, typer.Option("--for", metavar="DURATION", help="Such as 30d. Default: always.")] = None,
    why: WhyOption = None,
) -> None:
    settings = required_config(config)
    duration = None if span is None else read_duration("--for", span)
    decisions = open_decisions(settings, why).allow(read_targets(sites), duration)
    for decision in decisions:
        print(f"Allowed {decision.target}{until(decision)}.")
    publish(settings, decisions)

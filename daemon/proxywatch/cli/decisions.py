"""`proxywatch allow`, and what it shares with the other commands that make decisions."""

from datetime import tzinfo
from typing import TYPE_CHECKING, Annotated

import typer

from proxywatch.base.errors import ProxywatchError
from proxywatch.cli.options import ConfigOption, read_duration, required_config
from proxywatch.cli.terminal import wall_clock, warn
from proxywatch.config.schema import Config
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
    from proxywatch.review import exports

    notes, error = exports.publish(config, decisions)
    for note in notes:
        warn(note)
    if error:
        raise ProxywatchError(error)


def in_a_sentence(decision: Decision, zone: tzinfo) -> str:
    why = f": {decision.why}" if decision.why else ""
    when = wall_clock(decision.at, zone)
    return f"{decision.target} {decision.verdict}{until(decision, zone)} by {decision.who} on {when}{why}"


def until(decision: Decision, zone: tzinfo) -> str:
    return f" until {wall_clock(decision.until, zone)}" if decision.until else ""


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
        print(f"Allowed {decision.target}{until(decision, settings.zone)}.")
    publish(settings, decisions)

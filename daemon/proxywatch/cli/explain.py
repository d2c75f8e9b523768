"""`proxywatch explain`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from proxywatch.cli.alerts import print_alerts
from proxywatch.cli.deciding import in_a_sentence
from proxywatch.cli.options import ConfigOption, required_config
from proxywatch.cli.terminal import Column, Styled, Terminal
from proxywatch.store.lookups import Destination
from proxywatch.times import to_the_minute
from proxywatch.units import as_score, counted

if TYPE_CHECKING:
    from proxywatch.review.dossier import Dossier

_ROWS_SHOWN = 5
_COLUMNS = (
    Column("First seen (UTC)"),
    Column("Host", wraps=True),
    Column("Address"),
    Column("Network", numeric=True),
    Column("Detectors", numeric=True),
)


def explain(
    destination: Annotated[str, typer.Argument(metavar="DESTINATION", help="A name, an address or a URL.")],
    config: ConfigOption = None,
) -> None:
    """Tell all that is known of a destination, and why it did or did not alert."""
    from proxywatch.review.dossier import open_dossier
    from proxywatch.review.explanation import why_alerted, why_proposed
    from proxywatch.review.names import read_destination

    settings, terminal = required_config(config), Terminal()
    dossier = open_dossier(settings, read_destination(destination))
    terminal.say(Styled(dossier.name, "bold"), "" if dossier.site == dossier.name else f"  of the site {dossier.site}")
    terminal.say(why_alerted(dossier, settings.thresholds), indent=2)
    terminal.say(why_proposed(dossier, settings.thresholds), indent=2)
    terminal.heading("Now")
    terminal.facts(_facts(dossier))
    if dossier.destinations:
        terminal.heading("Scores at first sight", _part(len(dossier.destinations), "the highest"))
        highest = sorted(dossier.destinations, key=lambda one: max(one.bpn or 0, one.detectors or 0))[-_ROWS_SHOWN:]
        terminal.table(_COLUMNS, [_row(one) for one in dossier.destinations if one in highest], indent=2)
    if dossier.alerts:
        terminal.heading("Alerts", _part(len(dossier.alerts), "the last"))
        print_alerts(terminal, dossier.alerts[-_ROWS_SHOWN:])


def _facts(dossier: "Dossier") -> Iterator[tuple[str, str]]:
    for kind, listings in (("Allowlist", dossier.allowlisted), ("Blocklist", dossier.blocklisted)):
        yield from ((kind, f"{one.entry}, in {one.path}, line {one.line}") for one in listings[:_ROWS_SHOWN])
    if not (dossier.allowlisted or dossier.blocklisted):
        yield "Lists", "on none"
    yield from (("Decision", in_a_sentence(decision)) for decision in dossier.decisions)
    yield "Network", f"{'no score' if dossier.score is None else as_score(dossier.score)}: {dossier.score_reason}"
    if dossier.score is None or all(one.detectors is None for one in dossier.destinations):
        yield from (("Model", sentence) for sentence in dossier.untrained)
    # Tallies are made with an hour's hindsight.
    if (tallies := dossier.tallies) and tallies["requests"]:
        shares = (f"{tallies[key]:,} {words}" for key, words in (("refused", "refused"), ("inside", "in windows")))
        yield "Site", f"{counted(tallies['requests'], 'request')}, not counting the last hours: {', '.join(shares)}"
        if tallies["outside"]:
            yield "", f"used outside windows by at least {counted(tallies['outside'], 'client')}"
    if dossier.windows:
        yield "Evidence", f"seen in {counted(dossier.windows, 'follow-up window')}"


def _part(count: int, which: str) -> str:
    return f"  {which} {_ROWS_SHOWN} of {count:,}" if count > _ROWS_SHOWN else ""


def _row(destination: Destination) -> list[str]:
    scores = ("-" if score is None else as_score(score) for score in (destination.bpn, destination.detectors))
    address = destination.ip or ("-" if destination.allowed else "not reached")
    return [to_the_minute(destination.first_seen), destination.host or "-", address, *scores]

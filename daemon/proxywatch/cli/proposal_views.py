"""Proposals as a person reads them: many in a table, or one with its story."""

from datetime import tzinfo

from proxywatch.base.times import to_the_minute, with_zone
from proxywatch.base.words import as_confidence, as_score, counted, in_bytes, some_of
from proxywatch.cli.terminal import Cell, Column, Styled, Terminal
from proxywatch.proposals.proposal import Proposal
from proxywatch.review.proposals import Mirrors
from proxywatch.review.story import Story, Window

_COLUMNS = (
    Column("Conf.", numeric=True),
    Column("Target"),
    Column("Category"),
    Column("Clients", numeric=True),
    Column("Bytes", numeric=True),
    Column("Last seen", least_width=120),
    Column("Seen near", least_width=100),
)
_ROLE_STYLES = {"trigger": "yellow", "target": "bold red", "other": ""}
_NAMES_SHOWN = 5


def print_table(terminal: Terminal, groups: list[Mirrors], zone: tzinfo, most_mirrors: int | None = None) -> None:
    rows = []
    for lead, *mirrors in groups:
        shown = mirrors[:most_mirrors]
        rows += [_row(lead, zone, is_mirror=False), *(_row(mirror, zone, is_mirror=True) for mirror in shown)]
        if more := len(mirrors) - len(shown):
            rows.append(["", Styled(f"+ {counted(more, 'more mirror')}", "dim"), *[""] * (len(_COLUMNS) - 2)])
    terminal.table(_COLUMNS, rows)


def _row(proposal: Proposal, zone: tzinfo, is_mirror: bool) -> list[Cell]:
    return [
        _confidence(proposal),
        f"+ {proposal.target}" if is_mirror else Styled(proposal.target, "bold"),
        proposal.category or "-",
        f"{proposal.clients:,}",
        in_bytes(proposal.downloaded),
        Styled(with_zone(proposal.last_seen, zone), "dim"),
        Styled("its own alert" if proposal.trigger == proposal.site else proposal.trigger, "dim"),
    ]


def _confidence(proposal: Proposal) -> Styled:
    return Styled(as_confidence(proposal.confidence), "green" if proposal.confidence >= 0.9 else "yellow")


def print_proposal(terminal: Terminal, proposal: Proposal, status: str, zone: tzinfo) -> None:
    category = f"  {proposal.category}" if proposal.category else ""
    terminal.say(Styled(proposal.target, "bold"), "  confidence ", _confidence(proposal), category, f"  {status}")
    first, last = to_the_minute(proposal.first_seen, zone), with_zone(proposal.last_seen, zone)
    score = proposal.score
    terminal.facts(
        [
            *(("" if place else "Why", reason) for place, reason in enumerate(proposal.reasons)),
            ("Name score", None if score is None else f"{as_score(score)}, as a percentile of ordinary new sites"),
            ("Seen", last if last.startswith(first) else f"{first} to {last}"),
            ("Traffic", f"{counted(proposal.clients, 'client')}, {in_bytes(proposal.downloaded)} downloaded"),
            ("Hosts", some_of(proposal.hosts, _NAMES_SHOWN)),
            ("Addresses", some_of(proposal.addresses, _NAMES_SHOWN)),
        ]
    )


def print_story(terminal: Terminal, story: Story, zone: tzinfo) -> None:
    if len(story.downloads) > 1:
        terminal.heading("Who")
        rows = [(who, in_bytes(size)) for who, size in story.downloads[:_NAMES_SHOWN]]
        terminal.table([Column(), Column(numeric=True)], rows, indent=2)
        if more := story.downloads[_NAMES_SHOWN:]:
            terminal.say(Styled(f"  and {len(more):,} more", "dim"))
    for place, window in enumerate(story.windows, 1):
        print_window(terminal, f"Window {place} of {story.window_count:,}", window, zone)


def print_window(terminal: Terminal, title: str, window: Window, zone: tzinfo) -> None:
    terminal.heading(title, f"  {with_zone(window.start, zone)}  {window.who}")
    rows = [
        (step.offset, Styled(step.name, _ROLE_STYLES[step.role]), Styled(step.what, "dim")) for step in window.steps
    ]
    terminal.table([Column(numeric=True), Column(), Column(wraps=True)], rows, indent=2)
    if window.omitted:
        terminal.say(Styled(f"  and {counted(window.omitted, 'other site')}", "dim"))

"""`proxywatch proposals`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from proxywatch.base.errors import InputError
from proxywatch.base.words import counted, printable, some_of
from proxywatch.cli.decisions import WhyOption, in_a_sentence, open_decisions, publish, read_targets, until
from proxywatch.cli.interactive import review
from proxywatch.cli.options import ConfigOption, JsonOption, required_config
from proxywatch.cli.proposal_views import print_proposal, print_story, print_table
from proxywatch.cli.terminal import Column, Styled, Terminal, wall_clock, warn
from proxywatch.config.schema import Config
from proxywatch.names.coverage import covers
from proxywatch.review.conflicts import undoable
from proxywatch.review.proposals import (
    leads,
    most_important,
    pending_proposals,
    read_pending,
    select_proposals,
    with_mirrors,
)
from proxywatch.review.story import Subject, tell_stories
from proxywatch.store.decisions import decision_history
from proxywatch.store.proposals import read_proposals
from proxywatch.store.state import reading

_SHOWN, _MIRRORS_SHOWN = 20, 3

proposals = typer.Typer(no_args_is_help=True)

Targets = Annotated[list[str], typer.Argument(metavar="TARGET...", help="Sites, hosts or addresses.")]
MirrorsOption = Annotated[bool, typer.Option("--mirrors", help="Take the pending mirrors of each target too.")]
UnseenOption = Annotated[bool, typer.Option("--unseen", help="Take a target that is in no proposal or log.")]


@proposals.command("list")
def list_pending(
    config: ConfigOption = None,
    every: Annotated[bool, typer.Option("--all", help=f"Every one, and not the {_SHOWN} most important.")] = False,
    only_leads: Annotated[bool, typer.Option("--leads", help="Those below the threshold instead.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List the pending proposals, most certain first."""
    settings, status = required_config(config), "lead" if only_leads else "pending"
    with reading(settings.state_dir) as state:
        pending = (leads if only_leads else pending_proposals)(state, settings)
    if as_json:
        print(json.dumps([one.as_json() | {"status": status} for one in pending], indent=2))
        return
    if not pending:
        print("There are no leads." if only_leads else "No proposals are pending. `--leads` shows weaker ones.")
        return
    terminal, groups = Terminal(), most_important(pending, None if every else _SHOWN)
    print_table(terminal, groups, settings.zone, None if every else _MIRRORS_SHOWN)
    shown = sum(map(len, groups))
    count = (
        f"{shown:,} {'below the threshold' if only_leads else 'pending'}."
        if shown == len(pending)
        else f"The {shown} most important of {len(pending):,}; see --all."
    )
    mirrors = " + marks a mirror." if shown > len(groups) else ""
    terminal.say()
    terminal.say(Styled(f"{count}{mirrors} Next: proposals {'show TARGET' if only_leads else 'review'}", "dim"))


@proposals.command()
def show(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="A proposed or decided site, or a host of it.")],
    config: ConfigOption = None,
    windows: Annotated[int, typer.Option(min=0, metavar="N", help="How many windows to show.")] = 3,
) -> None:
    """Tell a proposal's story: the trigger, the window, who went there and why it is suspect."""
    from proxywatch.lists.syntax import read_destination
    from proxywatch.names.world import owners_of

    settings, name, terminal = required_config(config), read_destination(target), Terminal()
    history = decision_history(settings.state_dir)
    with reading(settings.state_dir) as state:
        proposals = {one.target: one for one in (read_proposals(state, 0) if state else ())}
        known = {*proposals, *(decision.target for decision in history)}
        if not (found := max((one for one in known if covers(one, name)), key=len, default=None)):
            raise InputError(f"{name} has no proposal or decision; `proxywatch explain {name}` says why")
        proposal, is_pending = proposals.get(found), proposals.get(found) in pending_proposals(state, settings)
        subject = Subject.of(proposal) if proposal else Subject(found, *owners_of([found]))
        (story,) = tell_stories(state, [subject], windows)

    decisions = [decision for decision in history if decision.target == found]
    if proposal:
        print_proposal(terminal, proposal, "pending" if is_pending else "not pending", settings.zone)
    else:
        terminal.say(Styled(found, "bold"), f"  {decisions[-1].category or ''}")
        terminal.facts([("Proposed as", decisions[-1].grounds)])
    terminal.facts(("Decision", in_a_sentence(decision, settings.zone)) for decision in decisions)
    print_story(terminal, story, settings.zone)


proposals.command()(review)


@proposals.command()
def approve(
    targets: Annotated[list[str] | None, typer.Argument(metavar="[TARGET]...", help="Sites, hosts, addresses.")] = None,
    config: ConfigOption = None,
    min_confidence: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="0..1", help="Take every proposal that is this certain.")
    ] = None,
    category: Annotated[
        str | None, typer.Option(metavar="NAME", help="Take every proposal of this category, or give it to TARGET.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask before approving a selection.")] = False,
    why: WhyOption = None,
    unseen: UnseenOption = False,
    mirrors: MirrorsOption = False,
) -> None:
    """Approve targets for blocking: those named, or a selection of the pending ones."""
    selects = min_confidence is not None or bool(category and not targets)
    if bool(targets) == selects:
        raise InputError("either name the targets, or select them with --min-confidence or --category")
    settings = required_config(config)
    chosen = read_targets(targets) if targets else _select(settings, min_confidence or 0, category, yes)
    if not chosen:
        print("No pending proposal matches.")
        return
    pending = read_pending(settings)
    chosen = with_mirrors(chosen, pending) if mirrors else chosen
    decisions = open_decisions(settings, why).approve(chosen, category if targets else None, unseen)
    print(f"Approved {', '.join(one.target for one in decisions) if targets else counted(len(decisions), 'target')}.")
    if left := with_mirrors(chosen, pending)[len(decisions) :]:
        print(f"Mirrors are still pending: {some_of(left, _MIRRORS_SHOWN)}. `--mirrors` approves them too.")
    for target in (decision.target for decision in decisions if not decision.grounds):
        warn(f"{target} was not proposed; `proxywatch explain {target}` shows how much it is used")
    if not settings.exports:
        print("Nothing is blocked until the proxy reads an export: see `proxywatch export --help`.")
    publish(settings, decisions)


def _select(config: Config, least: float, category: str | None, yes: bool) -> list[str]:
    selection = select_proposals(read_pending(config), least, category)
    if selection:
        print_table(Terminal(), most_important(selection, None), config.zone)
        if not yes:
            typer.confirm(f"\nApprove {counted(len(selection), 'target')} for blocking?", abort=True)
    return [proposal.target for proposal in selection]


@proposals.command()
def reject(targets: Targets, config: ConfigOption = None, why: WhyOption = None, unseen: UnseenOption = False) -> None:
    """Reject targets: they are not proposed again, and the models stop alerting on them."""
    settings = required_config(config)
    decisions = open_decisions(settings, why).reject(read_targets(targets), unseen)
    print(f"Rejected {', '.join(decision.target for decision in decisions)}.")
    publish(settings, decisions)


@proposals.command()
def undo(targets: Targets, config: ConfigOption = None, why: WhyOption = None) -> None:
    """Take back an approval, a rejection or an `allow`."""
    settings = required_config(config)
    undone = open_decisions(settings, why).undo(read_targets(targets))
    beneath = undoable(settings.state_dir)
    for decision in undone:
        again = f", and is {beneath[decision.target].verdict} again" if decision.target in beneath else ""
        print(printable(f"{decision.target} is no longer {decision.verdict}{again}."))
    publish(settings, undone)


@proposals.command()
def history(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """List every decision: who made it, when and why."""
    settings = required_config(config)
    decisions, zone = decision_history(settings.state_dir), settings.zone
    if as_json or not decisions:
        print(json.dumps(list(map(asdict, decisions)), indent=2) if as_json else "No decisions have been made.")
        return
    columns = [Column("When"), Column("Who"), Column("Decision"), Column("Target"), Column("Why", wraps=True)]
    rows = [
        (
            wall_clock(one.at, zone),
            one.who,
            one.verdict,
            one.target,
            "; ".join(filter(None, (one.why, until(one, zone).strip()))),
        )
        for one in decisions
    ]
    Terminal().table(columns, rows)

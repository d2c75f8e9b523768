"""`proxywatch proposals show`."""

from typing import Annotated

import typer

from proxywatch.cli.deciding import in_a_sentence
from proxywatch.cli.options import ConfigOption, required_config
from proxywatch.cli.proposalviews import print_proposal, print_story
from proxywatch.cli.terminal import Styled, Terminal
from proxywatch.errors import InputError
from proxywatch.review.coverage import covers
from proxywatch.review.pending import pending_proposals
from proxywatch.review.story import Subject, tell_stories
from proxywatch.store.decisions import decision_history
from proxywatch.store.proposals import read_proposals
from proxywatch.store.state import reading


def show(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="A proposed or decided site, or a host of it.")],
    config: ConfigOption = None,
    windows: Annotated[int, typer.Option(min=0, metavar="N", help="How many windows to show.")] = 3,
) -> None:
    """Tell a proposal's story: the trigger, the window, who went there and why it is suspect."""
    from proxywatch.review.names import read_destination
    from proxywatch.sites import site_or_address

    settings, name, terminal = required_config(config), read_destination(target), Terminal()
    history = decision_history(settings.state_dir)
    with reading(settings.state_dir) as state:
        proposals = {one["target"]: one for one in (read_proposals(state, 0) if state else ())}
        known = {*proposals, *(decision.target for decision in history)}
        if not (found := max((one for one in known if covers(one, name)), key=len, default=None)):
            raise InputError(f"{name} has no proposal or decision; `proxywatch explain {name}` says why")
        proposal, is_pending = proposals.get(found), proposals.get(found) in pending_proposals(state, settings)
        subject = Subject.of(proposal) if proposal else Subject(found, site_or_address(found))
        (story,) = tell_stories(state, [subject], windows)

    decisions = [decision for decision in history if decision.target == found]
    if proposal:
        print_proposal(terminal, proposal, "pending" if is_pending else "not pending")
    else:
        terminal.say(Styled(found, "bold"), f"  {decisions[-1].category or ''}")
        terminal.facts([("Proposed as", decisions[-1].grounds)])
    terminal.facts(("Decision", in_a_sentence(decision)) for decision in decisions)
    print_story(terminal, story)

"""`proxywatch proposals review`."""

import sys
from collections import Counter

import typer

from proxywatch.base.errors import InputError
from proxywatch.cli.decisions import WhyOption, open_decisions, publish
from proxywatch.cli.options import ConfigOption, required_config
from proxywatch.cli.proposal_views import print_proposal, print_story
from proxywatch.cli.terminal import Styled, Terminal
from proxywatch.config.schema import Config
from proxywatch.review.proposals import Mirrors, by_priority, read_pending
from proxywatch.review.story import Story, Subject, tell_stories
from proxywatch.store.decisions import Decision
from proxywatch.store.state import reading

_KEYS = {"a": "approved", "r": "rejected", "s": "skipped", " ": "skipped", "b": "back", "q": "quit", "": "quit"}


def review(config: ConfigOption = None, why: WhyOption = None) -> None:
    """Step through the pending proposals, the most important first, with one key for a site and its mirrors."""
    settings = required_config(config)
    queue = by_priority(read_pending(settings))
    with reading(settings.state_dir) as state:
        stories = tell_stories(state, [Subject.of(group[0]) for group in queue], most_windows=1)
    reviewing = _Review(settings, why, queue, stories)
    try:
        reviewing.run()
    finally:
        done = Counter[str](one.verdict for one in reviewing.decisions)
        left = sum(map(len, queue)) - done["approved"] - done["rejected"]
        print(f"\nApproved {done['approved']:,}, rejected {done['rejected']:,}; {left:,} still pending.")
        # Once, at the end: a proxy may reload at each change.
        publish(settings, reviewing.decisions)


class _Review:
    """Each decision is recorded at once, so that a lost connection loses none."""

    def __init__(self, config: Config, why: str | None, queue: list[Mirrors], stories: list[Story]) -> None:
        self.outcomes: list[str] = []
        self.decisions: list[Decision] = []
        self._decisions = open_decisions(config, why)
        self._zone = config.zone
        self._queue = queue
        self._stories = stories
        self._terminal = Terminal()

    def run(self) -> None:
        while self._queue and (choice := self._ask()) != "quit":
            try:
                self._act(choice)
            except InputError as error:
                self._terminal.say(Styled(str(error), "red"))

    def _ask(self) -> str:
        place, terminal = len(self.outcomes), self._terminal
        terminal.say()
        if place < len(self._queue):
            first, *mirrors = self._queue[place]
            print_proposal(terminal, first, f"({place + 1:,} of {len(self._queue):,})", self._zone)
            terminal.facts([("With its mirrors", ", ".join(one.target for one in mirrors))])
            print_story(terminal, self._stories[place]._replace(downloads=[]), self._zone)
            terminal.say()
            terminal.say(Styled("[a]pprove  [r]eject  [s]kip  [b]ack  [q]uit ", "cyan"), end="")
        else:
            terminal.say(Styled("That was the last.  [b]ack  [q]uit ", "cyan"), end="")
        while not (choice := _KEYS.get(_read_key())):
            pass
        choice = choice if place < len(self._queue) or choice == "back" else "quit"
        terminal.say(Styled(choice, "bold"))
        return choice

    def _act(self, choice: str) -> None:
        if choice == "back":
            if self.outcomes and self.outcomes.pop() != "skipped":
                self._decisions.undo([self.decisions.pop().target for _ in self._queue[len(self.outcomes)]])
            return
        targets = [one.target for one in self._queue[len(self.outcomes)]]
        if choice != "skipped":
            self.decisions += (self._decisions.approve if choice == "approved" else self._decisions.reject)(targets)
        self.outcomes.append(choice)


def _read_key() -> str:
    """Returns '' at the end of the input. An arrow key comes as one string, so its last letter is no command."""
    try:
        return typer.getchar() if sys.stdin.isatty() else sys.stdin.read(1)
    except EOFError:
        return ""

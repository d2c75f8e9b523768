"""The story behind a proposal: who went there, and the windows that tell most."""

from collections import Counter, defaultdict
from typing import NamedTuple

from proxywatch.base.times import SECOND
from proxywatch.base.words import counted, in_bytes, name_client
from proxywatch.names.coverage import covers
from proxywatch.proposals.proposal import Proposal
from proxywatch.store.state import State
from proxywatch.store.window_visits import WindowKey, WindowVisit, window_visits_in, window_visits_to

_STEPS_SHOWN = 8
_OPENINGS = {
    "listed": "on a blocklist",
    "refused": "refused by the proxy",
    "model": "flagged by a model",
    "suspect": "suspected",
    "behaviour": "called by a machine that is probably infected",
}


class Subject(NamedTuple):
    target: str
    site: str
    trigger: str | None = None  # the one that its proposal names

    @classmethod
    def of(cls, proposal: Proposal) -> "Subject":
        return cls(proposal.target, proposal.site, proposal.trigger)


class Step(NamedTuple):
    offset: str  # from the trigger, as +2:05
    name: str
    what: str
    role: str  # trigger, target or other


class Window(NamedTuple):
    address: str
    user: str  # '' for none
    start: int
    steps: list[Step]
    omitted: int  # other sites, parts of pages above all

    @property
    def who(self) -> str:
        return name_client(self.address, self.user)


class Story(NamedTuple):
    windows: list[Window]  # the most telling
    window_count: int
    downloads: list[tuple[str, int]]  # by client, the largest first


def tell_stories(state: State | None, subjects: list[Subject], most_windows: int) -> list[Story]:
    """Takes many at once, since each reading of the evidence goes through all of it."""
    if not state:
        return [Story([], 0, []) for _ in subjects]
    by_site: dict[str, list[WindowVisit]] = defaultdict(list)
    for visit in window_visits_to(state, (subject.site for subject in subjects)):
        by_site[visit.site].append(visit)
    ranked = [_most_telling_first(by_site[subject.site], subject) for subject in subjects]
    by_window: dict[WindowKey, list[WindowVisit]] = defaultdict(list)
    for visit in window_visits_in(state, (one.window for own in ranked for one in own[:most_windows])):
        by_window[visit.window].append(visit)
    return [
        Story([_window(one, by_window[one.window]) for one in own[:most_windows]], len(own), _downloads(own))
        for own in ranked
    ]


def tell_windows(state: State, windows: list[WindowKey]) -> list[Window]:
    """Tells each as its client saw it, with no one site for a subject."""
    by_window: dict[WindowKey, dict[str, list[WindowVisit]]] = defaultdict(lambda: defaultdict(list))
    for visit in window_visits_in(state, windows):
        by_window[visit.window][visit.site].append(visit)
    return [_whole_window(list(map(_merged, by_window[key].values()))) for key in windows if key in by_window]


def _whole_window(visits: list[WindowVisit]) -> Window:
    first = visits[0]
    others = [one for one in visits if one.site != one.trigger]
    pages = sorted((one for one in others if one.opened or one.inferred), key=lambda one: abs(one.delay))
    return _in_order(first, [(0, _trigger_step(first))], pages[: _STEPS_SHOWN - 1], len(others))


def _most_telling_first(visits: list[WindowVisit], subject: Subject) -> list[WindowVisit]:
    """Gives one for each window. A visit that settled in two parts has two rows of evidence."""
    own = [one for one in visits if one.inferred or covers(subject.target, one.host or one.site)]
    own.sort(key=lambda one: (one.trigger != subject.trigger, not one.opened, one.delay < 0, abs(one.delay)))
    by_window: dict[WindowKey, list[WindowVisit]] = defaultdict(list)
    for visit in own:
        by_window[visit.window].append(visit)
    return [_merged(parts) for parts in by_window.values()]


def _merged(parts: list[WindowVisit]) -> WindowVisit:
    return min(parts, key=lambda part: part.start)._replace(
        requests=sum(part.requests for part in parts), downloaded=sum(part.downloaded for part in parts)
    )


def _downloads(visits: list[WindowVisit]) -> list[tuple[str, int]]:
    totals: Counter[str] = Counter()
    for visit in visits:
        totals[name_client(visit.address, visit.user)] += visit.downloaded
    return totals.most_common()


def _window(own: WindowVisit, visits: list[WindowVisit]) -> Window:
    others = {one.site: one for one in reversed(visits) if one.site != own.site}
    pages = [one for one in others.values() if one.opened or one.inferred]
    # What came between the trigger and the site matters most, then what is close to them.
    pages.sort(key=lambda one: abs(one.delay) + abs(one.start - own.start))
    if own.trigger == own.site:
        steps = [(own.delay, _step(own, "target", _OPENINGS[own.trigger_type]))]
    else:
        steps = [(0, _trigger_step(own)), (own.delay, _step(own, "target"))]
    return _in_order(own, steps, pages[: _STEPS_SHOWN - 2], len(others))


def _in_order(visit: WindowVisit, steps: list[tuple[int, Step]], shown: list[WindowVisit], others: int) -> Window:
    """`steps` come with their delays. `others` counts the window's other sites, of which `shown` get a step too."""
    timed = sorted([*steps, *((one.delay, _step(one, "other")) for one in shown)], key=lambda step: step[0])
    return Window(visit.address, visit.user, visit.window[2], [step for _, step in timed], others - len(shown))


def _trigger_step(visit: WindowVisit) -> Step:
    return Step("0:00", visit.trigger, _OPENINGS[visit.trigger_type], "trigger")


def _step(visit: WindowVisit, role: str, remark: str | None = None) -> Step:
    minutes, seconds = divmod(round(abs(visit.delay) / SECOND), 60)
    sign = "" if not minutes + seconds else "-" if visit.delay < 0 else "+"
    traffic = f"{counted(visit.requests, 'request')}, {in_bytes(visit.downloaded)}"
    facts = remark, traffic if visit.allowed else "did not get through", "by referer" if visit.inferred else None
    name = visit.site if visit.inferred else visit.host or visit.site
    return Step(f"{sign}{minutes}:{seconds:02}", name, ", ".join(filter(None, facts)), role)

"""The story behind a proposal: who went there, and the windows that tell most."""

from collections import Counter, defaultdict
from typing import NamedTuple

from proxywatch.review.coverage import covers
from proxywatch.store.proposals import Proposal
from proxywatch.store.sightings import Sighting, WindowKey, sightings_in, sightings_of
from proxywatch.store.state import State
from proxywatch.times import SECOND
from proxywatch.units import counted, in_bytes

_STEPS_SHOWN = 8
_OPENINGS = {"listed": "on a blocklist", "refused": "refused by the proxy", "model": "flagged by a model"}


class Subject(NamedTuple):
    target: str
    site: str
    trigger: str | None = None  # the one that its proposal names

    @classmethod
    def of(cls, proposal: Proposal) -> "Subject":
        return cls(proposal["target"], proposal["site"], proposal["trigger"])


class Step(NamedTuple):
    offset: str  # from the trigger, as +2:05
    name: str
    what: str
    role: str  # trigger, target or other


class Window(NamedTuple):
    who: str
    start: int
    steps: list[Step]
    omitted: int  # other sites, parts of pages above all


class Story(NamedTuple):
    windows: list[Window]  # the most telling
    window_count: int
    downloads: list[tuple[str, int]]  # by client, the largest first


def name_client(address: str, user: str | None) -> str:
    return f"{address} ({user})" if user else address


def tell_stories(state: State | None, subjects: list[Subject], most_windows: int) -> list[Story]:
    """Takes many at once, since each reading of the evidence goes through all of it."""
    if not state:
        return [Story([], 0, []) for _ in subjects]
    by_site: dict[str, list[Sighting]] = defaultdict(list)
    for sighting in sightings_of(state, (subject.site for subject in subjects)):
        by_site[sighting.site].append(sighting)
    ranked = [_most_telling_first(by_site[subject.site], subject) for subject in subjects]
    by_window: dict[WindowKey, list[Sighting]] = defaultdict(list)
    for sighting in sightings_in(state, (one.window for own in ranked for one in own[:most_windows])):
        by_window[sighting.window].append(sighting)
    return [
        Story([_window(one, by_window[one.window]) for one in own[:most_windows]], len(own), _downloads(own))
        for own in ranked
    ]


def _most_telling_first(sightings: list[Sighting], subject: Subject) -> list[Sighting]:
    """Gives one for each window. A visit that settled in two parts has two rows of evidence."""
    own = [one for one in sightings if one.inferred or covers(subject.target, one.host or one.site)]
    own.sort(key=lambda one: (one.trigger != subject.trigger, not one.opened, one.delay < 0, abs(one.delay)))
    by_window: dict[WindowKey, list[Sighting]] = defaultdict(list)
    for sighting in own:
        by_window[sighting.window].append(sighting)
    return [_merged(parts) for parts in by_window.values()]


def _merged(parts: list[Sighting]) -> Sighting:
    return min(parts, key=lambda part: part.start)._replace(
        requests=sum(part.requests for part in parts), downloaded=sum(part.downloaded for part in parts)
    )


def _downloads(sightings: list[Sighting]) -> list[tuple[str, int]]:
    totals: Counter[str] = Counter()
    for sighting in sightings:
        totals[name_client(sighting.address, sighting.user)] += sighting.downloaded
    return totals.most_common()


def _window(own: Sighting, sightings: list[Sighting]) -> Window:
    others = {one.site: one for one in reversed(sightings) if one.site != own.site}
    pages = [one for one in others.values() if one.opened or one.inferred]
    # What came between the trigger and the site matters most, then what is close to them.
    pages.sort(key=lambda one: abs(one.delay) + abs(one.start - own.start))
    steps = [(one.delay, _step(one, "other")) for one in pages[: _STEPS_SHOWN - 2]]
    omitted = len(others) - len(steps)
    if own.trigger == own.site:
        steps.insert(0, (own.delay, _step(own, "target", _OPENINGS[own.cause])))
    else:
        steps[:0] = (0, Step("0:00", own.trigger, _OPENINGS[own.cause], "trigger")), (own.delay, _step(own, "target"))
    steps.sort(key=lambda step: step[0])
    return Window(name_client(own.address, own.user), own.window[2], [step for _, step in steps], omitted)


def _step(sighting: Sighting, role: str, remark: str | None = None) -> Step:
    minutes, seconds = divmod(round(abs(sighting.delay) / SECOND), 60)
    sign = "" if not minutes + seconds else "-" if sighting.delay < 0 else "+"
    traffic = f"{counted(sighting.requests, 'request')}, {in_bytes(sighting.downloaded)}"
    facts = remark, traffic if sighting.allowed else "did not get through", "by referer" if sighting.inferred else None
    name = sighting.site if sighting.inferred else sighting.host or sighting.site
    return Step(f"{sign}{minutes}:{seconds:02}", name, ", ".join(filter(None, facts)), role)

"""The queue of proposals, and the preview of a bulk approval."""

import time

from flask import Flask, abort, render_template, request

from proxywatch.review.proposals import (
    Mirrors,
    by_priority,
    known_categories,
    leads,
    pending_proposals,
    select_proposals,
)
from proxywatch.review.story import Subject, tell_stories
from proxywatch.store.state import reading
from proxywatch.web.context import account, config

_WINDOWS_SHOWN = 2
_LISTED_BEFORE, _LISTED = 3, 12
_STILL_THERE = 120.0  # seconds after opening an item
_BULK_CONFIDENCE = 0.95


class _OpenItems:
    """Who has which item open, so that two people who work the queue at once are shown different ones."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[str, float]] = {}

    def opened(self, name: str, group: Mirrors) -> None:
        self._open[name] = group[0].target, time.monotonic()

    def others(self, name: str) -> dict[str, str]:
        """Returns who else has each target open."""
        recently = time.monotonic() - _STILL_THERE
        return {target: other for other, (target, at) in list(self._open.items()) if other != name and at > recently}


def install(app: Flask) -> None:
    open_items = _OpenItems()

    @app.get("/proposals")
    def queue() -> str:
        others, of_leads = open_items.others(account().name), bool(request.args.get("leads"))
        with reading(config().state_dir) as state:
            groups = by_priority(pending := (leads if of_leads else pending_proposals)(state, config()))
            if not groups:
                return render_template(
                    "no_proposals.html", of_leads=of_leads, has_read=state and state.note("log_time")
                )
            place = _place(groups, others)
            (story,) = tell_stories(state, [Subject.of(groups[place][0])], _WINDOWS_SHOWN)
        open_items.opened(account().name, groups[place])
        first = max(0, min(place - _LISTED_BEFORE, len(groups) - _LISTED))
        return render_template(
            "proposals.html",
            of_leads=of_leads,
            groups=groups,
            place=place,
            listed=range(first, min(first + _LISTED, len(groups))),
            story=story,
            categories=known_categories(pending, config()),
            others=others,
        )

    @app.get("/proposals/bulk")
    def bulk() -> str:
        least, category = request.args.get("confidence", _BULK_CONFIDENCE, float), request.args.get("category")
        if not 0 <= least <= 1:
            abort(400, "The confidence must be a number from 0 to 1.")
        with reading(config().state_dir) as state:
            pending = pending_proposals(state, config())
        return render_template(
            "bulk.html",
            selection=select_proposals(pending, least, category),
            pending=len(pending),
            least=least,
            categories=sorted({one.category for one in pending if one.category}),
        )


def _place(groups: list[Mirrors], others: dict[str, str]) -> int:
    """`target` asks for one item, and `start` for the first from there on that nobody else has open."""
    places = {one.target: place for place, group in enumerate(groups) for one in group}
    if (asked := request.args.get("target")) in places:
        return places[asked]
    start = places.get(request.args.get("start", ""), 0)
    onward = (*range(start, len(groups)), *range(start))
    return next((place for place in onward if groups[place][0].target not in others), start)

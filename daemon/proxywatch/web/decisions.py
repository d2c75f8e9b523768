"""The forms that make and take back decisions, and their history."""

import threading
from collections.abc import Callable
from datetime import timedelta
from itertools import groupby
from urllib.parse import parse_qs

from flask import Flask, flash, g, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from proxywatch.base.errors import InputError
from proxywatch.base.words import some_of
from proxywatch.lists.syntax import read_target
from proxywatch.review.conflicts import check_unchanged, still_in_force, undoable
from proxywatch.review.decisions import Decisions
from proxywatch.review.exports import publish
from proxywatch.store.decisions import Decision, count_decisions, decision_history
from proxywatch.web.context import account, config, own_page, page_number

_ALLOWANCES = {"1d": timedelta(days=1), "30d": timedelta(days=30), "always": None}
_NAMES_SHOWN, _NOTES_SHOWN, _ON_A_PAGE = 2, 3, 50
_LONGEST_WHY, _LONGEST_CATEGORY = 300, 60


def install(app: Flask) -> None:
    # From the check for a conflict to the last export, so that no export is overwritten by an older one.
    one_at_a_time = threading.Lock()

    def act(make: Callable[[Decisions], list[Decision]]) -> list[Decision]:
        """Returns nothing if it was refused, which the next page tells."""
        with one_at_a_time:
            try:
                made = make(Decisions(config(), _text("why", _LONGEST_WHY), account().name))
            except InputError as error:
                flash(str(error), "problem")
                return []
            notes, failure = publish(config(), made)
        for problem in filter(None, [failure, *notes[:_NOTES_SHOWN]]):
            flash(problem, "problem")
        return made

    @app.before_request
    def count_decisions_seen() -> None:
        """Before the page reads anything, so that its forms never claim to have seen more than it shows."""
        g.seen = count_decisions(config().state_dir) if g.account else 0

    @app.post("/decide")
    def decide() -> ResponseReturnValue:
        if not (made := act(_decide)):
            return redirect(own_page(), 303)
        flash(f"{made[0].verdict.capitalize()} {_names(made)}.", "done")
        session["undo"] = made[0].at
        return redirect(own_page("next" if "next" in request.form else "back"), 303)

    @app.post("/undo")
    def undo() -> ResponseReturnValue:
        at, target = request.form.get("at", 0.0, float), request.form.get("target")
        undone = act(lambda decisions: decisions.undo(still_in_force(config().state_dir, at, target)))
        session.pop("undo", None)
        if undone:
            flash(f"No longer {undone[0].verdict}: {_names(undone)}.", "undone")
        path, _, query = own_page().partition("?")
        if undone and path == url_for("queue"):
            return redirect(url_for("queue", target=undone[0].target, leads=parse_qs(query).get("leads")), 303)
        return redirect(own_page(), 303)

    @app.get("/history")
    def history() -> str:
        latest = reversed(decision_history(config().state_dir))
        together = [list(group)[::-1] for _, group in groupby(latest, lambda decision: decision.at)]
        page = page_number()
        return render_template(
            "history.html",
            together=together[(page - 1) * _ON_A_PAGE : page * _ON_A_PAGE],
            page=page,
            more=len(together) > page * _ON_A_PAGE,
            in_force={decision.at for decision in undoable(config().state_dir).values()},
        )


def _decide(decisions: Decisions) -> list[Decision]:
    if not (targets := list(map(read_target, request.form.getlist("target")))):
        raise InputError("no site was ticked, so nothing was changed.")
    check_unchanged(config().state_dir, targets, max(request.form.get("seen", 0, int), 0))
    match request.form["verdict"]:
        case "approve":
            return decisions.approve(targets, _text("category", _LONGEST_CATEGORY))
        case "reject":
            return decisions.reject(targets)
        case "allow" if request.form["for"] in _ALLOWANCES:
            return decisions.allow(targets, _ALLOWANCES[request.form["for"]])
    raise InputError("that is no decision that the console offers.")


def _text(field: str, longest: int) -> str | None:
    if len(text := request.form.get(field, "").strip()) > longest:
        raise InputError(f"the {field} field takes at most {longest} characters. Nothing was changed.")
    return text or None


def _names(decisions: list[Decision]) -> str:
    return some_of([decision.target for decision in decisions], _NAMES_SHOWN)

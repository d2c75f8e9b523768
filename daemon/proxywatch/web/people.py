"""The one way by which a page names a person, and the record of each time that it does."""

import time
from typing import Any

from flask import Blueprint, abort, g, render_template, url_for
from markupsafe import Markup

from proxywatch.base.words import printable
from proxywatch.store.looks import Look, read_looks, record_look
from proxywatch.web.context import account, config, page_number

_LOOKS_ON_A_PAGE = 50

pages = Blueprint("people", __name__)


def require_admin() -> None:
    if not account().sees_people:
        abort(403, "Only an admin sees people. A reviewer decides on sites, and is shown no name or address.")


def note_shown(address: str, user: str | None) -> None:
    g.setdefault("shown", {})[address, user or ""] = None


@pages.app_template_global()
def person(address: str, user: str | None = None) -> Markup:
    if not account().sees_people:
        return Markup('<span class="soft">a client</span>')
    note_shown(address, user)
    links = (
        Markup('<a href="{}">{}</a>').format(url_for("lookup.client", who=who), printable(who))
        for who in (user, address)
        if who
    )
    return Markup('<span class="person">{}</span>').format(Markup(" ").join(links))


def render_page(template: str, look: str, **values: Any) -> str:
    """`look` names the page in the record. A page whose look can't be recorded is not shown."""
    page = render_template(template, **values)
    if shown := g.pop("shown", None):
        record_look(config().state_dir, Look(time.time(), account().name, look, list(shown)))
    return page


@pages.get("/looks")
def looks() -> str:
    require_admin()
    page = page_number()
    found = read_looks(config().state_dir, _LOOKS_ON_A_PAGE + 1, (page - 1) * _LOOKS_ON_A_PAGE)
    return render_page("looks.html", "Looks", looks=found[:_LOOKS_ON_A_PAGE], page=page, more=found[_LOOKS_ON_A_PAGE:])

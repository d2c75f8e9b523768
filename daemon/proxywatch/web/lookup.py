"""The search box, and the pages of one site and one client."""

from contextlib import suppress

from flask import Blueprint, redirect, request, url_for
from flask.typing import ResponseReturnValue

from proxywatch.base.errors import InputError
from proxywatch.lists.syntax import read_destination
from proxywatch.names.coverage import covers
from proxywatch.review.client import NO_FULL_HISTORY, client_facts, find_clients
from proxywatch.review.explain import gather_facts, why_alerted, why_proposed
from proxywatch.review.proposals import known_categories
from proxywatch.review.story import Subject, tell_stories
from proxywatch.store.decisions import decision_history
from proxywatch.store.people import Person
from proxywatch.store.site_use import site_use, sites_like
from proxywatch.store.state import reading
from proxywatch.web.context import account, config, span
from proxywatch.web.people import note_shown, render_page, require_admin

_RESULTS_SHOWN, _SITE_WINDOWS, _CLIENT_WINDOWS = 25, 2, 12
_SHORTEST_SEARCH = 2

pages = Blueprint("lookup", __name__)


@pages.get("/search")
def search() -> ResponseReturnValue:
    text, name = request.args.get("q", "").strip(), None
    with suppress(InputError):
        name = read_destination(text) if "." in text or ":" in text else None
    sites, clients = [], []
    if len(text) >= _SHORTEST_SEARCH:
        with reading(config().state_dir) as state:
            sites = sites_like(state, name or text, _RESULTS_SHOWN) if state else []
            clients = find_clients(state, text) if state and account().sees_people else []
        decided = {one.target for one in decision_history(config().state_dir) if (name or text.lower()) in one.target}
        sites = sorted(decided.union(sites), key=lambda site: (len(site), site))[:_RESULTS_SHOWN]
    if name and not clients and sites in ([], [name]):
        return redirect(url_for("lookup.site", name=name))
    return render_page("search.html", "Search", text=text, name=name, sites=sites, clients=clients, most=_RESULTS_SHOWN)


@pages.get("/site")
def site() -> str:
    settings, in_full = config(), bool(request.args.get("why"))
    facts = gather_facts(settings, read_destination(request.args["name"]), quickly=not in_full)
    subject = Subject.of(facts.proposal) if facts.proposal else Subject(facts.name, facts.counted_as)
    with reading(settings.state_dir) as state:
        use = state and site_use(state, facts.counted_as)
        (story,) = tell_stories(state if facts.windows else None, [subject], _SITE_WINDOWS)
    return render_page(
        "site.html",
        f"Site {facts.name}",
        facts=facts,
        alerted=why_alerted(facts, settings.thresholds) if facts.alerts or in_full else None,
        proposed=why_proposed(facts, settings.thresholds),
        use=use,
        story=story,
        categories=known_categories([], settings),
        history=[one for one in decision_history(settings.state_dir) if covers(one.target, facts.name)][::-1],
    )


@pages.get("/client")
def client() -> str:
    require_admin()
    who = Person(request.args["who"])
    with reading(config().state_dir) as state:
        facts = client_facts(state, who, span(), _CLIENT_WINDOWS)
    if not facts.known_as:  # asking after someone is a look too
        note_shown(*((who.name, "") if who.is_address else ("", who.name)))
    return render_page("client.html", "Client", facts=facts, is_address=who.is_address, note=NO_FULL_HISTORY)

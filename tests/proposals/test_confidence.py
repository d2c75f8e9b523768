import polars as pl
import pytest

from proxywatch.proposals.confidence import SIGNALS, confidence, signals

VISIT = {
    "name": "a.example",
    "trigger": "b.example",
    "trigger_type": "listed",
    "trigger_category": "piracy",
    "trigger_established": False,
    "trigger_refused": False,
    "trigger_start": 0,
    "start": 60_000,
    "requests": 2,
    "parts": 2,
    "events": 2,
    "like_listed": 1.0,
    "like_trigger": 1.0,
    "bpn": 0.9,
    "tenant": False,
    "relation": None,
    "mirrors": None,
    "mirrors_category": None,
    "established": False,
    "outside_clients": 0,
    "inside_clients": 1,
    "callers": 0,
    "inside": 8,
    "site_requests": 10,
    "site_opened": 5,
}
TEXTS = dict.fromkeys(("relation", "mirrors", "mirrors_category"), pl.String)
REFUSED = {"trigger_refused": True, "events": 1}

# By signal: a visit, and one that is more suspect for that signal alone.
CASES = {
    "name resembles the lists": ({}, {"like_listed": 2.0}),
    "name resembles the trigger's category": ({}, {"like_trigger": 2.0}),
    "name is rare among ordinary ones": ({}, {"bpn": 0.99}),
    "name takes after the trigger's": ({}, {"relation": "mirror"}),
    "mirrors a listed site": ({}, {"mirrors": "a1.example"}),
    "mirrors a site of the trigger's category": ({"mirrors_category": "games"}, {"mirrors_category": "piracy"}),
    "no trigger but its own alert": ({"trigger": "a.example"}, {}),
    "seconds from the trigger": ({"start": -600_000}, {}),
    "the trigger is a model's alert": ({"trigger_type": "model"}, {}),
    "the trigger is popular and allowed": ({"trigger_established": True}, {}),
    "the trigger was refused": (REFUSED, {"events": 1}),
    "more events, after a refusal": (REFUSED, REFUSED | {"events": 2}),
    "more than two events, for a little-known site": ({}, {"events": 3}),
    "established": ({"established": True}, {}),
    "people who go there only outside windows": ({"outside_clients": 2}, {"outside_clients": 1}),
    "share of requests outside windows": ({}, {"inside": 10}),
    "share of requests that open it": ({}, {"site_opened": 10}),
    "requests in the window": ({"requests": 20}, {}),
    "requests that followed at once": ({"parts": 20}, {}),
}


def visits(*changes):
    return pl.DataFrame([VISIT | change for change in changes], schema_overrides=TEXTS)


def test_every_signal_has_a_case():
    assert {"base", *CASES} == set(SIGNALS)


@pytest.mark.parametrize("signal", CASES)
def test_signal_moves_the_confidence_its_own_way(signal):
    pair = visits(*CASES[signal])
    less, more = pair.select(confidence()).to_series()
    assert [column.name for column in pair.select(signals()) if column.n_unique() > 1] == [signal]
    assert less < more


@pytest.mark.parametrize(
    ("change", "least", "most"),
    [
        ({"like_listed": -0.1}, 0.3, 0.59),
        ({"tenant": True}, 0.3, 0.59),
        ({}, 0.6, 0.899),
        ({"events": 2}, 0.95, 1),
        ({"relation": "mirror", "like_listed": -0.1}, 0.95, 1),
    ],
)
def test_one_event_is_never_certain_and_with_a_plain_name_is_only_a_lead(change, least, most):
    strong = {"events": 1, "start": 0, "inside": 10, "like_listed": 3.0, "like_trigger": 4.0, "bpn": 0.999}
    assert least <= visits(strong | change).select(confidence()).item() <= most

import numpy as np
import polars as pl
import pytest

from proxywatch.base.errors import InputError
from proxywatch.models.model import Model
from proxywatch.models.training.detectors import likely_attacks
from proxywatch.models.training.examples import Verdicts
from tests.support.models import (
    addresses,
    browsing,
    destinations,
    median_score,
    names,
    request,
    requests,
    site_model,
    train,
    write_list,
)

UPLOAD = request(method="POST", uploaded=5_000_000, downloaded=300, duration_ms=30_000)
USUAL_DISTANCES = -3 * np.log(np.linspace(1, 1 / 5000, 5000))  # an exponential tail


@pytest.fixture(scope="module")
def games(tmp_path_factory):
    return write_list(tmp_path_factory.mktemp("lists") / "games.txt", names(400, 1, "zork"))


@pytest.fixture(scope="module")
def trained(games):
    return train(browsing(1500, seed=1), [games])


def test_site_learns_its_own_category_and_keeps_the_starters(trained):
    scored = trained.model.score_destinations(destinations(["www.lamizorkpa.com", "online-casino-slots.top"]))
    assert scored["category"].to_list() == ["games", "gambling"]
    assert scored["bpn"].min() > 0.999
    assert trained.on_lists.new.auc > 0.99 > trained.on_lists.current.auc


def test_same_seed_gives_the_same_file(trained, games, tmp_path):
    files = []
    for model in (trained.model, *(train(browsing(1500, seed=1), [games], seed=seed).model for seed in (0, 1))):
        model.save(tmp_path / "model.npz")
        files.append((tmp_path / "model.npz").read_bytes())
    assert files[0] == files[1] != files[2]


def test_model_that_has_lost_its_list_is_clearly_worse(trained, games):
    assert train(browsing(1500, seed=2), current=trained.model).clearly_worse
    assert not train(browsing(1500, seed=2), [games], current=trained.model).clearly_worse


def test_model_of_a_new_list_is_not_worse_for_forgetting_the_old(trained, tmp_path):
    spam = write_list(tmp_path / "spam.txt", names(400, 1, "gate"))
    assert not train(browsing(1500, seed=2), [spam], current=trained.model).clearly_worse


def test_approvals_raise_like_names_and_rejections_lower_them(trained, games):
    verdicts = Verdicts(dict.fromkeys(names(10, 1, "gate"), "games"), names(10, 3, "zorkshire"))
    taught = train(browsing(1500, seed=1), [games], verdicts=verdicts).model
    approved, rejected = names(20, 2, "gate"), names(20, 4, "zorkshire")
    assert median_score(taught, approved) > 0.999 > median_score(trained.model, approved)
    assert median_score(taught, rejected) < 0.999 < median_score(trained.model, rejected)


def test_listing_sites_that_every_client_fetches_leaves_the_model_as_it_was(games, tmp_path):
    adverts = names(14, 1, "ad")
    fetched = requests(*(request(host=host, client=f"10.0.0.{n}") for host in adverts[:10] for n in range(90)))
    traffic, files = pl.concat([fetched, browsing(1500, seed=1)]), []
    for lists in ([games], [games, write_list(tmp_path / "adverts.txt", adverts)]):
        train(traffic, lists).model.save(tmp_path / "model.npz")
        files.append((tmp_path / "model.npz").read_bytes())
    assert files[0] == files[1]


def test_small_list_of_sites_that_a_few_clients_reach_still_teaches(tmp_path):
    listed = names(12, 1, "zork")
    visits = requests(*(request(host=host, client=f"10.0.0.{n}") for host in listed for n in range(15)))
    outcome = train(pl.concat([visits, browsing(1500, seed=1)]), [write_list(tmp_path / "games.txt", listed)])
    assert outcome.learnt == {"games": 12}
    assert median_score(outcome.model, names(20, 2, "zork")) > 0.99


def test_listed_addresses_give_bare_addresses_a_score(tmp_path):
    malware = write_list(tmp_path / "malware.txt", addresses(80, 1, "203.0"))
    model = train(browsing(1000, seed=1, bare_share=0.8), [malware]).model
    assert median_score(model, ips=addresses(20, 2, "203.0")) > 0.999 > median_score(model, ips=addresses(20, 3))


@pytest.mark.parametrize("kind", [{}, {"bare_share": 0.9}, {"uploaded": None}], ids=["tmg", "mostly bare", "squid"])
def test_thresholds_hold_on_later_traffic(kind):
    model, later = train(browsing(4000, seed=1, **kind)).model, browsing(8000, seed=2, **kind)
    for scores in (model.score_requests(later), model.score_destinations(later)["bpn"]):
        # Only 1,800 requests set the percentiles, so one run may be off by a factor of two.
        assert (scores >= 0.999).sum() <= 0.002 * later.height
        assert 0.05 < (scores >= 0.9).mean() < 0.12


def test_attacks_in_the_training_logs_do_not_hide_later_ones():
    dirty = browsing(4000, seed=1).with_columns(
        pl.when(pl.int_range(pl.len()) % 300 == 0).then(pl.lit(UPLOAD[name])).otherwise(name).alias(name)
        for name in ("method", "uploaded", "downloaded", "duration_ms")
    )
    assert train(dirty).model.score_requests(requests(UPLOAD)).item() > 0.999


def test_heavy_tail_that_is_vouched_for_is_not_taken_for_attacks():
    distances = np.concatenate([np.linspace(0, 1, 2000), np.linspace(50, 60, 10)])
    vouched = np.arange(2010) % 2 == 1
    assert likely_attacks(distances, vouched).sum() == 1
    assert likely_attacks(distances, vouched & (distances < 2)).sum() == 10


def test_rare_lone_habit_is_not_taken_for_attacks():
    distances = np.concatenate([USUAL_DISTANCES, np.linspace(30, 35, 35), [60, 65]])
    assert distances[likely_attacks(distances, distances < 5)].tolist() == [60, 65]


def test_attacks_too_many_for_the_far_tail_are_still_found():
    distances = np.concatenate([USUAL_DISTANCES, np.linspace(60, 65, 35)])
    assert likely_attacks(distances, distances < 5).sum() == 35


def test_time_with_no_reply_stands_in_for_an_upload_size_that_is_not_logged():
    model = train(browsing(6000, seed=1, bare_share=0.02, uploaded=None)).model
    slow = request(uploaded=None, downloaded=300, duration_ms=30_000) | {"method": "POST"}
    idle = slow | {"method": "CONNECT", "tunnel": True, "port": 443, "host": "example.org"}
    scores = model.score_requests(requests(slow, slow | {"duration_ms": 300}, idle))
    assert (scores >= 0.999).to_list() == [True, False, False]
    assert "lasted 30 s and returned only 300 B, as an upload would" in model.request_reasons(requests(slow))[0]


def test_upload_is_not_guessed_at_where_its_size_is_logged():
    assert "unseen_upload" not in site_model().detectors.normal.features


def test_larger_upload_is_stranger_however_large():
    rows = requests(*(UPLOAD | {"uploaded": 10**power} for power in range(6, 12)))
    assert site_model().score_requests(rows).diff().min() > 0


def test_missing_features_are_no_anomaly():
    blank = request(uploaded=None, downloaded=None, duration_ms=None, port=None, method=None, tunnel=None)
    assert site_model().score_requests(requests(blank, request(uploaded=None))).max() < 0.9


def test_site_with_few_names_gets_detectors_and_keeps_the_starters_network():
    model = train(browsing(400, seed=1, bare_share=0.9)).model
    assert model.score_requests(requests(UPLOAD)).item() > 0.99
    assert median_score(model, ["mp3fine.com"]) == median_score(Model.starter(), ["mp3fine.com"])
    assert "200 ordinary host names" in model.untrained[0]


def test_detector_set_stays_when_the_logs_cannot_replace_it():
    outcome = train(browsing(300, seed=1, outcome="failed"), current=site_model())
    assert outcome.model.detectors is site_model().detectors
    assert "current detector set stays" in outcome.notes[0]


@pytest.mark.parametrize("count", [0, 150])
def test_too_little_traffic_is_a_message_with_the_number_needed(count):
    with pytest.raises(InputError, match=f"at least 200 different .* these logs have {count};"):
        train(browsing(count, seed=1))

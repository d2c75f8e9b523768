import polars as pl
import pytest

from proxywatch.base.errors import InputError
from proxywatch.models.network.dotless import Descent
from proxywatch.models.training.from_lists import train_from_lists
from proxywatch.models.training.labelled import bound_categories, held_out, label, sample_lists, with_sites
from proxywatch.models.training.options import TrainingOptions
from tests.support.models import NOW, addresses, destinations, median_score, names, write_list


def train(unwanted, ordinary, **options):
    listed = pl.concat(label(rows, category) for category, rows in unwanted.items())
    return train_from_lists(listed, label(ordinary, None), TrainingOptions(**options), NOW).model


def test_www_subdomains_and_addresses_are_not_learnt_from_lists_that_lack_them():
    hosts = [f"{('www', 'cdn', 'img.static')[at % 3]}.{name}" for at, name in enumerate(names(600, 1))]
    model = train({"games": destinations(names(60, 1, "zork"))}, destinations(hosts, addresses(600, 1)))
    dressed = destinations(["lazorku.com", "www.lazorku.com", "cdn.lazorku.com"], [None, "192.0.2.1", "192.0.2.1"])
    assert model.score_destinations(dressed)["bpn"].n_unique() == 1
    assert median_score(model, names(20, 2, "zork")) > 0.99
    assert median_score(model, ips=["192.0.2.1"]) is None


def test_subdomains_are_read_where_both_lists_have_them():
    unwanted, ordinary = ([f"{word}.{name}" for name in names(100, word)] for word in ("login", "static"))
    model = train({"phishing": destinations(unwanted)}, destinations(ordinary))
    assert median_score(model, ["login.example.org"]) > 0.99 > median_score(model, ["static.example.org"])


def test_small_category_is_not_drowned_by_a_large_one():
    unwanted = {"large": destinations(names(3000, 1, "quux")), "small": destinations(names(40, 1, "zork"))}
    scored = train(unwanted, destinations(names(1000, 1))).score_destinations(destinations(names(20, 2, "zork")))
    assert set(scored["category"]) == {"small"}
    assert scored["bpn"].median() > 0.99


def test_addresses_alone_can_be_learnt_in_both_families():
    unwanted = addresses(40, 1, "203.0") + [f"2001:db8:bad:{at:x}::1" for at in range(40)]
    ordinary = addresses(300, 2) + [f"2a{at:02x}:1::1" for at in range(100)]
    model = train({"malware": destinations(ips=unwanted)}, destinations(ips=ordinary))
    scored = model.score_destinations(destinations(ips=["203.0.200.1", "2001:db8:bad:ffff::9", "198.51.100.1"]))
    assert (scored["bpn"] > 0.99).to_list() == [True, True, False]
    assert median_score(model, ["example.org"]) is None


def test_dotless_network_sees_only_how_long_an_ipv4_address_is():
    short, long = ([f"{first}.{at}" for at in range(100, 140)] for first in ("1.2.3", "200.200.200"))
    model = train({"bad": destinations(ips=short)}, destinations(ips=long), dotless=Descent(2, epochs=300))
    assert median_score(model, ips=["9.9.9.9"]) > median_score(model, ["a.example"], ["200.200.200.222"])
    assert median_score(model, ["a.example"], ["2001:db8::1"]) is None


def test_dotless_network_needs_addresses():
    with pytest.raises(InputError, match="needs IPv4 addresses"):
        train({"bad": destinations(names(30, 1))}, destinations(names(30, 2)), dotless=Descent(2))


def test_too_few_names_is_a_message_with_the_number_needed():
    with pytest.raises(InputError, match=r"at least 5 unwanted and 20 ordinary .* found 2 names"):
        train({"bad": destinations(names(2, 1))}, destinations(names(100, 2)))


def test_lists_of_one_brand_each_can_be_learnt():
    unwanted, ordinary = (destinations([f"{brand}{at}.com" for at in range(30)]) for brand in ("zork", "shop"))
    model = train({"bad": unwanted}, ordinary)
    assert median_score(model, ["zork99.com"]) > 0.99 > median_score(model, ["shop99.com"])


def test_mirrors_are_held_out_together():
    mirrors = [f"{name.split('.')[0]}{ending}" for name in names(200, 1) for ending in (".com", "2.to", "-24.net")]
    aside = held_out(with_sites(destinations(mirrors)), 0.3).to_numpy().reshape(-1, 3)
    assert (aside == aside[:, :1]).all()
    assert 0.2 < aside.mean() < 0.4


def test_long_list_is_sampled_evenly(tmp_path, monkeypatch):
    monkeypatch.setattr("proxywatch.lists.files._BLOCK", 5000)
    monkeypatch.setattr("proxywatch.models.training.labelled.MOST_PER_CATEGORY", 200)
    path = write_list(tmp_path / "adverts.txt", [f"site{at:04}.example" for at in range(2000)])
    sampled = sample_lists([path], seed=0)
    assert sampled.height == 200
    assert 70 < (sampled["host"] < "site1000").sum() < 130


def test_what_a_list_takes_back_is_not_learnt_as_unwanted(tmp_path):
    rules = ["||a.example^", "||b.example^", "||b.example^$badfilter", "@@||c.example^"]
    assert sample_lists([write_list(tmp_path / "adverts.txt", rules)], seed=0)["host"].to_list() == ["a.example"]


def test_small_and_surplus_categories_share_an_output():
    unwanted = pl.concat(label(destinations(names(size, size)), f"of{size}") for size in range(1, 30))
    bounded = bound_categories(unwanted, least=5, known=["of2"])
    assert set(bounded["category"]) == {"unwanted", "of2", *(f"of{size}" for size in range(21, 30))}
    assert bounded.height == unwanted.height

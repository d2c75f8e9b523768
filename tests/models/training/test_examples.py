from datetime import timedelta

import polars as pl
from polars.testing import assert_frame_equal

from proxywatch.models.training.examples import Verdicts
from proxywatch.models.training.traffic import summarise_traffic
from tests.support.models import NOW, browsing, examples_of, request, requests, write_list


def at(minutes, host, **fields):
    return request(time=NOW + timedelta(minutes=minutes), host=host, **fields)


def unwanted(examples):
    return set(examples.unwanted.select("site", "category").rows())


def test_only_named_sites_allowed_to_nobody_are_learnt_from_denials():
    traffic = requests(
        at(0, "www.shut.example", outcome="denied"),
        at(1, "a.staff-only.example", outcome="denied"),
        at(2, "b.staff-only.example", client="10.0.0.8"),
        at(3, None, outcome="denied"),
        at(4, "login.example", outcome="challenged"),
    )
    assert unwanted(examples_of(traffic)) == {("shut.example", "denied")}


def test_listed_host_does_not_taint_a_site_in_ordinary_use(tmp_path):
    listed = write_list(tmp_path / "adverts.txt", ["ads.news.example", "adfarm.example"])
    examples = examples_of(requests(at(0, "www.news.example"), at(1, "x.adfarm.example")), [listed])
    assert unwanted(examples) == {("adfarm.example", "adverts")}
    assert examples.ordinary["host"].to_list() == ["www.news.example"]


def test_site_allowed_to_nearly_everyone_is_unwanted_only_if_approved(tmp_path):
    listed = write_list(tmp_path / "mixed.txt", [f"{name}.example" for name in ("pixel", "refused", "rare", "unseen")])
    outcomes = {"pixel.example": "allowed", "refused.example": "denied", "approved.example": "allowed"}
    traffic = requests(
        *(at(0, host, client=f"10.0.0.{n}", outcome=outcome) for host, outcome in outcomes.items() for n in range(30))
    )
    examples = examples_of(traffic, [listed], verdicts=Verdicts({"approved.example": "games"}, []))
    assert {site.removesuffix(".example") for site, _ in unwanted(examples)} == {
        "refused",
        "rare",
        "unseen",
        "approved",
    }


def test_allowlist_and_verdicts_overrule_lists_and_traffic(tmp_path):
    listed = write_list(tmp_path / "piracy.txt", ["excused.example", "rejected.example", "listed.example"])
    allowed = write_list(tmp_path / "allow.txt", ["excused.example"])
    verdicts = Verdicts({"approved.example": "piracy"}, ["rejected.example"])
    traffic = requests(at(0, "approved.example"), at(1, "excused.example", outcome="denied"))
    examples = examples_of(traffic, [listed], [allowed], verdicts)
    assert unwanted(examples) == {("approved.example", "piracy"), ("listed.example", "piracy")}
    assert examples.cleared["host"].to_list() == ["rejected.example"]


def test_what_a_client_reaches_just_after_a_refusal_is_not_taken_for_ordinary():
    evader = requests(at(0, "shut.example", outcome="denied"), at(2, "mirror.example"), at(30, "lunch.example"))
    ordinary = examples_of(pl.concat([evader, browsing(20, seed=1, client="10.0.0.8")])).ordinary
    assert ordinary.filter("suspect")["host"].to_list() == ["mirror.example"]


def test_other_clients_or_nearby_requests_vouch_for_a_first_request():
    traffic = requests(
        at(0, "shared.example"),
        at(1, "shared.example", client="10.0.0.8"),
        at(2, None, ip="198.51.100.1"),
        at(3, None, ip="198.51.100.2"),
        at(4, None, ip="198.51.100.3", client="10.0.0.8"),
        at(5, "lone.example"),
    )
    assert examples_of(traffic).ordinary["vouched"].to_list() == [True, True, True, False, False]


def test_first_request_to_a_host_is_the_earliest_past_any_challenge_whatever_its_address():
    later = requests(at(5, "a.example", ip="192.0.2.5"))
    earlier = requests(at(0, "a.example", outcome="challenged"), at(1, "a.example", ip="192.0.2.9"))
    assert summarise_traffic([later, earlier], seed=0).firsts["ip"].to_list() == ["192.0.2.9"]


def test_sample_of_long_logs_is_bounded_and_does_not_depend_on_their_batches(monkeypatch):
    monkeypatch.setattr("proxywatch.models.training.traffic._MOST_REFUSALS", 1)
    day = browsing(1000, seed=1)
    traffic = pl.concat([day, day.with_columns(pl.col("time") + timedelta(days=1))])
    whole, parts = (summarise_traffic(batches, 0, most=100).firsts for batches in ([traffic], traffic.iter_slices(150)))
    assert whole.height == 100
    assert_frame_equal(whole, parts)

import json
import zipfile
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from proxywatch.base.errors import InputError
from proxywatch.models.file import FORMAT, HEADER, STARTER, read_info
from proxywatch.models.model import Model
from proxywatch.models.training.from_lists import train_from_lists
from proxywatch.models.training.labelled import label
from proxywatch.models.training.options import TrainingOptions
from tests.support.models import NOW, addresses, browsing, destinations, names, request, requests, site_model

SIZES = st.none() | st.integers(-1, 2**62)
REQUESTS = st.builds(
    request,
    host=st.none() | st.from_regex(r"(www\.)?[a-z0-9_-]{1,63}(\.[a-z0-9-]{1,30}){0,4}", fullmatch=True),
    ip=st.none() | st.ip_addresses().map(str),
    port=st.none() | st.integers(0, 65_535),
    method=st.sampled_from([None, "GET", "POST", "{odd}"]),
    tunnel=st.sampled_from([None, True, False]),
    uploaded=SIZES,
    downloaded=SIZES,
    duration_ms=SIZES,
    outcome=st.sampled_from(["allowed", "allowed", "denied"]),
)


@cache
def whole_model():
    """Reads names with their subdomains, and addresses, and has detectors."""

    def listed(word, category, network=None):
        hosts = [f"a{at}.{host}" for at, host in enumerate(names(150, 0, word))]
        return label(destinations(hosts, addresses(150, word, network)), category)

    unwanted = pl.concat([listed("zork", "games", "203.0"), listed("quux", "spam")])
    model = train_from_lists(unwanted, listed("", None), TrainingOptions(), NOW).model
    return replace(model, detectors=site_model().detectors)


def scores(model, rows):
    return model.score_destinations(rows).with_columns(model.score_requests(rows))


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(REQUESTS, min_size=1, max_size=8), st.integers(0, 40))
def test_scores_have_the_same_bits_in_any_batch(rows, others):
    together = scores(whole_model(), pl.concat([browsing(others, seed=5), requests(*rows)])).slice(others)
    assert_frame_equal(pl.concat(scores(whole_model(), requests(row)) for row in rows), together, check_exact=True)


def test_scores_have_the_same_bits_in_a_batch_of_thousands():
    rows = browsing(5000, seed=6, bare_share=0.3)
    parts = pl.concat(scores(whole_model(), part) for part in rows.iter_slices(77))
    assert_frame_equal(parts, scores(whole_model(), rows), check_exact=True)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(REQUESTS, max_size=5))
def test_any_request_has_the_same_reasons_in_any_batch(rows):
    for explain in (whole_model().name_reasons, whole_model().request_reasons, Model.starter().name_reasons):
        reasons = explain(requests(*rows))
        assert reasons == [explain(requests(row))[0] for row in rows]
        assert all(reasons)


def test_empty_batch_gives_empty_columns():
    for model in (whole_model(), Model.starter()):
        assert scores(model, requests()).schema == {"bpn": pl.Float64, "category": pl.String, "detectors": pl.Float64}


def test_reason_names_the_telling_part_of_the_name_and_of_the_address():
    (reason,) = whole_model().name_reasons(destinations(["a7.whyzorkwhy.com"], ["203.0.9.9"]))
    assert reason.startswith("name resembles games sites (zork")
    assert "; address resembles those of games sites (20" in reason


def test_ordinary_name_is_not_said_to_resemble_anything():
    reasons = Model.starter().name_reasons(destinations(["www.citylibrary.org", None], "192.0.2.1"))
    assert reasons == ["little resemblance to unwanted sites", "the network cannot judge it"]


def test_reason_says_what_lay_outside_normal_and_what_normal_is():
    upload, port = site_model().request_reasons(requests(request(uploaded=4_100_000), request(port=31337)))
    assert upload.startswith("uploaded 4.1 MB, where up to ")
    assert " kB is normal" in upload
    assert "to port 31337" in port


def test_only_allowed_requests_are_scored():
    rows = requests(*(request(outcome=outcome) for outcome in ("allowed", "denied", "challenged", "failed")))
    assert site_model().score_requests(rows).is_null().to_list() == [False, True, True, True]


def test_starter_knows_the_usual_kinds_of_unwanted_name():
    hosts = ["www.freemovies-torrent.to", "luckycasino777.top", "unblockproxy.net", "www.citylibrary.org", None]
    scored = Model.starter().score_destinations(destinations(hosts, "192.0.2.1"))
    assert scored["category"].head(3).to_list() == ["piracy", "gambling", "proxy"]
    assert (scored["bpn"] > 0.995).to_list() == [True, True, True, False, None]


def test_starter_is_small_and_says_what_it_lacks(tmp_path):
    info = read_info(tmp_path / "absent.npz")
    assert STARTER.stat().st_size < 3_000_000
    assert info.starter
    assert info.untrained == Model.for_path(tmp_path / "absent.npz").untrained
    assert any("detector set is not trained" in sentence for sentence in info.untrained)


def test_saved_model_scores_alike_and_is_private(tmp_path):
    path, rows = tmp_path / "state" / "model.npz", browsing(50, seed=7)
    whole_model().save(path)
    assert_frame_equal(scores(Model.for_path(path), rows), scores(whole_model(), rows), check_exact=True)
    assert read_info(path).trained_at == NOW
    assert (path.stat().st_mode & 0o137, path.parent.stat().st_mode & 0o027) == (0, 0)
    assert list(path.parent.iterdir()) == [path]


def rewrite_header(path, change):
    with zipfile.ZipFile(STARTER) as source, zipfile.ZipFile(path, "w") as copy:
        header = json.loads(source.read(HEADER))
        change(header)
        for name in source.namelist():
            copy.writestr(name, json.dumps(header) if name == HEADER else source.read(name))


def flip_a_byte(path):
    content = bytearray(STARTER.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


DAMAGE = {
    "empty": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(STARTER.read_bytes()[:100_000]),
    "a flipped bit": flip_a_byte,
    "foreign": lambda path: np.savez(path, weights=np.array([print], object)),
    "no format": lambda path: rewrite_header(path, dict.clear),
}


@pytest.mark.parametrize("read", [Model.for_path, read_info])
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_damaged_file_is_one_clear_error(tmp_path, read, damage):
    damage(path := tmp_path / "model.npz")
    with pytest.raises(InputError, match=r"model\.npz is damaged or is not a proxywatch model"):
        read(path)


def test_parts_that_do_not_fit_fail_on_loading(tmp_path):
    rewrite_header(path := tmp_path / "m.npz", lambda header: header["network"]["readers"]["names"]["categories"].pop())
    with pytest.raises(InputError, match="damaged"):
        Model.load(path)


@pytest.mark.parametrize("read", [Model.load, read_info])
def test_newer_format_asks_for_an_upgrade(tmp_path, read):
    rewrite_header(path := tmp_path / "model.npz", lambda header: header.update(format=FORMAT + 1))
    with pytest.raises(InputError, match="upgrade proxywatch"):
        read(path)


def test_folder_in_place_of_the_model_is_named(tmp_path):
    with pytest.raises(InputError, match=r"cannot read the model .*: Is a directory"):
        Model.for_path(tmp_path)

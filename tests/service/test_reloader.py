import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest

from proxywatch.detect.model import Model
from proxywatch.engine.rules import Rules
from proxywatch.service import reloader as module
from proxywatch.service.reloader import Reloader, stamp
from proxywatch.store.decisions import Decision, record_decisions
from tests.support.site import Site, eventually


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


@pytest.fixture
def reloader(site, monkeypatch):
    monkeypatch.setattr(module, "_POLL", 0.01)
    monkeypatch.setattr(module, "_LOOKING_SHARE", 0)
    with closing(Reloader(site.config_file, Rules.load(site.config), stamp(site.config_file, site.config))) as reloader:
        yield reloader


def first(reloader, condition):
    """On a busy machine, a file may also be seen half saved."""
    return eventually(lambda: (result := reloader.result()) and condition(result) and result)


def is_listed(result, host):
    return result.rules.lists.match(pl.Series([host]))["listed_as"][0] is not None


def test_only_the_part_that_was_saved_is_loaded(site, reloader):
    (site.folder / "piracy.txt").write_text("other.example\n")
    result = first(reloader, lambda result: is_listed(result, "other.example"))
    assert (result.parts, is_listed(result, "mp3fine.example")) == (["lists"], False)


def test_list_that_an_edit_names_is_loaded_with_it_and_then_watched(site, reloader):
    (site.folder / "games.txt").write_text("games.example\n")
    site.configure(blocklists=["*.txt"])
    assert is_listed(first(reloader, lambda result: "config" in result.parts), "games.example")
    (site.folder / "new.txt").write_text("new.example\n")
    assert first(reloader, lambda result: is_listed(result, "new.example")).errors == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"windw": {}}, "did you mean window?"),
        ({"alert_log": "piracy.txt/alerts.jsonl"}, "cannot write the alert log"),
        ({"blocklists": ["gone.txt"]}, "gone.txt"),
        ({"model": "piracy.txt"}, "not a proxywatch model"),
    ],
)
def test_bad_edit_leaves_the_last_good_version_until_it_is_undone(site, reloader, settings, cause):
    good = site.config_file.read_text()
    site.configure(**settings)
    result = first(reloader, lambda result: cause in "".join(result.errors))
    assert is_listed(result, "mp3fine.example")
    assert result.rules.config.alert_log == site.alert_log

    site.config_file.write_text(good)
    assert first(reloader, lambda result: not result.errors).rules.config == site.config


def test_setting_that_needs_a_restart_is_named_and_left_as_it_was(site, reloader):
    before = site.config
    site.configure(state_dir="elsewhere", metrics={"listen": "off"}, thresholds={"bpn": 0.5})
    result = first(reloader, lambda result: "config" in result.parts)
    assert result.need_restart == ["state_dir", "metrics"]
    assert (result.rules.config.state_dir, result.rules.config.metrics) == (before.state_dir, before.metrics)
    assert result.rules.config.thresholds.bpn == 0.5


def test_new_model_is_loaded_and_outlives_damage_to_its_file(site, reloader):
    trained_at = datetime(2026, 9, 9, tzinfo=UTC)
    replace(Model.starter(), trained_at=trained_at).save(site.config.model_path)
    first(reloader, lambda result: result.rules.model.trained_at == trained_at)
    site.config.model_path.write_text("junk")
    assert first(reloader, lambda result: result.errors).rules.model.trained_at == trained_at


def test_approval_counts_as_listed(site, reloader):
    record_decisions(site.config.state_dir, [Decision("new.example", "approved", "piracy", "admin", time.time())])
    assert first(reloader, lambda result: is_listed(result, "new.example")).parts == ["decisions"]


def test_config_in_a_folder_named_like_a_glob_is_watched(tmp_path):
    site = Site(tmp_path / "[old]")
    before = stamp(site.config_file, site.config)
    site.configure(retention="30d")
    assert stamp(site.config_file, site.config)["config"] != before["config"]

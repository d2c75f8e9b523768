import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

import polars as pl
import pytest

from proxywatch.engine.criteria import Criteria
from proxywatch.models.model import Model
from proxywatch.service import reloader as module
from proxywatch.service.reloader import Reloader, stamp
from proxywatch.store.decisions import Decision, record_decisions
from tests.support.deployment import Deployment, eventually
from tests.support.lists import write_tree


@pytest.fixture
def school(tmp_path):
    return Deployment(tmp_path)


@pytest.fixture
def reloader(school, monkeypatch):
    monkeypatch.setattr(module, "_POLL", 0.01)
    monkeypatch.setattr(module, "_CHECKING_SHARE", 1)
    with closing(
        Reloader(school.config_file, Criteria.load(school.config), stamp(school.config_file, school.config))
    ) as reloader:
        yield reloader


def first(reloader, condition):
    """On a busy machine, a file may also be seen half saved."""
    return eventually(lambda: (result := reloader.result()) and condition(result) and result)


def is_listed(result, host):
    return result.criteria.lists.match(pl.Series([host]))["listed_as"][0] is not None


def test_only_the_part_that_was_saved_is_loaded(school, reloader):
    (school.folder / "piracy.txt").write_text("other.example\n")
    result = first(reloader, lambda result: is_listed(result, "other.example"))
    assert (result.parts, is_listed(result, "mp3fine.example")) == (["lists"], False)


def test_list_that_an_edit_names_is_loaded_with_it_and_then_watched(school, reloader):
    (school.folder / "games.txt").write_text("games.example\n")
    school.configure(blocklists=["*.txt"])
    assert is_listed(first(reloader, lambda result: "config" in result.parts), "games.example")
    (school.folder / "new.txt").write_text("new.example\n")
    assert first(reloader, lambda result: is_listed(result, "new.example")).errors == []


@pytest.mark.parametrize("pattern", ["db", "db/*/domains"])
def test_category_in_a_folder_is_watched_with_its_usage(school, reloader, pattern):
    write_tree(school.folder, {"db/games/domains": "games.example"})
    school.configure(blocklists=[pattern])
    first(reloader, lambda result: is_listed(result, "games.example"))
    write_tree(school.folder, {"db/games/usage": "white"})
    assert first(reloader, lambda result: not is_listed(result, "games.example")).errors == []


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"windw": {}}, "did you mean window?"),
        ({"alert_log": "piracy.txt/alerts.jsonl"}, "cannot write the alert log"),
        ({"blocklists": ["gone.txt"]}, "gone.txt"),
        ({"model": "piracy.txt"}, "not a proxywatch model"),
    ],
)
def test_bad_edit_leaves_the_last_good_version_until_it_is_undone(school, reloader, settings, cause):
    good = school.config_file.read_text()
    school.configure(**settings)
    result = first(reloader, lambda result: cause in "".join(result.errors))
    assert is_listed(result, "mp3fine.example")
    assert result.criteria.config.alert_log == school.alert_log

    school.config_file.write_text(good)
    assert first(reloader, lambda result: not result.errors).criteria.config == school.config


def test_setting_that_needs_a_restart_is_named_and_left_as_it_was(school, reloader):
    before = school.config
    school.configure(state_dir="elsewhere", metrics={"listen": "off"}, thresholds={"bpn": 0.5})
    result = first(reloader, lambda result: "config" in result.parts)
    assert result.need_restart == ["state_dir", "metrics"]
    assert (result.criteria.config.state_dir, result.criteria.config.metrics) == (before.state_dir, before.metrics)
    assert result.criteria.config.thresholds.bpn == 0.5


def test_new_model_is_loaded_and_outlives_damage_to_its_file(school, reloader):
    trained_at = datetime(2026, 9, 9, tzinfo=UTC)
    replace(Model.starter(), trained_at=trained_at).save(school.config.model_path)
    first(reloader, lambda result: result.criteria.model.trained_at == trained_at)
    school.config.model_path.write_text("junk")
    assert first(reloader, lambda result: result.errors).criteria.model.trained_at == trained_at


def test_approval_counts_as_listed(school, reloader):
    record_decisions(school.config.state_dir, [Decision("new.example", "approved", "piracy", "admin", time.time())])
    assert first(reloader, lambda result: is_listed(result, "new.example")).parts == ["decisions"]


def test_config_in_a_folder_named_like_a_glob_is_watched(tmp_path):
    school = Deployment(tmp_path / "[old]")
    before = stamp(school.config_file, school.config)
    school.configure(retention="30d")
    assert stamp(school.config_file, school.config)["config"] != before["config"]

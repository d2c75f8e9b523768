import gc
import sqlite3
import tempfile
import time
import weakref
from contextlib import closing
from itertools import pairwise
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from proxywatch.engine import engine as engine_module
from proxywatch.engine.criteria import Criteria
from proxywatch.engine.engine import Engine
from proxywatch.logs.options import LogOptions
from proxywatch.logs.parse import parse
from proxywatch.service.replay import replay
from proxywatch.store.database import CannotWriteError
from proxywatch.store.state import State
from proxywatch.tail.batch import Batch
from proxywatch.visits import recent
from tests.support.deployment import Deployment
from tests.support.lines import HEADER, MIDNIGHT, tmg
from tests.support.traffic import LISTED, busy_traffic

LINES = 600
DAY = 86_400
LONG_AGO = -365 * DAY
EVERYTHING = {"bpn": 0.95, "proposal": 0}


def batch_of(lines):
    return Batch(
        parse((HEADER + "".join(lines)).encode(), "", LogOptions()).requests.with_columns(
            source=pl.lit("test"), history=False
        )
    )


def results(lines, cuts):
    """`cuts` maps a line number to what happens before that line: nothing, a ranking or a restart."""
    with tempfile.TemporaryDirectory() as folder:
        school = Deployment(Path(folder), LISTED[:2], thresholds=EVERYTHING)
        school.blocklist("malware", LISTED[2])
        criteria = Criteria.load(school.config)
        with closing(State(school.config.state_dir, write=True)) as state:
            engine = Engine(state, criteria)
            for start, end in pairwise([0, *sorted(cuts), len(lines)]):
                if cuts.get(start) == "rank":
                    engine.propose()
                elif cuts.get(start) == "restart":
                    engine = Engine(state, criteria)
                engine.process(batch_of(lines[start:end]))
            engine.deliver()
            engine.propose()
            assert state.note("settled") >= 2
        return school.alerts(), school.proposals(), school.held()


@settings(max_examples=6, derandomize=True, deadline=None, phases=[Phase.generate])
@given(
    seed=st.integers(0, 1000),
    cuts=st.dictionaries(st.integers(1, LINES - 1), st.sampled_from(["", "rank", "restart"]), min_size=6, max_size=20),
)
def test_same_lines_give_the_same_alerts_and_proposals_however_they_are_cut(seed, cuts):
    lines = busy_traffic(seed, LINES)
    with patch.multiple(recent, FIRST_SEGMENT=40, FULL_SEGMENT=80):
        alerts, proposals, held = results(lines, {})
        assert len(alerts) > 20
        assert len(proposals) > 5
        assert results(lines, cuts) == (alerts, proposals, held)


def test_batch_that_fails_leaves_no_trace_and_can_be_given_again(school):
    batch = batch_of([tmg(0, "mp3fine.example"), tmg(30, "mp3fine2.example")])
    with closing(State(school.config.state_dir, write=True)) as state:
        engine = Engine(state, Criteria.load(school.config))
        with (
            patch.object(engine_module, "save_bookmarks", side_effect=CannotWriteError),
            pytest.raises(CannotWriteError),
        ):
            engine.process(batch)
        assert len(engine.process(batch).alerts) == 1
        engine.propose()
    assert school.proposals()["mp3fine2.example"]["downloaded"] == 20_000


@pytest.mark.parametrize("years", [-20, 20])
def test_case_22_misdated_line_neither_closes_windows_nor_expires_anything(school, years):
    misdated = tmg(years * 365 * DAY, "news.example")
    school.replay([tmg(0, "mp3fine.example"), *(tmg(at, "news.example") for at in range(9)), misdated])
    school.replay([tmg(30, "mp3fine2.example"), tmg(40, "mp3fine.example"), misdated])
    assert (len(school.alerts()), list(school.proposals())) == (1, ["mp3fine2.example"])


def alerts_in_batches_of(size, folder, lines, **settings):
    school = Deployment(folder / str(size), **settings)
    requests = batch_of(lines).requests
    with closing(State(school.config.state_dir, write=True)) as state:
        state.set_note("expired_before", (MIDNIGHT - 90 * DAY) * 1000)
        engine = Engine(state, Criteria.load(school.config))
        return [alert for batch in requests.iter_slices(size) for alert in engine.process(Batch(batch)).alerts]


def test_case_22_line_from_the_far_future_changes_no_other_alert_in_its_batch(tmp_path):
    misdated = tmg(300, "a.mp3fine.example", "10.0.0.9", tunnel=True).replace("\t2026-", "\t9026-")
    lines = [tmg(0, "news.example"), misdated, tmg(600, "mp3fine.example", tunnel=True)]
    assert alerts_in_batches_of(3, tmp_path, lines) == alerts_in_batches_of(1, tmp_path, lines)


def test_case_22_alert_dated_long_ago_does_not_excuse_its_site(tmp_path):
    lines = [tmg(1, "a.odd.example").replace("\t2026-", "\t1970-"), tmg(600, "b.odd.example", "10.0.0.9")]
    alerts = alerts_in_batches_of(1, tmp_path, lines, thresholds={"bpn": 0})
    assert [alert.host for alert in alerts] == ["a.odd.example", "b.odd.example"]


def test_case_22_clock_stepped_back_an_hour_still_alerts_and_opens_windows(school):
    school.replay([tmg(7200, "mp3fine.example"), tmg(3600, "mp3fine.example"), tmg(3630, "mp3fine2.example")])
    assert (len(school.alerts()), list(school.proposals())) == (2, ["mp3fine2.example"])


@pytest.mark.parametrize("days", [200, 20_000])
def test_case_22_proxy_whose_clock_is_far_ahead_wipes_nothing(school, days):
    now = int(time.time()) - MIDNIGHT
    school.replay([tmg(now, "mp3fine.example"), tmg(now + 30, "mp3fine2.example")])
    school.replay(tmg(now + days * DAY + at, "news.example") for at in range(20))
    school.replay(tmg(now + 100 + at, "news.example") for at in range(20))
    assert list(school.proposals()) == ["mp3fine2.example"]


@pytest.mark.parametrize("late", ["trigger", "visit"])
def test_case_23_source_hours_behind_still_shares_the_clients_window(school, late):
    lines = {"trigger": tmg(0, "mp3fine.example"), "visit": tmg(60, "mp3fine2.example")}
    behind = lines.pop(late)
    school.replay([*lines.values(), *(tmg(100 + at * 60, "www.bbc.co.uk", "10.0.0.9") for at in range(300))])
    school.replay([behind])
    assert list(school.proposals()) == ["mp3fine2.example"]


def test_two_proxies_backlogs_make_one_window_for_a_client_who_used_both(school):
    logs = {school.logs / "a": [tmg(50_000, "mp3fine.example")], school.logs / "b": [tmg(50_060, "mp3fine2.example")]}
    for number, (log, lines) in enumerate(logs.items()):
        filler = [tmg(at * 100, "www.bbc.co.uk", f"10.0.9.{number}") for at in range(1000)]
        log.write_text(HEADER + "".join([*filler[:501], *lines, *filler[501:]]))
    with patch.multiple(recent, FIRST_SEGMENT=100, FULL_SEGMENT=100):
        replay(school.config, list(logs))
    assert list(school.proposals()) == ["mp3fine2.example"]


def test_personal_data_expires_and_the_state_stops_growing(school):
    school.configure(retention="5d")
    school.replay(tmg(LONG_AGO + at, f"mp3fine{at or ''}.example", "10.7.7.7", "leaver") for at in (0, 2))
    sizes = []
    for days in (range(1, 12), range(12, 24)):
        school.replay(
            tmg(LONG_AGO + day * DAY + visit * 60, host, f"10.1.{day}.1", f"guest{day}")
            for day in days
            for visit, host in enumerate(["mp3fine.example", *(f"site{day}x{number}.example" for number in range(20))])
        )
        with closing(sqlite3.connect(school.config.state_dir / "state.db")) as sql:
            tables = ("clients", "sites", "destinations", "alerts", "evidence", "triggers")
            sizes.append(sum(sql.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables))
    assert sizes[1] < 1.3 * sizes[0]
    stored = b"".join(path.read_bytes() for path in school.config.state_dir.iterdir())
    assert b"guest23" in stored
    for personal in (b"leaver", b"10.7.7.7", b"mp3fine2", b"guest17", b"site17x"):
        assert personal not in stored


def test_reload_frees_the_old_caches_without_the_garbage_collector(school):
    with closing(State(school.config.state_dir, write=True)) as state:
        engine = Engine(state, Criteria.load(school.config))
        engine.process(batch_of([tmg(0, "mp3fine.example")]))
        old_criteria = weakref.ref(engine.criteria)
        gc.disable()
        try:
            engine.use(Criteria.load(school.config))
            assert old_criteria() is None
        finally:
            gc.enable()


def test_page_cache_grows_with_the_destinations_up_to_a_limit(school):
    def kilobytes_with(number):
        state.sql.execute("INSERT INTO destinations VALUES (?1, ?1, 1, '', 0, NULL, NULL)", (number,))
        engine.process(batch_of([tmg(0, "news.example")]))
        return -state.sql.execute("PRAGMA cache_size").fetchone()[0]

    with closing(State(school.config.state_dir, write=True)) as state:
        engine = Engine(state, Criteria.load(school.config))
        assert [kilobytes_with(number) for number in (1, 500_001, 9_000_000)] == [16_000, 64_000, 128_000]

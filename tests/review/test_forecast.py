import pytest

from proxywatch.engine.criteria import Criteria
from proxywatch.review.forecast import forecast
from tests.support.days import ordinary_days
from tests.support.deployment import Deployment
from tests.support.lines import HEADER, tmg


def written(folder, lines, **settings):
    school = Deployment(folder, **settings)
    (school.logs / "web.w3c").write_text(HEADER + "".join(lines))
    return school


def test_forecast_from_logs_and_from_state_is_what_a_replay_gives(tmp_path):
    school = written(tmp_path, ordinary_days(3), thresholds={"bpn": 0.7})
    from_logs = forecast(Criteria.load(school.config))
    (school.logs / "web.w3c").unlink()
    raised = school.replay(ordinary_days(3)).alerts
    (school.logs / "0.w3c").unlink()
    from_state = forecast(Criteria.load(school.config))

    assert raised > 60
    assert from_logs.bpn == from_state.bpn == pytest.approx(raised / 3, rel=0.2)
    assert (from_state.detectors, from_state.has_history) == (None, True)


def test_part_of_a_day_is_scaled_up_whatever_one_line_is_stamped(tmp_path):
    school = written(tmp_path, [*ordinary_days(0.25, 4000), tmg(10**8, "late.example")], thresholds={"bpn": 0})
    day = forecast(Criteria.load(school.config))
    assert (day.bpn, day.has_history) == (pytest.approx(4000, rel=0.02), False)


def test_listed_and_allowlisted_sites_are_not_counted(tmp_path):
    school = written(tmp_path, ordinary_days(1), thresholds={"bpn": 0}, allowlists=["allow.txt"])
    (tmp_path / "allow.txt").write_text(".example\n")
    assert forecast(Criteria.load(school.config)).bpn == 0


def test_check_says_so_or_that_it_cannot_tell(tmp_path):
    school = written(tmp_path, ordinary_days(1, 50), thresholds={"bpn": 0})
    assert forecast(Criteria.load(school.config)) is None
    (school.logs / "web.w3c").write_text(HEADER + "".join(ordinary_days(2)))
    assert "up to 600 alerts a day" in school.command("check").stdout

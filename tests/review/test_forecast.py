import pytest

from proxywatch.engine.rules import Rules
from proxywatch.review.forecast import forecast
from tests.support.days import ordinary_days
from tests.support.lines import HEADER, tmg
from tests.support.site import Site


def written(folder, lines, **settings):
    site = Site(folder, **settings)
    (site.logs / "web.w3c").write_text(HEADER + "".join(lines))
    return site


def test_forecast_from_logs_and_from_state_is_what_a_replay_gives(tmp_path):
    site = written(tmp_path, ordinary_days(3), thresholds={"bpn": 0.7})
    from_logs = forecast(Rules.load(site.config))
    (site.logs / "web.w3c").unlink()
    raised = site.replay(ordinary_days(3)).alerts
    (site.logs / "0.w3c").unlink()
    from_state = forecast(Rules.load(site.config))

    assert raised > 60
    assert from_logs.bpn == from_state.bpn == pytest.approx(raised / 3, rel=0.2)
    assert (from_state.detectors, from_state.has_history) == (None, True)


def test_part_of_a_day_is_scaled_up_whatever_one_line_is_stamped(tmp_path):
    site = written(tmp_path, [*ordinary_days(0.25, 4000), tmg(10**8, "late.example")], thresholds={"bpn": 0})
    day = forecast(Rules.load(site.config))
    assert (day.bpn, day.has_history) == (pytest.approx(4000, rel=0.02), False)


def test_listed_and_allowlisted_sites_are_not_counted(tmp_path):
    site = written(tmp_path, ordinary_days(1), thresholds={"bpn": 0}, allowlists=["allow.txt"])
    (tmp_path / "allow.txt").write_text(".example\n")
    assert forecast(Rules.load(site.config)).bpn == 0


def test_check_says_so_or_that_it_cannot_tell(tmp_path):
    site = written(tmp_path, ordinary_days(1, 50), thresholds={"bpn": 0})
    assert forecast(Rules.load(site.config)) is None
    (site.logs / "web.w3c").write_text(HEADER + "".join(ordinary_days(2)))
    assert "about 600 alerts a day" in site.command("check").stdout

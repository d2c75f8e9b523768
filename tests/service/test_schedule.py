import pytest

from proxywatch.service.schedule import Attempts, has_enough_history, is_due

HOUR, DAY, WEEK = 3600, 86_400, 604_800
NOW = 1_800_000_000


@pytest.mark.parametrize(
    ("seconds", "destinations", "enough"), [(DAY, 1000, True), (8 * HOUR, 50_000, False), (WEEK, 300, False)]
)
def test_history_takes_both_time_and_traffic(seconds, destinations, enough):
    assert has_enough_history(seconds, destinations) == enough


@pytest.mark.parametrize(
    ("trained_at", "due"), [(None, True), (NOW - 6 * DAY, False), (NOW - WEEK, True), (NOW + 400 * DAY, True)]
)
def test_starter_old_and_postdated_models_are_due(trained_at, due):
    assert is_due(NOW, trained_at, WEEK, Attempts()) == due


def test_retries_back_off_to_one_a_day():
    attempts, hours = Attempts(), []
    for hour in range(100):
        if is_due(NOW + hour * HOUR, None, WEEK, attempts):
            attempts = attempts.plus_one(NOW + hour * HOUR, None)
            hours.append(hour)
    assert hours == [0, 1, 3, 7, 15, 31, 55, 79]


def test_new_model_ends_the_backing_off():
    assert Attempts(6, NOW - WEEK, None).plus_one(NOW, NOW - WEEK).pause == HOUR

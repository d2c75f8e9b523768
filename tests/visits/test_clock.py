import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxywatch.base.times import DAY, HOUR, SECOND
from proxywatch.visits.clock import LONG_RUN, LogClock, _medians_of_nine, history_start

REAL_TIME = 5000 * DAY


def run(at, count, step=SECOND):
    return [at + step * number for number in range(count)]


def read(times):
    return LogClock().advance(np.array(times), REAL_TIME)


@pytest.mark.parametrize(("days", "count"), [(3650, 900), (-3650, 900), (100, 90), (-100, 90), (12, 10), (1, 4)])
def test_short_run_of_wrong_dates_does_not_move_the_clock(days, count):
    now, confirmed = read([*run(0, 2000), *run(days * DAY, count), *run(2000 * SECOND, 20)])
    assert 0 <= now.min() <= now.max() < HOUR
    assert now[-1] == confirmed[-1] > 2000 * SECOND


@pytest.mark.parametrize(
    ("after", "is_confirmed"), [([], False), (run(5 * DAY, 5), True), ([3 * DAY] * LONG_RUN, True)]
)
def test_weekend_is_followed_at_once_and_confirmed_by_a_day_or_a_long_run(after, is_confirmed):
    now, confirmed = read([*run(0, 50), *run(3 * DAY, 5), *after])
    assert (now[54], confirmed[-1] >= 3 * DAY) == (3 * DAY, is_confirmed)


def test_long_run_is_believed_however_far_it_jumps():
    assert read([*run(0, 2000), *run(3650 * DAY, LONG_RUN)]).now[-1] > 3650 * DAY


def test_log_of_one_line_a_week_still_has_a_clock():
    assert read(run(0, 100, 7 * DAY)).confirmed[-1] > 85 * 7 * DAY


@pytest.mark.parametrize("days", [-3650, 3650, 9000])
@pytest.mark.parametrize("count", [1, 10])
def test_wrong_first_lines_are_outnumbered(days, count):
    times = [*run(days * DAY, count), *run(0, 20)]
    assert 0 <= read(times).now[-1] < HOUR
    assert history_start(times) == 0


def test_dates_that_have_yet_to_come_outnumber_nothing():
    assert read([*run(0, 9), *run(9000 * DAY, 100)]).now.max() < HOUR


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from([-400, 0, 1, 3, 9, 30, 9000]), st.sampled_from([1, 6, 40, 1100])), min_size=1),
    st.sampled_from([SECOND, HOUR]),
    st.integers(1, 60),
)
def test_clock_is_the_same_however_the_lines_are_cut_and_across_restarts(runs, step, pieces):
    times, clock, parts = np.concatenate([run(day * DAY, count, step) for day, count in runs]), LogClock(), []
    for part in np.array_split(times, min(pieces, len(times))):
        parts.append(clock.advance(part, REAL_TIME))
        clock = LogClock(**json.loads(json.dumps(vars(clock))))
    assert np.array_equal(np.hstack(parts), read(times))


def test_medians_of_nine_are_numpys():
    times = np.random.default_rng(1).integers(0, 20, 2000)
    assert (_medians_of_nine(times) == np.median(np.lib.stride_tricks.sliding_window_view(times, 9), axis=1)).all()

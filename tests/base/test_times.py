import pytest

from proxywatch.base.times import TimeBudget, in_words


@pytest.mark.parametrize(
    ("seconds", "words"), [(0.3, "0 s"), (89, "89 s"), (90, "2 min"), (7200, "2 hours"), (3 * 86_400, "3 days")]
)
def test_a_duration_is_a_whole_number_of_a_unit_that_fits(seconds, words):
    assert in_words(seconds) == words


@pytest.mark.parametrize(("seconds", "words"), [(1e-7, "0 s"), (0.016, "0.016 s"), (1.54, "1.5 s"), (30.4, "30 s")])
def test_fractions_are_told_only_of_the_shortest(seconds, words):
    assert in_words(seconds, fractions=True) == words


def test_job_rests_in_proportion_to_what_it_took_less_what_it_saved_up():
    budget = TimeBudget(share=0.1, saved_up=30)
    budget.spend(now=1000, seconds=2)
    assert budget.due == 990
    budget.spend(now=1000, seconds=2)
    assert budget.due == 1010

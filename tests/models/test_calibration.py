import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxywatch.models.calibration import LEAST_SAMPLES, Calibration


@pytest.mark.parametrize("spread", ["normal", "exponential", "logistic"])
@pytest.mark.parametrize("samples", [300, 5000])
def test_threshold_flags_about_its_share_of_later_samples_and_on_average_no_more(spread, samples):
    draw = getattr(np.random.default_rng(0), spread)
    later = draw(size=30_000)
    shares = [(Calibration.fit(draw(size=samples)).percentiles(later) >= 0.999).mean() for _ in range(20)]
    assert 0 < np.mean(shares) <= (0.001 if samples > 1000 else 0.0015)


def test_middling_output_is_a_middling_percentile():
    calibration = Calibration.fit(np.arange(1000.0))
    assert calibration.percentiles(np.array([100.0, 500.0, 900.0])) == pytest.approx([0.1, 0.5, 0.9], abs=0.02)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-20, 20), min_size=LEAST_SAMPLES, max_size=200))
def test_percentiles_rise_strictly_and_never_reach_the_ends_however_the_samples_tie(samples):
    percentiles = Calibration.fit(np.array(samples, float)).percentiles(np.linspace(-60, 60, 500))
    assert (np.diff(percentiles) > 0).all()
    assert 0 < percentiles[0] < percentiles[-1] < 1

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from proxywatch.models.detectors.detectors import DetectorSet, Growth, Recipe, drop_isolated
from proxywatch.models.detectors.grid import nearest, snap

SELVES = arrays(np.int8, array_shapes(min_dims=2, max_dims=2, max_side=12)).map(lambda own: own.astype(np.float32))
CENTRES = st.sampled_from(["anywhere", "corners", "near self"])
GROWTHS = st.builds(Growth, st.floats(0, 40), st.booleans(), CENTRES, st.just(0.95), st.just(20))


def cloud(count, features=2, seed=0):
    return snap(np.random.default_rng(seed).normal(0, 12, (count, features)))


def generate(own, **recipe):
    return DetectorSet.generate(own, Recipe(**recipe), np.random.default_rng(0))


@settings(derandomize=True, deadline=None, max_examples=150)
@given(SELVES, st.sampled_from([None, 1, 3, 4]), st.none() | GROWTHS)
def test_no_detector_matches_self(own, bits, growth):
    assert not generate(own, bits=bits, growth=growth, isolated_share=0).match(own).any()


@pytest.mark.parametrize(
    "recipe",
    [{"growth": None}, {"bits": None, "growth": Growth(centres="anywhere")}, {"growth": Growth(strict=True)}, {}],
    ids=["b", "v", "b-v strict", "b-v mild"],
)
def test_detectors_match_what_is_far_from_self(recipe):
    anywhere = snap(np.random.default_rng(1).uniform(-128, 128, (2000, 2)))
    assert generate(cloud(500), **recipe).match(anywhere[np.abs(anywhere).max(axis=1) > 70]).mean() > 0.98


@pytest.mark.parametrize("strict", [False, True])
def test_only_mild_spheres_overlap(strict):
    spheres = generate(cloud(300), bits=None, growth=Growth(strict=strict, centres="anywhere", most=40)).spheres
    radii, (later, earlier) = np.sqrt(spheres.squared_radii), np.tril_indices(spheres.count, -1)
    distances = np.linalg.norm(spheres.centres[later] - spheres.centres[earlier], axis=1)
    assert (distances >= radii[earlier]).all()
    # A sphere is never smaller than one step of the grid.
    assert (distances >= radii[earlier] + radii[later] - 1).all() == strict


def test_spheres_go_only_where_binary_detectors_leave_holes():
    detectors = generate(cloud(500, features=5))
    assert detectors.spheres.count
    assert not detectors.binary.match(detectors.spheres.centres).any()


def test_growth_ends_when_self_fills_the_space():
    assert generate(cloud(50), growth=Growth(self_radius=1000)).spheres.count == 0


def test_a_few_like_attacks_in_self_are_dropped():
    dirty = np.vstack([cloud(2000), np.full((4, 2), 100, np.float32)])
    assert drop_isolated(dirty, 0.01, np.random.default_rng(0)).max() < 100


def test_missing_feature_is_taken_from_the_most_similar_prototype():
    detectors = generate(np.vstack([cloud(200) / 4 - 60, cloud(200) / 4 + 60]).round())
    completed = detectors.complete(np.array([[60, np.nan], [np.nan, -60]], np.float32))
    assert completed.ravel() == pytest.approx([60, 60, -60, -60], abs=10)


def test_distances_are_exact_at_the_limits_of_the_grid():
    points = np.random.default_rng(0).choice([-128, -127, 126, 127], (40, 256))
    exact = ((points[:30, None] - points[30:]) ** 2).sum(axis=2).min(axis=1)
    assert (nearest(points[:30].astype(np.float32), points[30:].astype(np.float32))[1] == exact).all()

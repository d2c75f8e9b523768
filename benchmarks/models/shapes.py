"""Compares b, v and b-v detectors, mild and strict, on two shapes in the plane, and draws them."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.path import Path as Outline
from numpy.typing import NDArray

from benchmarks.models.setting import PICTURES, print_table
from benchmarks.models.variants import TITLES, measure, published_variants
from proxywatch.models.detectors.detectors import DetectorSet, Growth
from proxywatch.models.detectors.grid import REACH, Points

SELF_SAMPLES = 1000
VARIANTS = published_variants(bits=4, growth=Growth(self_radius=5, centres="anywhere", coverage=0.99, most=1000))
PLANE = np.mgrid[-REACH:REACH, -REACH:REACH].reshape(2, -1).T.astype(np.float32)


def in_ring(points: Points) -> NDArray[np.bool_]:
    return np.abs(np.linalg.norm(points, axis=1) - 80) < 25


def in_pentagram(points: Points) -> NDArray[np.bool_]:
    corners = np.resize([120, 46], 10) * 1j * np.exp(2j * np.pi * np.arange(10) / 10)
    return Outline(np.column_stack([corners.real, corners.imag])).contains_points(points)


SHAPES: dict[str, Callable[[Points], NDArray[np.bool_]]] = {"ring": in_ring, "pentagram": in_pentagram}


def draw(axes: Axes, own: Points, detectors: DetectorSet) -> None:
    if detectors.binary:
        covered = detectors.binary.match(PLANE).reshape(2 * REACH, -1).T
        axes.imshow(covered, "Oranges", vmin=0, vmax=4, origin="lower", extent=(-REACH, REACH, -REACH, REACH))
    if spheres := detectors.spheres:
        for centre, squared_radius in zip(spheres.centres, spheres.squared_radii, strict=True):
            axes.add_patch(Circle(centre, squared_radius**0.5, alpha=0.25, edgecolor="navy", linewidth=0.5))
    axes.plot(*own.T, "k.", markersize=1)
    axes.set(xlim=(-REACH, REACH), ylim=(-REACH, REACH), xticks=[], yticks=[], aspect="equal")


def main() -> None:
    figure = Figure(figsize=(11, 4.8), layout="constrained")
    rows = []
    for (shape, contains), panels in zip(SHAPES.items(), figure.subplots(len(SHAPES), len(VARIANTS)), strict=True):
        inside = contains(PLANE)
        own = np.random.default_rng(0).choice(PLANE[inside], SELF_SAMPLES, replace=False)
        for (name, recipe), axes in zip(VARIANTS.items(), panels, strict=True):
            rows.append([shape, name, *measure(recipe, own, PLANE, ~inside)])
            draw(axes, own, DetectorSet.generate(own, recipe, np.random.default_rng(0)))
            axes.set_title(name)
    print_table(("Shape", *TITLES), rows)
    figure.savefig(PICTURES / "detectors-on-shapes.png", dpi=80)


if __name__ == "__main__":
    main()

"""What `proxywatch train` prints."""

import sys
from pathlib import Path

import polars as pl

from proxywatch.config.schema import Thresholds
from proxywatch.detect.model import Model
from proxywatch.detect.training.from_lists import Trained
from proxywatch.detect.training.validation import Figures
from proxywatch.trainer import Training

_TITLES = ("AUC", "caught at 1% false", "caught at 0.1% false")


def print_training(training: Training, thresholds: Thresholds, path: Path) -> None:
    outcome, current = training.outcome, training.current
    for warning in training.warnings:
        print(warning, file=sys.stderr)
    unwanted = ", ".join(f"{count:,} {category}" for category, count in outcome.learnt.items()) or "none"
    print(f"Read {training.requests:,} requests.")
    print(f"Ordinary destinations: {outcome.earlier.height:,} to learn from, and {outcome.later.height:,} later ones.")
    print(f"Unwanted sites: {unwanted}.\n")

    _row("", "new", "current" if current.trained_at else "starter")
    for test in filter(None, (outcome.on_lists, outcome.on_exam)):
        print(f"{test.title} ({test.new.unwanted:,})")
        for cells in zip(_TITLES, _cells(test.new), _cells(test.current), strict=True):
            _row(*cells)
    print("Later destinations that would alert")
    new, old = (_alerting(model, outcome.later, thresholds) for model in (outcome.model, current))
    for cells in zip((f"bpn at {thresholds.bpn:g}", f"detectors at {thresholds.detectors:g}"), new, old, strict=True):
        _row(*cells)

    print()
    if training.written:
        print(*outcome.notes, *outcome.model.untrained, f"Wrote {path}", sep="\n")
    else:
        print(f"The new model is clearly worse, so {path} stays as it is. Check the lists, or pass --force.")


def print_from_lists(trained: Trained, unwanted: int, ordinary: int, path: Path) -> None:
    print(f"Learnt from {unwanted:,} unwanted and {ordinary:,} ordinary destinations.")
    if figures := trained.figures:
        print(f"In a trial run without {figures.unwanted:,} of the unwanted and {figures.ordinary:,} of the ordinary")
        for cells in zip(_TITLES, _cells(figures), strict=True):
            _row(*cells)
    print(*trained.model.untrained, f"Wrote {path}", sep="\n")


def _cells(figures: Figures) -> list[str]:
    return [f"{figures.auc:.3f}", f"{figures.recall_at_1_in_100:.1%}", f"{figures.recall_at_1_in_1000:.1%}"]


def _alerting(model: Model, later: pl.DataFrame, thresholds: Thresholds) -> list[str]:
    parts = (
        (model.score_destinations(later)["bpn"], thresholds.bpn),
        (model.score_requests(later), thresholds.detectors),
    )
    return [f"{(scores >= least).sum():,}" if scores.count() else "-" for scores, least in parts]


def _row(title: str, *cells: str) -> None:
    print(f"  {title:<36}" + "".join(f"{cell:>9}" for cell in cells))

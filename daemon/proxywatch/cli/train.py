"""`proxywatch train`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import polars as pl
import typer
from rich.console import Console
from rich.progress import Progress as Bars

from proxywatch.base.errors import InputError
from proxywatch.cli.options import ConfigOption, required_config
from proxywatch.config.schema import Thresholds
from proxywatch.models.model import Model
from proxywatch.models.network.dotless import EPOCHS, Descent
from proxywatch.models.training.from_lists import Trained, train_from_lists
from proxywatch.models.training.labelled import sample_lists
from proxywatch.models.training.options import Progress, TrainingOptions
from proxywatch.models.training.validation import Figures
from proxywatch.service import trainer
from proxywatch.service.trainer import Training


class Encoding(StrEnum):
    NGRAMS = "ngrams"
    DOTLESS = "dotless"


class Overlap(StrEnum):
    MILD = "mild"
    STRICT = "strict"


def train(
    logs: Annotated[
        list[Path] | None, typer.Argument(metavar="[LOG]...", help="Default: all the sources.", readable=False)
    ] = None,
    config: ConfigOption = None,
    unwanted: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Train the network alone, from lists. Repeat for more.", readable=False),
    ] = None,
    ordinary: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="The lists to set against --unwanted.", readable=False)
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="Default: the config's model.", readable=False)
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32, help="The same seed and data give the same model.")] = 0,
    force: Annotated[bool, typer.Option("--force", help="Write the model even if it is clearly worse.")] = False,
    encoding: Annotated[
        Encoding, typer.Option(help="dotless is Om and Sarkar's network, which is no better than chance.")
    ] = Encoding.NGRAMS,
    hidden: Annotated[int | None, typer.Option(min=1, max=100, help="For dotless: 2, 5 or 10 (default).")] = None,
    epochs: Annotated[int | None, typer.Option(min=1, help="For dotless. Default: 50,000.")] = None,
    overlap: Annotated[Overlap, typer.Option(help="How far real-valued detectors may overlap.")] = Overlap.MILD,
) -> None:
    dotless = _descent(encoding, hidden, epochs)
    if not unwanted and not ordinary:
        settings = required_config(config)
        with _progress() as progress:
            options = TrainingOptions(seed, dotless, overlap == Overlap.STRICT, progress)
            training = trainer.train(settings, logs or (), options, force or dotless is not None, out)
        _print_training(training, settings.thresholds, out or settings.model_path)
        return

    if logs or not (unwanted and ordinary and out):
        raise InputError(
            "to train from lists, give --unwanted, --ordinary and --out, and no log; repeat a flag for more"
        )
    bad, good = sample_lists(unwanted, seed), sample_lists(ordinary, seed, ordinary=True)
    with _progress() as progress:
        trained = train_from_lists(bad, good, TrainingOptions(seed, dotless, progress=progress), datetime.now(UTC))
    trained.model.save(out)
    _print_from_lists(trained, bad.height, good.height, out)


def _descent(encoding: Encoding, hidden: int | None, epochs: int | None) -> Descent | None:
    if encoding == Encoding.DOTLESS:
        return Descent(hidden or 10, epochs or EPOCHS)
    if hidden or epochs:
        raise InputError("--hidden and --epochs go with --encoding dotless")
    return None


@contextmanager
def _progress() -> Iterator[Progress]:
    """A bar for each stage on a terminal, and elsewhere a line."""
    console = Console(stderr=True)
    with Bars(console=console, transient=True, disable=not console.is_terminal) as bars:

        def begin(stage: str) -> Callable[[float], None]:
            title = "Reading logs" if stage == "logs" else f"Learning {stage}"
            if bars.disable:
                print(f"{title}...", file=sys.stderr)
            task = bars.add_task(title, total=1)
            return lambda share: bars.advance(task, share)

        yield begin


_FIGURES = ("AUC", "caught at 1% false", "caught at 0.1% false")


def _print_training(training: Training, thresholds: Thresholds, path: Path) -> None:
    result, current = training.result, training.current
    for warning in training.warnings:
        print(warning, file=sys.stderr)
    unwanted = ", ".join(f"{count:,} {category}" for category, count in result.learnt.items()) or "none"
    print(f"Read {training.requests:,} requests.")
    print(f"Ordinary destinations: {result.earlier.height:,} to learn from, and {result.later.height:,} later ones.")
    print(f"Unwanted sites: {unwanted}.\n")

    _row("", "new", "current" if current.trained_at else "starter")
    for test in filter(None, (result.on_lists, result.on_exam)):
        print(f"{test.title} ({test.new.unwanted:,})")
        for cells in zip(_FIGURES, _cells(test.new), _cells(test.current), strict=True):
            _row(*cells)
    print("Later destinations that would alert")
    new, old = (_alerting(model, result.later, thresholds) for model in (result.model, current))
    for cells in zip((f"bpn at {thresholds.bpn:g}", f"detectors at {thresholds.detectors:g}"), new, old, strict=True):
        _row(*cells)

    print()
    if training.written:
        print(*result.notes, *result.model.untrained, f"Wrote {path}", sep="\n")
    else:
        print(f"The new model is clearly worse, so {path} stays as it is. Check the lists, or pass --force.")


def _print_from_lists(trained: Trained, unwanted: int, ordinary: int, path: Path) -> None:
    print(f"Learnt from {unwanted:,} unwanted and {ordinary:,} ordinary destinations.")
    if figures := trained.figures:
        print(f"In a trial run without {figures.unwanted:,} of the unwanted and {figures.ordinary:,} of the ordinary")
        for cells in zip(_FIGURES, _cells(figures), strict=True):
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

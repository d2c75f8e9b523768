"""`proxywatch train`."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from proxywatch.cli.options import ConfigOption, required_config
from proxywatch.detect.training.options import Options, Progress
from proxywatch.errors import InputError

if TYPE_CHECKING:
    from proxywatch.detect.bpn.dotless import Descent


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
    """Learn from the site's logs, lists and decisions, and write the model."""
    from proxywatch import trainer
    from proxywatch.cli.trainreport import print_from_lists, print_training
    from proxywatch.detect.listfile import expand
    from proxywatch.detect.training.from_lists import train_from_lists
    from proxywatch.detect.training.labelled import sample_lists

    dotless = _descent(encoding, hidden, epochs)
    if not unwanted and not ordinary:
        settings = required_config(config)
        with _progress() as progress:
            options = Options(seed, dotless, overlap == Overlap.STRICT, progress)
            training = trainer.train(settings, logs or (), options, force or dotless is not None, out)
        print_training(training, settings.thresholds, out or settings.model_path)
        return

    if logs or not (unwanted and ordinary and out):
        raise InputError(
            "to train from lists, give --unwanted, --ordinary and --out, and no log; repeat a flag for more"
        )
    bad, good = sample_lists(expand(unwanted), seed), sample_lists(expand(ordinary), seed, ordinary=True)
    with _progress() as progress:
        trained = train_from_lists(bad, good, Options(seed, dotless, progress=progress), datetime.now(UTC))
    trained.model.save(out)
    print_from_lists(trained, bad.height, good.height, out)


def _descent(encoding: Encoding, hidden: int | None, epochs: int | None) -> "Descent | None":
    from proxywatch.detect.bpn.dotless import EPOCHS, Descent

    if encoding == Encoding.DOTLESS:
        return Descent(hidden or 10, epochs or EPOCHS)
    if hidden or epochs:
        raise InputError("--hidden and --epochs go with --encoding dotless")
    return None


@contextmanager
def _progress() -> Iterator[Progress]:
    """A bar for each stage on a terminal, and elsewhere a line."""
    from rich.console import Console
    from rich.progress import Progress as Bars

    console = Console(stderr=True)
    with Bars(console=console, transient=True, disable=not console.is_terminal) as bars:

        def begin(stage: str) -> Callable[[float], None]:
            title = "Reading logs" if stage == "logs" else f"Learning {stage}"
            if bars.disable:
                print(f"{title}...", file=sys.stderr)
            task = bars.add_task(title, total=1)
            return lambda share: bars.advance(task, share)

        yield begin

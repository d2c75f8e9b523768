"""Trains the local model on the earlier traffic, and calibrates and tests it on the later."""

from dataclasses import dataclass, replace
from datetime import datetime

import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.models.model import Model
from proxywatch.models.network.scorer import DestinationScorer, Readers
from proxywatch.models.training.detectors import train_detectors
from proxywatch.models.training.examples import LocalExamples
from proxywatch.models.training.from_lists import NO_ADDRESSES, NO_NAMES
from proxywatch.models.training.labelled import FAMILY, bound_categories, held_out, label, sample, with_sites
from proxywatch.models.training.networks import calibrate, train_addresses, train_dotless, train_names
from proxywatch.models.training.options import TrainingOptions
from proxywatch.models.training.validation import Figures, validate

# Hosts or bare addresses. Fewer can say little about one in 1,000.
LEAST_DESTINATIONS = 200

_LATER = 0.45
_LEAST_NAMES = 10
_LEAST_ADDRESSES = 50
_LEAST_BRANDS_TO_HOLD_OUT = 100
_HELD_OUT = 0.1
_EXAM_SIZE = 500


@dataclass(frozen=True)
class Comparison:
    title: str
    new: Figures
    current: Figures


@dataclass(frozen=True)
class TrainingResult:
    model: Model
    learnt: dict[str, int]  # unwanted sites, by category
    earlier: pl.DataFrame  # the ordinary first requests that it was trained on
    later: pl.DataFrame  # and those that it was calibrated on
    on_lists: Comparison | None
    on_exam: Comparison | None  # on what the current model was tested on, where the lists have changed since
    notes: list[str]

    @property
    def clearly_worse(self) -> bool:
        """To do worse on names that have left the lists is no fault in a model that does better on the new ones."""
        if self.on_lists and self.on_lists.current.clearly_below(self.on_lists.new):
            return False
        return any(test.new.clearly_below(test.current) for test in (self.on_lists, self.on_exam) if test)


def train_local(
    examples: LocalExamples, starter: Model, current: Model, options: TrainingOptions, now: datetime
) -> TrainingResult:
    """A part with too little data stays as it is in `current`."""
    plain = examples.ordinary.filter(~pl.col("suspect"))
    requests = examples.ordinary.filter(pl.col("outcome") == "allowed")
    names = plain["host"].count()
    if max(names, requests.height) < LEAST_DESTINATIONS:
        raise InputError(
            f"too little traffic to train on: it takes allowed requests to at least {LEAST_DESTINATIONS} different "
            f"hosts or addresses that are not listed, and these logs have {requests.height:,}; "
            "a working day of logs is a good amount"
        )
    earlier, later = _split(plain)
    known = starter.network.readers.categories
    unwanted = bound_categories(examples.unwanted, _LEAST_NAMES, known)
    spare = FAMILY.n_unique().over("category") >= _LEAST_BRANDS_TO_HOLD_OUT
    unwanted = unwanted.with_columns(exam=held_out(unwanted, _HELD_OUT) & spare & (pl.col("weight") == 1))
    exam, unwanted = unwanted.filter("exam").drop("exam"), unwanted.filter(~pl.col("exam")).drop("exam")
    ordinary = pl.concat([examples.cleared, with_sites(label(earlier, None))])

    untrained, notes = [], []
    if options.dotless:
        network = calibrate(Readers(None, train_dotless(pl.concat([unwanted, ordinary]), options)), later)
        untrained.append(NO_NAMES)
    else:
        network, shortfall = _train_network(unwanted, ordinary, later, starter, current, options, names)
        untrained += shortfall

    detectors = current.detectors
    if requests.height >= LEAST_DESTINATIONS:
        detectors = train_detectors(*_split(requests), options)
    else:
        need = f"it takes allowed requests to {LEAST_DESTINATIONS} destinations, and the logs had {requests.height}."
        if detectors:
            notes.append(f"The current detector set stays: {need}")
        else:
            untrained.append(f"The detector set is not trained: {need}")

    def compare(title: str, tested: pl.DataFrame) -> Comparison | None:
        new, old = (validate(scorer.readers, tested, later) for scorer in (network, current.network))
        return Comparison(title, new, old) if new and old else None

    exam = exam.unique("site", keep="first", maintain_order=True)
    exam_names = sample(exam.drop_nulls("host").with_columns(ip=None), _EXAM_SIZE, seed=0)["host"].sort().to_list()
    former = pl.DataFrame({"host": current.exam, "ip": None}, {"host": pl.String, "ip": pl.String})
    changed = len(set(current.exam) - set(exam_names)) > len(current.exam) / 2
    sizes = unwanted.group_by("category").agg(pl.col("site").n_unique()).sort("category")
    return TrainingResult(
        Model(network, detectors, now, untrained, exam_names),
        {category: count for category, count in sizes.iter_rows() if category in network.readers.categories},
        earlier,
        later,
        compare("Listed sites held out", exam),
        compare("Sites listed at the last training", former) if changed else None,
        notes,
    )


def _split(firsts: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    cut = round(firsts.height * (1 - _LATER))
    return firsts.head(cut), firsts.slice(cut)


def _train_network(
    unwanted: pl.DataFrame,
    ordinary: pl.DataFrame,
    later: pl.DataFrame,
    starter: Model,
    current: Model,
    options: TrainingOptions,
    names: int,
) -> tuple[DestinationScorer, list[str]]:
    """Also returns sentences on what it could not learn."""
    untrained = []
    start = starter.network.readers.names
    assert start
    enough = pl.col("site").n_unique().over("category") >= _LEAST_NAMES
    named = unwanted.drop_nulls("host").filter(enough | pl.col("category").is_in(start.categories))
    spread_out = min(ordinary["host"].count(), later["host"].count()) >= LEAST_DESTINATIONS // 4
    borrowed = None
    if names < LEAST_DESTINATIONS or not spread_out:
        borrowed = current.network if current.network.readers.names else starter.network
        reader = borrowed.readers.names
        untrained.append(
            f"Names are scored as before, not by these logs: it takes {LEAST_DESTINATIONS} ordinary host names, "
            f"spread over the logs, and they had {names}."
        )
    elif named.is_empty():
        reader = start
        untrained.append(
            f"The network knows only the starter's categories ({', '.join(start.categories)}): "
            f"it takes {_LEAST_NAMES} listed or denied names to learn another."
        )
    else:
        reader = train_names(pl.concat([named, ordinary]), options, start)

    located = unwanted.drop_nulls("ip").filter(pl.col("ip").n_unique().over("category") >= _LEAST_ADDRESSES)
    if located.is_empty() or min(ordinary["ip"].count(), later["ip"].count()) < _LEAST_ADDRESSES:
        addresses = None
        untrained.append(f"{NO_ADDRESSES[:-1]}: it takes {_LEAST_ADDRESSES} listed addresses in a category.")
    else:
        addresses = train_addresses(pl.concat([located, ordinary]), options)

    scorer = calibrate(Readers(reader, addresses), later)
    if borrowed:
        # The borrowed percentiles know nothing of what an address adds.
        by_both = scorer.by_both if addresses else None
        scorer = replace(scorer, by_name=borrowed.by_name, by_both=by_both or borrowed.by_name)
    return scorer, untrained

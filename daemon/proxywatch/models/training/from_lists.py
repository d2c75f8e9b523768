"""Trains the network alone, from lists of unwanted and ordinary destinations."""

from datetime import datetime
from typing import NamedTuple

import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.models.calibration import LEAST_SAMPLES
from proxywatch.models.model import Model
from proxywatch.models.network.scorer import Readers
from proxywatch.models.training.labelled import bound_categories, held_out, with_sites
from proxywatch.models.training.networks import calibrate, train_addresses, train_dotless, train_names
from proxywatch.models.training.options import TrainingOptions
from proxywatch.models.training.validation import Figures, validate

LEAST_UNWANTED = 5
LEAST_ORDINARY = 20

NO_DETECTORS = (
    "The detector set is not trained, so odd uploads and tunnels raise no alert: run `proxywatch train` on logs."
)
NO_ADDRESSES = "The network has not learnt addresses, so a bare address gets no score from it."
NO_NAMES = "The network has not learnt names, so only addresses get a score from it."

_MOST_CALIBRATING = 4000
_VALIDATING = 0.1


class Trained(NamedTuple):
    model: Model
    figures: Figures | None  # of a trial run that did without some of the unwanted


def train_from_lists(
    unwanted: pl.DataFrame, ordinary: pl.DataFrame, options: TrainingOptions, now: datetime
) -> Trained:
    listed = pl.coalesce("host", "ip").str.strip_prefix("www.")
    ordinary = with_sites(ordinary.filter(~listed.is_in(unwanted.select(listed).to_series().implode())))
    unwanted = with_sites(bound_categories(unwanted, LEAST_UNWANTED))
    columns = [column for column in ("host", "ip") if _enough(unwanted, ordinary, column)]
    if not columns:
        raise InputError(
            f"too little to train on: it takes at least {LEAST_UNWANTED} unwanted and {LEAST_ORDINARY} ordinary names, "
            f"or as many addresses, and thousands to do well; found {_counted(unwanted)} unwanted, "
            f"and {_counted(ordinary)} ordinary"
        )

    aside = held_out(ordinary, min(0.3, _MOST_CALIBRATING / ordinary.height))
    if any(not LEAST_SAMPLES <= ordinary.filter(aside)[name].count() <= ordinary[name].count() / 2 for name in columns):
        # Too few brands to split by.
        alike = pl.struct(pl.col("host", "ip").is_null())
        aside = ordinary.select(pl.int_range(pl.len()).over(alike) % 3 == 0).to_series()
    learning, calibrating = ordinary.filter(~aside), ordinary.filter(aside)

    def fit(examples: pl.DataFrame, run: str) -> Readers:
        both = pl.concat([examples, learning])
        if options.dotless:
            return Readers(None, train_dotless(both, options))
        return Readers(
            train_names(both, options, stage=f"names{run}") if "host" in columns else None,
            train_addresses(both, options, stage=f"addresses{run}") if "ip" in columns else None,
        )

    exam, figures = held_out(unwanted, _VALIDATING), None
    if not options.dotless and exam.any() and all(_enough(unwanted.filter(~exam), ordinary, name) for name in columns):
        figures = validate(fit(unwanted.filter(~exam), ", trial run"), unwanted.filter(exam), calibrating)
    readers = fit(unwanted, "")
    untrained = [NO_DETECTORS, *[NO_NAMES] * (not readers.names), *[NO_ADDRESSES] * (not readers.addresses)]
    return Trained(Model(calibrate(readers, calibrating), None, now, untrained), figures)


def _enough(unwanted: pl.DataFrame, ordinary: pl.DataFrame, column: str) -> bool:
    # A few stray addresses in a list of names teach nothing.
    least = max(LEAST_UNWANTED, min(unwanted.height // 5, 50))
    return unwanted[column].count() >= least and ordinary[column].count() >= LEAST_ORDINARY


def _counted(destinations: pl.DataFrame) -> str:
    return f"{destinations['host'].count():,} names and {destinations['ip'].count():,} addresses"

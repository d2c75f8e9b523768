"""What a site's name says of it: how much it resembles the sites that are unwanted here, and which kind of them."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.lists.lists import Lists
from proxywatch.models.model import Model, by_name, shared_starter
from proxywatch.models.network.reasons import LEAST_RESEMBLANCE
from proxywatch.names.sites import are_tenants

# The starter's categories, by the names that published lists give them.
_STARTER_CATEGORIES = {
    "piracy": r"pira[ct]|warez|torrent",
    "gambling": r"gambl|casino|betting",
    "adult": r"adult|porn|nsfw|xxx",
    "games": r"games?\b|gaming",
    "proxy": r"prox[yi]|vpn|redirector|anonymi|bypass",
    "phishing": r"phish",
    "malware": r"malware|threat|\btif\b",
}
# These are in logits. A kind that the lists here leave alone needs more evidence, and so does a tenant's name, which
# is often made by a machine.
_UNLISTED, _TENANT = 2.0, 3.0
# By this much a name must favour another category than its trigger's.
_OVERRULES = 2.0


def name_is_blatant() -> pl.Expr:
    return (pl.col("bpn") >= 0.99).fill_null(False)


def name_is_telling() -> pl.Expr:
    return (pl.col("bpn") >= 0.9).fill_null(False)


def resemblance(sites: pl.Series, led_from: pl.Series, lists: Lists, model: Model) -> pl.DataFrame:
    """`led_from` has the category of each site's trigger, or null.

    `like_listed` and `like_trigger` are logits, and `category` is the one that fits both the name and the trigger best.
    """
    listed = {name for file in lists.files if file.role == "blocklist" for name in file.names}
    # The starter knows more names, and the local model knows these lists. Their mean beats either.
    readings = [_read(one, sites, led_from, listed) for one in (model, shared_starter())]
    local, scores = readings[0], model.score_names(sites)
    means = {name: (readings[0][name] + readings[1][name]) / 2 for name in ("like_listed", "like_trigger")}
    overrules = (
        name_is_telling() & (pl.col("most") >= LEAST_RESEMBLANCE) & ~(pl.col("margin") < _OVERRULES).fill_null(False)
    )
    return local.hstack(scores["bpn",]).select(
        "bpn",
        tenant=are_tenants(sites),
        like_listed=means["like_listed"],
        like_trigger=means["like_trigger"].fill_null(local["like_trigger"]).fill_null(means["like_listed"] - 1),
        category=pl.when(overrules).then("likeliest").otherwise(led_from),
    )


def name_reasons(sites: pl.Series, categories: pl.Series, model: Model) -> list[str | None]:
    """Says what in each name resembles that category, if anything does."""
    outputs = [_output_for(category, model.network.readers.categories) for category in categories]
    return model.category_reasons(by_name(sites), outputs)


def _read(model: Model, sites: pl.Series, led_from: pl.Series, listed: set[str]) -> pl.DataFrame:
    outputs, logits = _logits(model, sites)
    wanted = {_output_for(category, outputs) for category in listed}.intersection(outputs) or set(outputs)
    weighed = logits - [_UNLISTED * (output not in wanted) for output in outputs]
    places = {one: outputs.index(out) for one in led_from.unique() if (out := _output_for(one, outputs))}
    place = led_from.replace_strict(places, default=-1, return_dtype=pl.Int64).to_numpy()
    like_trigger = np.where(place >= 0, logits[np.arange(len(sites)), place], np.nan)
    return pl.DataFrame(
        {
            "like_listed": np.logaddexp.reduce(weighed, axis=1),
            "like_trigger": like_trigger,
            "likeliest": pl.Series(outputs).gather(weighed.argmax(axis=1)),
            "most": logits[np.arange(len(sites)), weighed.argmax(axis=1)],
            "margin": weighed.max(axis=1) - like_trigger,
        },
        nan_to_null=True,
    )


def _logits(model: Model, sites: pl.Series) -> tuple[list[str], NDArray[np.float64]]:
    outputs, logits = model.name_logits(sites)
    # The network reads no further than the Public Suffix List, which lacks many hosting services.
    tenants = np.flatnonzero(are_tenants(sites))
    alone = model.name_logits(sites.gather(tenants).str.replace(r"\..*", ".com"))[1]
    logits[tenants] = np.maximum(logits[tenants], alone - _TENANT)
    return outputs, logits


def _output_for(category: str | None, outputs: list[str]) -> str | None:
    if category is None or category in outputs:
        return category
    akin = (name for name, pattern in _STARTER_CATEGORIES.items() if re.search(pattern, category.casefold()))
    return next((name for name in akin if name in outputs), None)

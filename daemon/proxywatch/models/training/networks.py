"""Trains the networks that read names and addresses, and calibrates them."""

from dataclasses import replace

import numpy as np
import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.models.calibration import LEAST_SAMPLES, Calibration
from proxywatch.models.network.dotless import descend, encode_dotless
from proxywatch.models.network.inputs import NAME_BITS, PREFIX_BITS, Floats
from proxywatch.models.network.learning import HIDDEN, Examples, Regime, blank_network, learn
from proxywatch.models.network.network import Network
from proxywatch.models.network.scorer import ADDRESS, BOTH, ENCODERS, NAME, DestinationScorer, Reader, Readers
from proxywatch.models.training.labelled import FAMILY, sample
from proxywatch.models.training.options import TrainingOptions

NAME_REGIME = Regime(epochs=6, rate=0.7, decay=0.003, dropout=0.25)
ADDRESS_REGIME = Regime(epochs=3, rate=0.4, decay=0, dropout=0)

# An output of the starter network is taken over by a category for which it says, on average, at least this.
_AKIN = 1.0
# In logits: a category that is not listed here needs this much more evidence.
_UNLISTED = 1.0
_MOST_DOTLESS_PER_CLASS = 100
_ENOUGH_BARE = 300


def train_names(
    examples: pl.DataFrame, options: TrainingOptions, start: Reader | None = None, stage: str = "names"
) -> Reader:
    """With `start`, carries on from what that network knows. `examples` is a labelled frame with sites."""
    named = examples.filter(pl.col("host").is_not_null())
    encoding = start.encoding if start else _name_encoding(named)
    if encoding == "site":
        named = named.unique(["site", "category"], keep="first", maintain_order=True)
    # Fifty mirrors of one brand teach less than fifty brands.
    named = named.with_columns(pl.col("weight") / pl.len().over(FAMILY, "category") ** 0.25)
    rng = np.random.default_rng(options.seed)
    if start:
        categories, network = _inherit(start, named, rng)
    else:
        categories = _categories(named)
        network = blank_network(2**NAME_BITS, HIDDEN, len(categories), rng)
    learnt = learn(network, _encode(named, "host", encoding, categories), NAME_REGIME, rng, options.progress(stage))
    return Reader(encoding, categories, learnt)


def train_addresses(examples: pl.DataFrame, options: TrainingOptions, stage: str = "addresses") -> Reader:
    located = examples.filter(pl.col("ip").is_not_null()).unique(["site", "ip"], keep="first", maintain_order=True)
    categories, rng = _categories(located), np.random.default_rng(options.seed)
    network = blank_network(2**PREFIX_BITS, HIDDEN, len(categories), rng)
    encoded = _encode(located, "ip", "prefixes", categories)
    return Reader("prefixes", categories, learn(network, encoded, ADDRESS_REGIME, rng, options.progress(stage)))


def train_dotless(examples: pl.DataFrame, options: TrainingOptions) -> Reader:
    """Every epoch goes over every pattern, so 50,000 of them allow only a small sample."""
    assert options.dotless
    ipv4 = examples.filter(~pl.col("ip").str.contains(":", literal=True))
    classes = [ipv4.filter(pl.col("category").is_null() == ordinary) for ordinary in (False, True)]
    if any(rows.is_empty() for rows in classes):
        raise InputError(
            "the dotless encoding needs IPv4 addresses, both unwanted and ordinary; "
            f"found {classes[0].height:,} and {classes[1].height:,}"
        )
    patterns = pl.concat(sample(rows, _MOST_DOTLESS_PER_CLASS, options.seed) for rows in classes)
    inputs, unwanted = encode_dotless(patterns["ip"].to_list()), patterns["category"].is_not_null().to_numpy()
    rng = np.random.default_rng(options.seed)
    return Reader(
        "dotless", ["unwanted"], descend(inputs, unwanted, options.dotless, rng, options.progress("addresses"))
    )


def calibrate(readers: Readers, ordinary: pl.DataFrame) -> DestinationScorer:
    """`ordinary` must be destinations that the readers were not trained on."""
    nothing = pl.lit(None, pl.String)
    bare = ordinary.filter(pl.col("host").is_null())

    def fit(kind: int, destinations: pl.DataFrame) -> Calibration | None:
        kinds, raw, _ = readers.weigh(destinations)
        return Calibration.fit(raw[kinds == kind]) if (kinds == kind).sum() >= LEAST_SAMPLES else None

    by_name = fit(NAME, ordinary.with_columns(ip=nothing))
    # The dotless network reads the address of a named destination too.
    enough_bare = bare.height >= _ENOUGH_BARE and readers.names is not None
    by_address = fit(ADDRESS, bare if enough_bare else ordinary.with_columns(host=nothing))
    return DestinationScorer(readers, by_name, by_address, fit(BOTH, ordinary) or by_name)


def _categories(examples: pl.DataFrame) -> list[str]:
    return examples["category"].drop_nulls().unique().sort().to_list()


def _encode(examples: pl.DataFrame, column: str, encoding: str, categories: list[str]) -> Examples:
    classes = (examples["category"].cast(pl.Enum(categories)).to_physical().cast(pl.Int64) + 1).fill_null(0)
    weights = examples["weight"].cast(pl.Float32).to_numpy()
    return Examples(ENCODERS[encoding](examples[column].to_list()), classes.to_numpy(), weights)


def _name_encoding(named: pl.DataFrame) -> str:
    """A list of sites leaves their subdomains out. To read subdomains then would teach that any is a good sign."""
    deep = (pl.col("host").str.strip_prefix("www.").str.len_bytes() > pl.col("site").str.len_bytes()).mean()
    shares = dict(named.group_by("category").agg(deep).iter_rows())
    ordinary = shares.pop(None)
    return "host" if ordinary > 0.02 and min(shares.values()) > 0.8 * ordinary else "site"


def _inherit(start: Reader, named: pl.DataFrame, rng: np.random.Generator) -> tuple[list[str], Network]:
    """Each category starts from the output of `start` that it is most akin to. The other outputs are kept too."""
    sources: dict[str, int | None] = {}
    for category in _categories(named):
        said = start.logits(named.filter(pl.col("category") == category)["host"].head(2000).to_list()).mean(axis=0)
        akin = int(said.argmax()) if said.max() >= _AKIN else None
        sources[category] = start.categories.index(category) if category in start.categories else akin
    kept = {category: at for at, category in enumerate(start.categories) if at not in sources.values()}
    sources |= kept

    old = start.network
    new = blank_network(len(old.incoming), old.hidden, len(sources), rng)
    incoming: Floats = old.incoming * old.unit
    new.incoming[:, : old.hidden] = incoming[:, : old.hidden]
    for output, (category, source) in enumerate(sources.items()):
        if source is not None:
            new.incoming[:, old.hidden + output] = incoming[:, old.hidden + source]
            new.outgoing[:, output] = old.outgoing[:, source]
            new.output_bias[output] = old.output_bias[source] - _UNLISTED * (category in kept)
    return list(sources), replace(new, hidden_bias=old.hidden_bias.copy())

"""Builds the starter model: `python -m proxywatch.models.training.starter FOLDER`. See ../starter/README.md."""

import random
import string
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import typer
import yaml
from numpy.typing import NDArray

from proxywatch.lists.files import read_list
from proxywatch.models.file import STARTER
from proxywatch.models.model import Model
from proxywatch.models.network.scorer import Readers
from proxywatch.models.training.from_lists import NO_ADDRESSES, NO_DETECTORS
from proxywatch.models.training.labelled import held_out, label, sample, with_sites
from proxywatch.models.training.networks import calibrate, train_names
from proxywatch.models.training.options import TrainingOptions
from proxywatch.names.help import read_names
from proxywatch.names.hosts import canonical_host
from proxywatch.names.sites import brand
from proxywatch.names.world import (
    ADVERT,
    ESTABLISHED,
    PROVIDERS_OWN,
    PUBLIC_INTEREST,
    SHARED_HOSTING,
    WORD,
    WORLD_FILE,
    pack_world,
)


class Material(NamedTuple):
    lists: list[str]
    most: int  # of their names
    made_up: int
    # In logits. Some names say little, and others are seldom unwanted: they must not crowd out the rest.
    handicap: float = 0.0


# Two lists are left out: cryptojacking is mostly random strings and pornography, and jobsearch is mostly phishing.
UNWANTED = {
    "gambling": Material(["gambling"], 8000, 10_000),
    "piracy": Material(["warez", "piracy"], 8000, 10_000, 0.7),
    "adult": Material(["adult"], 15_000, 2000, 1.3),
    "games": Material(["games"], 15_000, 2000, 2.8),
    "proxy": Material(["redirector", "vpn"], 4000, 500, 2.8),
    "malware": Material(["malware"], 6000, 0, 3.3),
    "phishing": Material(["phishing"], 6000, 500, 3.3),
    "generated": Material(["dga"], 5000, 0, 3.3),
}
# Sites of every kind that people visit. These alone set the percentiles.
VISITED = ["opendns-top", "opendns-random"]
TOPICAL = ["bank", "liste_bu", "press", "shopping", "sports"]

_WORDS = STARTER.with_name("words.yaml")
_PUBLIC_INTEREST = STARTER.with_name("public_interest.txt")
_SERVICES = STARTER.with_name("services.txt")
_WILDCARDS = {"#": string.digits, "?": string.ascii_lowercase}
_MADE_UP_ORDINARY = 8000
_LESSER_WEIGHT = 0.5
_CALIBRATING = 0.3
# The very highest of those are pornography and piracy that the lists missed, and would put 0.999 out of reach.
_UNWANTED_AMONG_VISITED = 0.002
_MOST_PER_SUFFIX = 600
_ESTABLISHED_LEARNT, _DOUBTED = 60_000, 0.05
# A run of letters in this many established brands is an ordinary word, or part of one.
_WORD_BRANDS, _WORD_LENGTHS = 12, range(4, 13)

_NOT_LOCAL = "The starter network is serving, which knows nothing of the lists or traffic here."


def build_starter(folder: Path) -> Model:
    words = {name: {kind: text.split() for kind, text in kinds.items()} for name, kinds in _read_words().items()}
    listed = {category: _sites(folder / "unwanted", one.lists, category) for category, one in UNWANTED.items()}
    # Most redirectors are throwaway .tk and .info names, with nothing else to mark them.
    telling = [word for word in ("prox", *words["proxy"]["telling"], *words["proxy"]["usual"]) if len(word) > 2]
    listed["proxy"] = listed["proxy"].filter(pl.col("site").str.contains_any(telling))
    visited, topical, established = (
        _sites(where, names, None).join(pl.concat(listed.values()), "site", "anti", maintain_order="left")
        for where, names in ((folder / "ordinary", VISITED), (folder / "ordinary", TOPICAL), (folder, ["established"]))
    )
    aside = held_out(visited, _CALIBRATING)
    ordinary = pl.concat([visited.filter(~aside), topical.with_columns(weight=_LESSER_WEIGHT)])

    rng, stems = random.Random(0), ordinary["site"].str.replace(r"\..*", "").to_list()
    made_up = [
        _labelled([_make_up(words[category], stems, rng) for _ in range(UNWANTED[category].made_up)], category)
        for category in words
    ]
    # Or any name under a suffix newer than the ordinary lists would be taken for a casino.
    suffixes = [suffix for kinds in words.values() for suffix in kinds["suffixes"] if suffix != "xxx"]
    made_up.append(_labelled([f"{rng.choice(stems)}.{rng.choice(suffixes)}" for _ in range(_MADE_UP_ORDINARY)], None))

    examples = [*(_evened(sites).head(UNWANTED[name].most) for name, sites in listed.items()), ordinary, *made_up]
    # Some established sites are unwanted and on no list here. A first network finds the likeliest, to be left out.
    established = established.join(visited, "site", "anti", maintain_order="left").head(_ESTABLISHED_LEARNT)
    doubts = train_names(pl.concat(examples), TrainingOptions()).logits(established["site"].to_list()).max(axis=1)
    examples.append(established.filter(doubts < np.quantile(doubts, 1 - _DOUBTED)))
    names = train_names(pl.concat(examples), TrainingOptions())
    names.network.output_bias[:] -= [UNWANTED[category].handicap for category in names.categories]
    readers, calibrating = Readers(names, None), visited.filter(aside)
    raw = readers.weigh(calibrating).raw
    scorer = calibrate(readers, calibrating.filter(raw <= np.quantile(raw, 1 - _UNWANTED_AMONG_VISITED)))
    return Model(scorer, None, None, [_NOT_LOCAL, NO_DETECTORS, NO_ADDRESSES])


def build_world(folder: Path) -> NDArray[np.uint64]:
    def names(file: str) -> list[str]:
        # Some of these are whole top-level domains, which a blocklist would have to mark with a dot.
        return list(filter(None, map(canonical_host, (folder / f"{file}.txt").read_text().split())))

    facts: dict[str, int] = defaultdict(int)
    for file, fact in (("adverts", ADVERT), ("public-interest", PUBLIC_INTEREST), ("shared-hosting", SHARED_HOSTING)):
        for name in names(file):
            facts[name] |= fact
    for name in read_names(_PUBLIC_INTEREST):
        facts[name] |= PUBLIC_INTEREST
    # The list of established sites lacks content networks and the like, which a resolver's list has.
    unwanted = {name for one in UNWANTED.values() for file in one.lists for name in names(f"unwanted/{file}")}
    established = names("established")
    resolved = [name for name in names("ordinary/opendns-top") if name not in unwanted]
    for name in (*established, *resolved, *read_names(_SERVICES)):
        facts[name.lstrip(".")] |= PROVIDERS_OWN if name.startswith(".") else ESTABLISHED
    brands = pl.DataFrame({"site": established}).select(brand(pl.col("site"))).to_series().drop_nulls().unique()
    runs = Counter(
        run
        for text in brands
        for run in {text[at : at + size] for size in _WORD_LENGTHS for at in range(len(text) - size + 1)}
    )
    for run, count in runs.items():
        if count >= _WORD_BRANDS:
            facts[run] |= WORD
    return pack_world(facts)


def _read_words() -> dict[str, dict[str, str]]:
    return dict(yaml.safe_load(_WORDS.read_bytes()))


def _sites(folder: Path, names: list[str], category: str | None) -> pl.DataFrame:
    """Keeps whole sites only, shuffled: a listed host says little of the site that it lies in."""
    entries = pl.concat(read_list(folder / f"{name}.txt").entries for name in names).drop_nulls("host")
    whole = with_sites(label(entries, category)).filter(pl.col("host").str.strip_prefix("www.") == pl.col("site"))
    return sample(whole.with_columns(host="site"), whole.height, seed=0)


def _evened(sites: pl.DataFrame) -> pl.DataFrame:
    suffix = pl.col("site").str.replace(r"^[^.]*\.", "")
    kept = (pl.int_range(pl.len()).over(suffix) < _MOST_PER_SUFFIX) | (suffix == "com")
    return sites.filter(kept)


def _make_up(words: dict[str, list[str]], stems: list[str], rng: random.Random) -> str:
    parts = [rng.choice(words["telling"])] if rng.random() < 0.7 else rng.sample(words["usual"], 2)
    # Real names have parts that say nothing, too.
    others = [rng.choice(words["usual"]), rng.choice(words["filler"]), rng.choice(stems)[: rng.randint(3, 6)]]
    if "#" not in parts[0]:
        parts += rng.sample(others, rng.choice((2, 2, 2, 3)) - len(parts))
    rng.shuffle(parts)
    pattern = ("-" if rng.random() < 0.12 else "").join(parts)
    return "".join(rng.choice(_WILDCARDS.get(sign, sign)) for sign in pattern) + f".{rng.choice(words['suffixes'])}"


def _labelled(names: list[str], category: str | None) -> pl.DataFrame:
    return with_sites(label(pl.DataFrame({"host": names, "ip": None}), category, _LESSER_WEIGHT))


def main(folder: Path, out: Path = STARTER) -> None:
    np.save(WORLD_FILE, build_world(folder))
    build_starter(folder).save(out)
    # Unlike a local model it is public, and whoever runs the package must be able to read it.
    out.chmod(0o644)


if __name__ == "__main__":
    typer.run(main)

"""Builds the starter model: `python -m proxywatch.detect.training.starter FOLDER`. See ../starter/README.md."""

from pathlib import Path

import polars as pl
import typer

from proxywatch.detect.bpn.scorer import Readers
from proxywatch.detect.listfile import read_list
from proxywatch.detect.model import Model
from proxywatch.detect.modelinfo import STARTER
from proxywatch.detect.training.from_lists import NO_ADDRESSES, NO_DETECTORS
from proxywatch.detect.training.labelled import held_out, label, sample, with_sites
from proxywatch.detect.training.options import Options
from proxywatch.detect.training.readers import calibrate, train_names

UNWANTED = {"piracy": ["warez"], "gambling": ["gambling"], "proxy": ["redirector", "vpn"]}
# Sites that people really visit, of every kind. They set the percentiles too.
VISITED = ["opendns-top", "opendns-random"]
TOPICAL = ["bank", "liste_bu", "press", "shopping", "sports"]

NOT_LOCAL = (
    "The starter network is serving, which knows nothing of this site's lists or traffic: run `proxywatch train`."
)


def build_starter(folder: Path) -> Model:
    def sites(kind: str, names: list[str], category: str | None) -> pl.DataFrame:
        entries = pl.concat(read_list(folder / kind / f"{name}.txt").entries for name in names).drop_nulls("host")
        whole = with_sites(label(entries, category)).filter(pl.col("host").str.strip_prefix("www.") == pl.col("site"))
        return sample(whole, whole.height, seed=0)

    unwanted = pl.concat(sites("unwanted", names, category).head(15000) for category, names in UNWANTED.items())
    visited, topical = (
        sites("ordinary", names, None).join(unwanted, "site", "anti", maintain_order="left")
        for names in (VISITED, TOPICAL)
    )
    aside = held_out(visited, 0.3)
    examples = pl.concat([unwanted, visited.filter(~aside), topical])
    reader = train_names(examples.with_columns(host="site"), Options())
    return Model(
        calibrate(Readers(reader, None), visited.filter(aside), 3), None, None, [NOT_LOCAL, NO_DETECTORS, NO_ADDRESSES]
    )


def main(folder: Path, out: Path = STARTER) -> None:
    build_starter(folder).save(out)


if __name__ == "__main__":
    typer.run(main)

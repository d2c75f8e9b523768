"""Which sites are mirrors or relatives of one another, going by their names."""

from os.path import commonprefix

import polars as pl

from proxywatch.lists.lists import Lists
from proxywatch.names.sites import are_tenants, brand
from proxywatch.names.world import ESTABLISHED, WORD, facts_of

# Among millions of names, any shorter one has its like.
_LEAST_LETTERS = 5


def distinctive_brands(sites: pl.Series) -> pl.Series:
    """Gives what a site's mirrors would share with it and no stranger would, or null.

    That is the letters of its name. Where those are few or an ordinary word, it takes the name's digits too.
    """
    names = pl.select(letters=brand(_brand_names(sites)), label=_label(_brand_names(sites)))
    is_mixed = pl.col("label").str.contains(r"\d[a-z]|[a-z]\d") & (pl.col("label").str.len_bytes() >= 4)
    return names.select_seq(
        brand=pl.when(_is_distinctive(names["letters"].fill_null(""))).then("letters").when(is_mixed).then("label")
    ).to_series()


def mirrored_sites(sites: pl.Series, lists: Lists) -> pl.Series:
    """Gives as `mirrors` a listed site that each one seems to mirror, or null."""
    found = lists.lookalikes(sites).alias("mirrors")
    if (rows := found.is_not_null().arg_true()).is_empty():
        return found
    own, listed = sites[rows], found[rows]
    are_alike = (distinctive_brands(own) == distinctive_brands(listed)).fill_null(False)
    return found.scatter(rows.filter(~(are_alike & _may_take_after(own, listed, lists))), None)


def relations(sites: pl.Series, triggers: pl.Series, lists: Lists) -> pl.Series:
    """Tells of each pair whether the site is the trigger's `mirror`, or a `relative` whose name begins like it."""
    pairs = pl.DataFrame({"site": sites, "trigger": triggers}).with_row_index("row")
    site, trigger = pl.col("site"), pl.col("trigger")
    begin_alike = _label(site).str.head(_LEAST_LETTERS) == _label(trigger).str.head(_LEAST_LETTERS)
    pairs = pairs.filter(site != trigger, begin_alike | (brand(site) == brand(trigger)))
    pairs = pairs.filter(_may_take_after(pairs["site"], pairs["trigger"], lists))
    labels = pairs.select(_label(_brand_names(pairs[name])).fill_null("").alias(name) for name in ("site", "trigger"))
    stems = pl.Series([commonprefix(row) for row in labels.rows()], dtype=pl.String)  # noqa: RUF071
    relation = (
        pl.when(distinctive_brands(pairs["site"]) == distinctive_brands(pairs["trigger"]))
        .then(pl.lit("mirror"))
        .when(_is_distinctive(stems.str.replace_all(r"\d", "")))
        .then(pl.lit("relative"))
    )
    unrelated = pl.Series("relation", dtype=pl.String).extend_constant(None, len(sites))
    return unrelated.scatter(pairs["row"], pairs.select(relation).to_series())


def listings(sites: pl.Series, lists: Lists) -> pl.DataFrame:
    """Gives the LISTING of each site, which a hosts file may have only as `www.`."""
    bare, front = (lists.match(names) for names in (sites, "www." + sites))
    return bare.select_seq(pl.col(name).fill_null(front[name]) for name in bare.columns)


def _may_take_after(sites: pl.Series, others: pl.Series, lists: Lists) -> pl.Series:
    """False where the other may be imitating the site: it is a threat or an advert, or only the site is established."""
    is_old, other_is_old = (facts_of(names.to_list()) & ESTABLISHED > 0 for names in (sites, others))
    is_imitation = listings(others, lists)["kind"].is_in(["threat", "adverts"]).fill_null(False)
    return ~is_imitation & pl.Series(other_is_old | ~is_old)


def _brand_names(sites: pl.Series) -> pl.Expr:
    """A name under someone else's domain is free for anyone to take, so it is no brand."""
    return pl.when(~are_tenants(sites)).then(pl.lit(sites))


def _label(site: pl.Expr) -> pl.Expr:
    label = site.str.extract(r"^[a-z0-9_-]+\.", 0).str.replace_all(r"[-_.]", "")
    return pl.when(~site.str.starts_with("xn--")).then(label)


def _is_distinctive(letters: pl.Series) -> pl.Series:
    return (letters.str.len_bytes() >= _LEAST_LETTERS) & pl.Series(facts_of(letters.to_list()) & WORD == 0)

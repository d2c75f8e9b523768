"""Weighs each site's evidence across windows, people and days, and words the proposals."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from proxywatch.alerts.alert import BEHAVIOUR
from proxywatch.alerts.behaviour.calls import FAMILIAR_MACHINES, LINKED_TO
from proxywatch.base.times import SECOND, in_words
from proxywatch.base.words import in_bytes
from proxywatch.lists.lists import Lists
from proxywatch.models.model import Model
from proxywatch.names.help import HelpSites
from proxywatch.names.sites import brand
from proxywatch.names.world import reputations
from proxywatch.proposals.confidence import confidence, is_by_finding, with_events
from proxywatch.proposals.guards import (
    GUARDS_ON_NAME,
    guards_on_evidence,
    guards_on_stats,
    target_for,
    unguarded,
    with_reputation,
)
from proxywatch.proposals.mirrors import distinctive_brands, listings, mirrored_sites, relations
from proxywatch.proposals.proposal import Proposal
from proxywatch.proposals.resemblance import name_is_telling, name_reasons, resemblance
from proxywatch.visits.pages import LARGE_DOWNLOAD, was_page
from proxywatch.visits.site_stats import outside_clients

_ADDRESSES_SHOWN = 8
# This many are kept from below the threshold, to be looked at, and so that a lower one takes effect at once.
_MOST_LEADS = 500
# A suspect's windows count from this confidence, and each round adds a link to the chain.
_NEARLY_CERTAIN, _MOST_LINKS = 0.9, 3
# Renames the site's columns that would clash with a visit's in the join.
_OF_SITE = {"requests": "site_requests", "opened": "site_opened", "shared": "platform"}


@dataclass(frozen=True)
class Ranker:
    lists: Lists
    model: Model
    help_sites: HelpSites
    rejected: list[str]
    history_start: int

    def propose(self, evidence: pl.DataFrame, sites: pl.DataFrame, threshold: float) -> list[tuple[int, Proposal]]:
        """Takes NAMED_EVIDENCE and the `candidates`. Returns each proposal and lead with its site's id."""
        certain: dict[str, str | None] = {}
        ranked = self._rank(self.describe(evidence, sites, certain))
        suspects = evidence.filter(pl.col("trigger_type") == "suspect")
        for _ in range(_MOST_LINKS):
            found = ranked.filter(pl.col("confidence") >= _NEARLY_CERTAIN, ~pl.col("name").is_in(list(certain)))
            certain |= dict(found["name", "category"].rows())
            if (led_to := suspects.filter(pl.col("trigger").is_in(found["name"].implode()))["site"]).is_empty():
                break
            again = self.describe(evidence, sites.filter(pl.col("site").is_in(led_to.implode())), certain)
            ranked = pl.concat([ranked.filter(~pl.col("site").is_in(led_to.implode())), self._rank(again)])

        ranked = ranked.sort("confidence", "name", descending=[True, False])
        kept = self._with_targets(ranked.head(int((ranked["confidence"] >= threshold).sum()) + _MOST_LEADS))
        telling = kept.filter(name_is_telling())
        reasons = dict(
            zip(telling["name"], name_reasons(telling["name"], telling["category"], self.model), strict=True)
        )
        # Hosts of one site share its brand, and nothing else.
        kept = kept.with_columns(
            brand=pl.when(pl.col("target") == pl.col("name")).then(distinctive_brands(kept["name"]))
        )
        return [(site["site"], _as_proposal(site, reasons.get(site["name"]))) for site in kept.iter_rows(named=True)]

    def candidates(self, sites: pl.DataFrame, leads: pl.DataFrame) -> pl.DataFrame:
        """Takes the SITE_STATS of the LEADS, and drops those that no evidence could get proposed."""
        sites = _without_infected_callers(sites, leads)
        sites = with_reputation(unguarded(sites, guards_on_stats(self.history_start)), self.help_sites)
        sites = unguarded(sites, GUARDS_ON_NAME).filter(~pl.col("name").is_in(self.rejected))
        mirrors = mirrored_sites(sites["name"], self.lists)
        return sites.with_columns(mirrors, mirrors_category=listings(mirrors, self.lists)["category"]).rename(_OF_SITE)

    def describe(self, evidence: pl.DataFrame, sites: pl.DataFrame, certain: dict[str, str | None]) -> pl.DataFrame:
        """Gives each visit to a candidate all that the signals ask about. `certain` has sites and their categories."""
        # Of the pages that follow a search, the first is the likeliest to be what was searched for.
        first_page = pl.when(was_page()).then("start").min().over("person", "searched_at")
        is_result = (pl.col("searched_at") >= pl.col("trigger_start")) & (pl.col("start") == first_page)
        visits = evidence.with_columns(search_result=is_result).join(sites, "site", maintain_order="left")

        triggers = visits["trigger"].unique()
        of_triggers = triggers.to_frame().with_columns(
            trigger_category=listings(triggers, self.lists)["category"].fill_null(
                triggers.replace_strict(certain, default=None, return_dtype=pl.String)
            ),
            trigger_established=reputations(triggers.to_list())["established"],
            trigger_brand=brand(pl.col("trigger")),
        )
        counts = pl.col("trigger_category").is_not_null() | pl.col("trigger").is_in(list(certain))
        visits = visits.join(of_triggers, "trigger", maintain_order="left")
        visits = visits.filter((pl.col("trigger_type") != "suspect") | counts)
        relation = relations(visits["name"], visits["trigger"], self.lists)
        visits = visits.with_columns(relation=pl.when(pl.col("trigger_type") != "model").then(relation))
        is_mirror = pl.col("relation").eq_missing("mirror")
        visits = visits.with_columns(
            mirrors=pl.when(is_mirror).then("trigger").otherwise("mirrors"),
            mirrors_category=pl.when(is_mirror).then("trigger_category").otherwise("mirrors_category"),
        )
        said = resemblance(visits["name"], visits["trigger_category"], self.lists, self.model)
        return with_events(visits.hstack(said))

    def _rank(self, visits: pl.DataFrame) -> pl.DataFrame:
        """Gives a row for each site that no guard stops, with its most telling visit."""
        visits = visits.with_columns(confidence=confidence())
        visits = visits.sort("confidence", "start", "person", "trigger", descending=[True, False, False, False])
        named = pl.col("host").filter(~pl.col("inferred") & (pl.col("host") != ""))
        totals = visits.group_by("site").agg(
            pl.col("inferred").all(),
            pl.col("downloaded").sum(),
            clients=pl.col("person").n_unique(),
            first_visit=pl.col("start").min(),
            last_visit=pl.col("last").max(),
            hosts=named.unique(maintain_order=True),
            addresses=pl.col("ip").filter(pl.col("ip") != "").unique(maintain_order=True).head(_ADDRESSES_SHOWN),
        )
        best = visits.unique("site", keep="first").drop("inferred", "downloaded").join(totals, "site")
        best = unguarded(best, guards_on_evidence(self.history_start))
        # A mirror is what its original is, whatever its name resembles.
        category = pl.coalesce(pl.when(is_by_finding()).then(pl.lit("malware")), "mirrors_category", "category")
        return best.with_columns(pl.col("confidence").round(3), category=category)

    def _with_targets(self, sites: pl.DataFrame) -> pl.DataFrame:
        lists = self.lists
        facts = sites.select(
            "name", "hosts", lists.covers_allowlisted(sites["name"]), (outside_clients() > 0) | pl.col("tenant")
        )
        targets = pl.Series("target", [target_for(*row) for row in facts.iter_rows()], pl.String)
        is_free = lists.match(targets)["listed_as"].is_null() & ~lists.covers_allowlisted(targets.fill_null(""))
        return sites.with_columns(targets).filter(is_free, ~pl.col("target").is_in(self.rejected))


def _without_infected_callers(sites: pl.DataFrame, leads: pl.DataFrame) -> pl.DataFrame:
    """The few machines that call a finding's destination may all be infected, and don't make it one in wide use."""
    is_found = pl.col("site").is_in(leads.filter("by_finding")["site"].implode())
    is_kept = ~is_found | ((pl.col("callers") & ~LINKED_TO).bitwise_count_ones() >= FAMILIAR_MACHINES)
    return sites.with_columns(pl.col("outside_clients", "early_clients") * is_kept)


_TRIGGER_WORDS = {
    "listed": "asked for the listed site",
    "refused": "was refused",
    "model": "raised an alert on",
    "suspect": "visited the likely unwanted site",
}


def _as_proposal(site: dict[str, Any], name_reason: str | None) -> Proposal:
    same = "target", "confidence", "category", "clients", "downloaded", "brand", "trigger", "hosts", "addresses"
    return Proposal(
        **{name: site[name] for name in (*same, "inferred")},
        reasons=list(filter(None, _reasons(site, name_reason))),
        first_seen=site["first_visit"],
        last_seen=site["last_visit"],
        site=site["name"],
        score=site["bpn"] and round(site["bpn"], 6),
    )


def _reasons(site: dict[str, Any], name_reason: str | None) -> list[str | None]:
    delay = (site["start"] - site["trigger_start"]) / SECOND
    timing = f"{in_words(abs(delay))} {'after' if delay >= 0 else 'before'}"
    who = "someone at its shared address" if site["shared"] else "its client"
    events = f"on {site['events']} independent occasions" if site["events"] > 1 else "which counts as one event"
    own = (
        "a machine that is probably infected calls it"
        if site["trigger_type"] == BEHAVIOUR
        else "raised an alert itself"
    )
    return [
        own
        if site["trigger"] == site["name"]
        else f"visited {timing} {who} {_TRIGGER_WORDS[site['trigger_type']]} {site['trigger']}",
        "the first page after a search" if site["search_result"] and not site["shared"] else None,
        f"looks like a mirror of {site['mirrors']}" if site["mirrors"] else None,
        f"its name begins like {site['trigger']}" if site["relation"] == "relative" else None,
        name_reason,
        f"{in_bytes(site['downloaded'])} downloaded" if site["downloaded"] >= LARGE_DOWNLOAD else None,
        f"{site['clients']} clients went there in windows, {events}" if site["clients"] > 1 else None,
        "seen only as a referer" if site["inferred"] else None,
    ]

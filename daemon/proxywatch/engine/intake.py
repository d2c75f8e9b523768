"""Makes visits of requests: who asked, for which site, what the lists say, and the scores of what is new."""

import polars as pl

from proxywatch.columns import is_first, prefixed, rows_at, stacked, where
from proxywatch.engine.rules import Rules
from proxywatch.followup.recent import PAGE, PART, UNKNOWN, WITHIN
from proxywatch.memo import Memo
from proxywatch.sites import site_or_address
from proxywatch.store import catalog
from proxywatch.store.frames import insert_numbered
from proxywatch.store.state import State

_DESTINATION = ["host", "allowed", "ip"]
_NOTHING_NEW = pl.DataFrame(
    schema={"row": pl.UInt32, "news": pl.Boolean, "bpn": pl.Float64, "resembles": pl.String, "detectors": pl.Float64}
)
_WORDS = ("site", "listed_as", "category")

# A bare address stands for its referer's site, unless a list or the proxy has its own view of that address.
_has_own_standing = (pl.col("listing") != 0) | pl.col("allowlisted") | pl.col("refused")
_inferred = pl.col("host").is_null() & pl.col("referer_host").is_not_null() & ~_has_own_standing
_same_listing = pl.col("referer_listing") == pl.col("listing")
_within_site = _inferred | (pl.col("referer_site_id").eq_missing(pl.col("site_id")) & _same_listing)
_is_page = pl.col("content").eq_missing("page")
_FROM_REFERER = [
    _inferred.alias("inferred"),
    pl.when(_inferred).then("referer_site_id").otherwise("site_id").alias("site_id"),
    (pl.when(_inferred).then("referer_listing").otherwise("listing") != 0).alias("listed"),
    pl.when(_within_site)
    .then(pl.lit(WITHIN, pl.Int8))
    .when(_is_page & pl.col("referer_host").is_null())
    .then(pl.lit(PAGE, pl.Int8))
    .when((pl.col("content") == "asset") | (~pl.col("browser") & ~_is_page))
    .then(pl.lit(PART, pl.Int8))
    .otherwise(pl.lit(UNKNOWN, pl.Int8))
    .alias("sign"),
]


def browsing(requests: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Keeps the requests that tell where a watched client was going. A login challenge is followed by the real one."""
    goes_somewhere = pl.col("host").is_not_null() | pl.col("ip").is_not_null()
    watched = where(rules.ignored.drop(requests), (pl.col("outcome") != "challenged") & goes_somewhere)
    return watched.with_columns_seq(
        start=pl.col("time").to_physical() - pl.col("duration_ms").fill_null(0),
        allowed=pl.col("outcome") == "allowed",
        refused=pl.col("outcome") == "denied",
    )


class Intake:
    """Every visit gets numbers and flags. Only the few that are worth a word get names, from `describe`."""

    def __init__(self, state: State, rules: Rules) -> None:
        self._state = state
        self._rules = rules
        self._clients, self._destinations, self._names = Memo(), Memo(), Memo()
        self._new: list[pl.DataFrame] = []  # filled as the memo learns destinations that the state lacked

    def take(self, requests: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Returns the visits, and the `row`, scores and `news` of each that is the first to its destination."""
        self._new = []
        rows = requests.with_row_index("row")
        client = self._clients.facts(rows["client", "user"], lambda firsts: self._learn_clients(rows_at(rows, firsts)))
        own = self._of_destinations(rows, "destination", "site_id", "listing", "allowlisted")
        referer = self._of_referers(rows, "site_id", "listing")
        visits = rows.hstack([*client, *own, *referer]).with_columns_seq(_FROM_REFERER)
        return visits, stacked(self._new or [_NOTHING_NEW])

    def describe(self, visits: pl.DataFrame) -> pl.DataFrame:
        """Adds the `site`, `listed_as` and `category`, the destination's `own_site` and `referer_allowlisted`."""
        own = self._of_destinations(visits, *_WORDS)
        described = visits.hstack([*own, *self._of_referers(visits, *_WORDS, "allowlisted")])
        inferred = (pl.when("inferred").then(f"referer_{word}").otherwise(word).alias(word) for word in _WORDS)
        return described.with_columns_seq(*inferred, own_site="site")

    def _of_destinations(self, rows: pl.DataFrame, *facts: str) -> pl.DataFrame:
        return self._destinations.facts(
            rows[_DESTINATION], lambda firsts: self._learn_destinations(rows_at(rows, firsts)), *facts
        )

    def _of_referers(self, rows: pl.DataFrame, *facts: str) -> list[pl.Series]:
        return prefixed("referer", self._of_names(rows["referer_host"], rows["start"], *facts))

    def _of_names(self, names: pl.Series, starts: pl.Series, *facts: str) -> pl.DataFrame:
        return self._names.facts(
            names.to_frame(), lambda firsts: self._learn_names(names.gather(firsts), starts.gather(firsts)), *facts
        )

    def _learn_clients(self, firsts: pl.DataFrame) -> pl.DataFrame:
        clients = firsts.select_seq(address="client", user=pl.col("user").fill_null(""), last_seen="start")
        return catalog.client_ids(self._state, clients).to_frame("client_id")

    def _learn_names(self, names: pl.Series, starts: pl.Series) -> pl.DataFrame:
        sites = pl.Series("site", [name and site_or_address(name) for name in names.to_list()], pl.String)
        site_ids = catalog.site_ids(self._state, sites, starts)
        return _with_listing(self._rules.lists.match(names)).hstack([sites, site_ids.alias("site_id")])

    def _learn_destinations(self, firsts: pl.DataFrame) -> pl.DataFrame:
        names = firsts["host"].fill_null(firsts["ip"])
        facts = self._of_names(names, firsts["start"], *_WORDS, "site_id", "listing", "allowlisted")
        if self._rules.lists.has_addresses:
            # A destination is listed by its name or by its address, and allowlisted by either.
            by_ip = self._rules.lists.match(firsts["ip"])
            allowlisted = facts["allowlisted"] | by_ip["allowlisted"]
            listing = (
                pl.when(~allowlisted).then(facts[word].fill_null(by_ip[word])) for word in ("listed_as", "category")
            )
            facts = _with_listing(facts.with_columns_seq(*listing, allowlisted))
        return facts.hstack([self._register(firsts, names).alias("destination")])

    def _register(self, firsts: pl.DataFrame, names: pl.Series) -> pl.Series:
        """Returns the destinations' ids, having scored and stored those that are new."""
        keys = pl.DataFrame([firsts["host"].fill_null(""), firsts["allowed"], firsts["ip"].fill_null("")])
        ids, known_host = catalog.find_destinations(self._state, keys)
        if not (is_new := ids.is_null()).any():
            return ids
        # A host that has only moved to another address is scored, but is no news.
        news = is_first(pl.DataFrame([names, firsts["allowed"]])) & ~known_host
        new, model = where(firsts.hstack([news.alias("news")]), is_new), self._rules.model
        (bpn, resembles), detectors = model.score_destinations(new["host", "ip"]), model.score_requests(new)
        self._new.append(new["row", "news"].hstack([bpn, resembles.alias("resembles"), detectors]))
        stored = where(keys, is_new).hstack([bpn, detectors, new["start"].alias("first_seen")])
        return ids.scatter(is_new.arg_true(), insert_numbered(self._state, "destinations", stored))


def _with_listing(facts: pl.DataFrame) -> pl.DataFrame:
    """Adds a number that stands for the list entry, or 0 for none."""
    return facts.with_columns_seq(
        listing=pl.when(pl.col("listed_as").is_null()).then(0).otherwise(pl.col("listed_as").hash())
    )

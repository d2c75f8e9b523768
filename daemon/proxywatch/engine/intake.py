"""Makes visits of requests: who asked, for which site, what the lists say, and the scores of what is new."""

import polars as pl

from proxywatch.addresses import is_address
from proxywatch.engine.memo import Memo
from proxywatch.engine.rules import Rules
from proxywatch.followup.recent import PAGE, PART, UNKNOWN
from proxywatch.sites import site_of
from proxywatch.store import catalog
from proxywatch.store.frames import insert_numbered
from proxywatch.store.state import State

_DESTINATION = ["host", "allowed", "ip"]
_NOTHING_NEW = pl.DataFrame(
    schema={"row": pl.UInt32, "news": pl.Boolean, "bpn": pl.Float64, "resembles": pl.String, "detectors": pl.Float64}
)


def browsing(requests: pl.DataFrame, rules: Rules) -> pl.DataFrame:
    """Keeps the requests that tell where a watched client was going. A login challenge is followed by the real one."""
    goes_somewhere = pl.col("host").is_not_null() | pl.col("ip").is_not_null()
    return (
        rules.ignored.drop(requests)
        .filter((pl.col("outcome") != "challenged") & goes_somewhere)
        .with_columns(
            start=pl.col("time").to_physical() - pl.col("duration_ms").fill_null(0),
            allowed=pl.col("outcome") == "allowed",
            refused=pl.col("outcome") == "denied",
        )
    )


class Intake:
    def __init__(self, state: State, rules: Rules) -> None:
        self._state = state
        self._rules = rules
        self._clients = Memo(["client", "user"], self._learn_clients)
        self._destinations = Memo(_DESTINATION, self._learn_destinations)
        self._hosts = Memo(["name"], self._learn_hosts)
        self._sites = Memo(["site"], self._learn_sites)
        self._new = _NOTHING_NEW

    def take(self, requests: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Returns the visits, and the `row`, scores and `news` of each that is the first to its destination."""
        self._new = _NOTHING_NEW
        rows = requests.with_row_index("row")
        referers = self._hosts.facts(rows["referer_host"].to_frame("name")).rename(lambda name: f"referer_{name}")
        rows = _infer_from_referers(
            rows.hstack([*self._clients.facts(rows), *self._destinations.facts(rows), *referers])
        )
        return rows.hstack(self._sites.facts(rows)), self._new

    def _learn_clients(self, firsts: pl.DataFrame) -> pl.DataFrame:
        clients = firsts.select(address="client", user=pl.col("user").fill_null(""), last_seen="start")
        return catalog.client_ids(self._state, clients).to_frame("client_id")

    def _learn_sites(self, firsts: pl.DataFrame) -> pl.DataFrame:
        sites = firsts.select(name="site", first_seen="start", last_seen="start")
        return catalog.site_ids(self._state, sites).to_frame("site_id")

    def _learn_hosts(self, firsts: pl.DataFrame) -> pl.DataFrame:
        # A referer may be an address.
        sites = [name and (name if is_address(name) else site_of(name)) for name in firsts["name"].to_list()]
        return self._rules.lists.match(firsts["name"]).hstack([pl.Series("site", sites, pl.String)])

    def _learn_destinations(self, firsts: pl.DataFrame) -> pl.DataFrame:
        keys = firsts.select(pl.col("host").fill_null(""), "allowed", pl.col("ip").fill_null(""))
        found = catalog.find_destinations(self._state, keys)
        ids, is_new = found["id"], found["id"].is_null()
        if is_new.any():
            # A host that has only moved to another address is scored, but is no news.
            first_of_name = pl.struct(pl.coalesce("host", "ip"), "allowed").is_first_distinct()
            new = firsts.with_columns(news=first_of_name & ~found["known_host"]).filter(is_new)
            model = self._rules.model
            scores = model.score_destinations(new.select("host", "ip")).with_columns(model.score_requests(new))
            self._new = new.select("row", "news").hstack(scores.rename({"category": "resembles"}))
            stored = keys.filter(is_new).with_columns(scores["bpn"], scores["detectors"], first_seen=new["start"])
            ids = ids.scatter(is_new.arg_true(), insert_numbered(self._state, "destinations", stored))
        return self._listing(firsts).hstack([ids.alias("destination")])

    def _listing(self, destinations: pl.DataFrame) -> pl.DataFrame:
        """A destination is listed by its name or by its address, and allowlisted by either."""
        by_host = self._hosts.facts(destinations["host"].to_frame("name"))
        own_site = by_host["site"].fill_null(destinations["ip"]).alias("own_site")
        if not self._rules.lists.has_addresses:
            return by_host.drop("site").hstack([own_site])
        by_ip = self._rules.lists.match(destinations["ip"])
        allowlisted = by_host["allowlisted"] | by_ip["allowlisted"]
        listing = (pl.when(~allowlisted).then(by_host[key].fill_null(by_ip[key])) for key in ("listed_as", "category"))
        return pl.select(*listing, allowlisted, own_site)


def _infer_from_referers(rows: pl.DataFrame) -> pl.DataFrame:
    """A bare address stands for its referer's site, unless a list or the proxy has its own view of that address."""
    has_own_standing = pl.col("listed_as").is_not_null() | pl.col("allowlisted") | pl.col("refused")
    inferred = pl.col("host").is_null() & pl.col("referer_host").is_not_null() & ~has_own_standing
    within_site = (pl.col("referer_site") == pl.col("own_site")) & pl.col("referer_listed_as").eq_missing(
        pl.col("listed_as")
    )
    return rows.with_columns(
        inferred=inferred,
        within_site=inferred | within_site.fill_null(False),
        site=pl.when(inferred).then("referer_site").otherwise("own_site"),
        listed_as=pl.when(inferred).then("referer_listed_as").otherwise("listed_as"),
        category=pl.when(inferred).then("referer_category").otherwise("category"),
    ).with_columns(
        listed=pl.col("listed_as").is_not_null(),
        sign=pl.when("within_site")
        .then(PAGE)
        .when((pl.col("content") == "asset") | (~pl.col("browser") & pl.col("content").ne_missing("page")))
        .then(PART)
        .when((pl.col("content") == "page") & pl.col("referer_host").is_null())
        .then(PAGE)
        .otherwise(UNKNOWN)
        .cast(pl.Int8),
    )

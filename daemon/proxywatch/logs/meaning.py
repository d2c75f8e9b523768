"""From the fields of a line to a request, by rules that hold in every dialect."""

import re
from functools import cache

import polars as pl

from proxywatch.addresses import INTERNAL, IPV4, Ranges, canonical_address, canonical_range
from proxywatch.distinct import per_distinct, rewrite_unusual
from proxywatch.hosts import canonical_host
from proxywatch.logs.content import content, read_agents, read_types
from proxywatch.logs.dialect import NUMBER_FIELDS, TEXT_FIELDS, Dialect
from proxywatch.logs.options import LogOptions
from proxywatch.logs.request import REQUEST
from proxywatch.logs.urls import read_addresses, read_hosts, read_referers, read_urls

# Past these a figure is a fault of the logger, and a sum of millions of them still fits in 64 bits.
_MAX_BYTES = 2**40
_MAX_DURATION_MS = 2**32
_YEARS_1_TO_9999_MS = (-62_135_596_800_000, 253_402_300_799_999)
_MAX_LABEL = 256


def interpret(found: pl.DataFrame, dialect: Dialect, options: LogOptions) -> pl.DataFrame:
    """Gives each line the columns of a request, `routine` if it is none, and a `reason` if it is rejected."""
    found = dialect.read(found.with_columns(_typed(tuple(found.columns))), options)
    absent = [field for field in TEXT_FIELDS if field not in found]
    found = found.with_columns(pl.lit(None, pl.String).alias(field) for field in absent)
    url = read_urls(found["url"])
    named = pl.when(pl.col("stated_host").is_null() & pl.lit(url["given"]).is_null()).then("fallback_host")
    stated = per_distinct(found.select(pl.coalesce("stated_host", named)).to_series(), read_hosts)
    found = found.with_columns(
        *url.rename(lambda name: f"url_{name}"),
        *stated.rename(lambda name: f"stated_{name}"),
        *per_distinct(found["server"], _read_servers),
        client_address=per_distinct(found["client"], _read_clients).to_series(),
        user=per_distinct(found["user"], _read_labels).to_series(),
        proxy_category=per_distinct(found["proxy_category"], _read_labels).to_series(),
        method=per_distinct(found["method"], _read_methods).to_series(),
        referer_host=read_referers(found["referer"]),
        by_type=per_distinct(found["mime"], read_types).to_series(),
        browser=per_distinct(found["agent"], read_agents).to_series(),
    )
    found = _apply_options(found, options)
    return found.select(_request("mime" in dialect.fields))


@cache
def _typed(columns: tuple[str, ...]) -> list[pl.Expr]:
    def value(field: str) -> pl.Expr:
        return pl.when((pl.col(field) != "-") & (pl.col(field) != "")).then(field)

    numbers, junk = [], [pl.lit(False)]
    for field in NUMBER_FIELDS:
        if field not in columns:
            numbers.append(pl.lit(None, pl.Int64).alias(field))
            continue
        number = pl.col(field).cast(pl.Int64, strict=False)
        junk.append(pl.when(number.is_null()).then(field).str.contains(r"^-?[0-9]*$").not_())
        numbers.append(number)
    texts = [value(field) for field in columns if field in (*TEXT_FIELDS, "action")]
    return [*texts, *numbers, pl.any_horizontal(junk).alias("bad_number")]


def _read_servers(texts: pl.Series) -> pl.DataFrame:
    address = pl.first()
    public = pl.when(~address.str.contains(INTERNAL)).then(address)
    return read_addresses(texts).to_frame().select(server=address, server_public=public)


def _read_clients(texts: pl.Series) -> pl.DataFrame:
    def read(text: str) -> str | None:
        # Squid can be told to log its clients' names.
        is_name = re.search(r"\.[A-Za-z]+$", text)
        return canonical_host(text) if is_name else canonical_address(text)

    return rewrite_unusual(texts, f"^{IPV4}$", read).to_frame()


def _read_labels(texts: pl.Series) -> pl.DataFrame:
    def printable(text: str) -> str:
        return "".join(character if character.isprintable() else "\ufffd" for character in text[:_MAX_LABEL])

    return rewrite_unusual(texts, "^[ -~]{1,64}$", printable).to_frame()


def _read_methods(texts: pl.Series) -> pl.DataFrame:
    return texts.str.extract(r"^[A-Za-z_-]{1,32}$", 0).str.to_uppercase().to_frame()


def _apply_options(found: pl.DataFrame, options: LogOptions) -> pl.DataFrame:
    def within(column: str, ranges: Ranges) -> pl.Expr:
        held = [address for address in found[column].drop_nulls().unique() if ranges.covering(address)]
        return pl.col(column).is_in(held).fill_null(False)

    if block_pages := Ranges(filter(canonical_range, options.block_pages)):
        is_the_page = pl.col("url_name").is_in(options.block_pages).fill_null(False) | within(
            "url_address", block_pages
        )
        diverted = within("server", block_pages) & ~is_the_page
        found = found.with_columns(outcome=pl.when(diverted).then(pl.lit("denied")).otherwise("outcome"))
    if ours := Ranges(filter(canonical_range, options.proxy_addresses + options.block_pages)):
        columns = ("server_public", "url_public", "stated_public")
        found = found.with_columns(pl.when(~within(column, ours)).then(column) for column in columns)
    return found


@cache
def _request(logs_types: bool) -> list[pl.Expr]:
    column = pl.col
    host = pl.when(column("stated_given")).then("stated_name").otherwise("url_name")
    asked_address = pl.coalesce("url_address", "stated_address")
    ip = pl.when(asked_address.is_null()).then("server_public").otherwise(pl.coalesce("url_public", "stated_public"))
    # Beside the proxy's address stands the proxy's port.
    server_port = pl.when(column("server_port").is_between(1, 65_535) & ~column("via_proxy")).then("server_port")
    port = pl.coalesce(
        "url_port",
        pl.when(column("server_public").is_not_null()).then(server_port),
        "url_scheme_port",
        pl.when(column("server").is_null()).then(server_port),
    )
    tunnel = (column("tunnel") | column("url_is_tunnel") | (column("method") == "CONNECT")).fill_null(False)
    served = (column("outcome") == "allowed") & (column("status") < 300).fill_null(True)
    has_host = (column("stated_given") | column("url_given")).fill_null(False)
    # Squid logs errors and nonsense with a URL that has no host. An intercepted request has only a path.
    is_path = column("url").str.starts_with("/").fill_null(True)
    no_request = column("routine") | column("client").is_null() | (~has_host & ~(is_path & ip.is_not_null()))
    reason = (
        pl.when(~column("time").dt.epoch("ms").is_between(*_YEARS_1_TO_9999_MS).fill_null(False))
        .then(pl.lit("bad_time"))
        .when(column("client").is_not_null() & column("client_address").is_null())
        .then(pl.lit("bad_client"))
        .when(column("bad_number"))
        .then(pl.lit("bad_number"))
        .when(has_host & host.is_null() & asked_address.is_null() & ip.is_null())
        .then(pl.lit("bad_host"))
    )
    computed = {
        "client": column("client_address"),
        "host": host,
        "ip": ip,
        "port": port,
        "uploaded": pl.when(column("uploaded").is_between(0, _MAX_BYTES)).then("uploaded"),
        "downloaded": pl.when(column("downloaded").is_between(0, _MAX_BYTES)).then("downloaded"),
        "duration_ms": pl.when(column("duration_ms").is_between(0, _MAX_DURATION_MS)).then("duration_ms"),
        "tunnel": tunnel,
        "content": pl.when(~tunnel).then(content(pl.when(~tunnel).then("url"), column("by_type"), served, logs_types)),
    }
    return [
        *(computed.get(name, column(name)).cast(dtype).alias(name) for name, dtype in REQUEST.items()),
        no_request.fill_null(False).alias("routine"),
        reason.alias("reason"),
    ]

"""The forms that one entry takes, in a list of any syntax or typed by the admin."""

import polars as pl

from proxywatch.base.errors import InputError
from proxywatch.base.frames import rewrite_unusual
from proxywatch.names.addresses import ADDRESS, INTERNAL, IPV4, canonical_range
from proxywatch.names.hosts import canonical_host, canonical_hosts

# `example.com##.advert` is no name with a comment: it hides an element of that site's pages.
_COMMENT = r"^\s*(?:[#;!]|//|\[(?i:adblock)).*|\s(?:[#;]|//).*|(?-u:\b)#(?:[^#@?$%].*)?$"
_HOSTS_FILE_ADDRESS = r"^(?:0|[0-9]+\.[0-9.]+|[0-9a-f]*:[0-9a-f:.]+(?:%[a-z0-9]+)?)[ \t]+"
NOWHERE = r"(?:0|0\.[0-9.]+|127\.[0-9.]+|255\.[0-9.]+|[0:]*:[0:]*1?|::ffff:0\.0\.0\.0|f[ef][0-9a-f]{2}::[0-9a-z%]*)"
# A public address is itself the entry, unless a name follows it.
HOSTS_FILE_LINE = rf"^{NOWHERE}[ \t]|{_HOSTS_FILE_ADDRESS}\S+\.[^0-9\s]|{INTERNAL}[0-9a-f.:]*[ \t]+[a-z]"
# Canonical as it stands.
USUAL_NAME = r"^(?:[a-z0-9_-]{1,40}\.){1,5}[a-z]{1,24}$"
_USUAL_START = r"^(?:\*?\.|h[tx]{2}ps?://)"
# As reports of threats write names, so that nobody clicks on them. `hxxp` passes as any other scheme does.
_DEFANGED = {
    **{f"{left}{dot}{right}": "." for left, right in ("[]", "()", "{}", (" [", "] ")) for dot in (".", "dot")},
    **{f"[{part}]": part for part in (":", "/", "://", "s")},
}
# What stands before and after the host in Squid's, ISA's and AdBlock's forms, and in a URL.
_BEFORE = r"^(?:\|\||\|?(?:[a-z][a-z0-9+.-]*:)?//(?:[^/?#]*@)?)?(?:\*?\.)?"
_AFTER = r"(?:\^\|?(?:\$(?:important|all|doc|document))?|/\*?)$"
_RANGE = r"^(?:[0-9.]+|[0-9a-f]*:[0-9a-f:.]*)/[0-9.]+$"
URL_WITH_PATH = "a URL with a path does not list its whole site"

# Why a line that gave no entry can't be used. The first match wins.
_PROBLEMS = {
    r"^@@|#[@?$%]?#|\^\$": "an AdBlock rule that does not block a whole site",
    r"^\.include<": "another file is not included; name it in the config",
    _RANGE: "not a valid range",
    r"^[0-9.]+ ?- ?[0-9.]+$": "a span of addresses; write it as a CIDR range",
    r"^[0-9.]+$": "not a valid address",
    r"^(?:[a-z]+://(?:[^\s/]*@)?|\|\|)?(?:[\w*%-]*(?:\.[\w%-]*)+|\[.*\])(?::[0-9]+)?[/?#].": URL_WITH_PATH,
    r"\x{fffd}": "not UTF-8 text",
    r"[\s,;]": "more than one value on the line",
    r"\*": "a wildcard is only understood as *.example.com",
    r"^[a-z0-9_-]+$": "a single word; to list a whole top-level domain, put a dot before it",
}


def read_values(values: pl.Series) -> pl.DataFrame:
    """Gives `host` and `ip` (an address or a range) for each tidy entry. Both are null if it is unusable."""
    text = pl.col("text")
    # Most entries are names, perhaps with a wildcard or a scheme, or addresses, and need none of the work below.
    names = values.alias("host")
    if names.str.contains(_USUAL_START).any():
        names = names.str.replace(_USUAL_START, "").str.strip_suffix("/")
    is_name, is_address = names.str.contains(USUAL_NAME), names.str.contains(f"^{IPV4}$")
    found = names.to_frame().select(pl.when(is_name).then("host"), ip=pl.when(is_address).then("host"))
    if (positions := (is_name | is_address).not_().arg_true()).is_empty():
        return found
    entries = _read_values(values.gather(positions).to_frame("text"), pl.col("target").str.replace(_AFTER, ""))
    # A stray word, such as a column's title, must not list a top-level domain.
    is_word = ~pl.col("host").str.contains(".", literal=True) & ~text.str.contains(r"^(?:\*?\.|\|\|)")
    # After a tab comes an address or a note. A second name there would be lost without a word.
    has_second = pl.col("ip").is_null() & text.str.contains(r"\t[a-z0-9.-]+\.[a-z0-9]+(?:\t|$)")
    entries = entries.with_columns(pl.when(~is_word & ~has_second).then("host"))
    if len(positions) == len(values):
        return entries["host", "ip"]
    return pl.DataFrame([column.clone().scatter(positions, entries[column.name]) for column in found])


def read_destinations(texts: pl.Series) -> pl.DataFrame:
    """Gives `host` and `ip` for each text, or nulls if it names none. A URL stands for its host, whatever its path."""
    text = pl.col("text")
    lines = tidy(texts.cast(pl.String).to_frame("text"))
    name = text.str.replace(_HOSTS_FILE_ADDRESS, "")
    lines = lines.with_columns(pl.when(text.str.contains(HOSTS_FILE_LINE)).then(name).otherwise(text))
    found = _read_values(lines, pl.col("target").str.replace(r"[/?#^\\].*", ""))
    return found.select("host", pl.when(~pl.col("ip").str.contains("/", literal=True)).then("ip"))


def explain_unusable(text: pl.Expr) -> pl.Expr:
    reasons = (pl.when(text.str.contains(sign)).then(pl.lit(reason)) for sign, reason in _PROBLEMS.items())
    return pl.coalesce(*reasons, pl.lit("not a host name, address or range"))


def tidy(lines: pl.DataFrame) -> pl.DataFrame:
    """Takes comments, padding, capitals and defanging out of `text`. Each step is skipped where no line needs it."""
    text = lines["text"]
    if text.str.contains(r"[;!\x{feff}]|#.|\w#|(?:^|\s)(?:#|//)|\[[Aa]").any():
        text = text.str.strip_prefix("\ufeff").str.replace(_COMMENT, "")
    # Quotes and empty cells are what a spreadsheet adds to a column of names.
    text = text.str.strip_chars(" \t\r\n\"',;\u00a0\u200b\x1a").str.to_lowercase()
    if text.str.contains(r"[\[({]").any():
        text = text.str.replace_many(_DEFANGED)
    return lines.with_columns(text)


def _read_values(lines: pl.DataFrame, host_of_target: pl.Expr) -> pl.DataFrame:
    first, second, host = pl.col("field_0"), pl.col("field_1"), pl.col("host")
    is_range = first.str.contains(_RANGE)
    cells = (
        lines.select(pl.col("text").str.splitn("\t", 3).struct.unnest())
        .with_columns(first.str.strip_chars(' "'), second.str.strip_chars(' "'))
        .with_columns(
            target=pl.when(~is_range).then(first.str.replace(_BEFORE, "")), range=pl.when(is_range).then(first)
        )
        .with_columns(host=host_of_target)
        .with_columns(
            pl.when(host.str.contains(r"^(?:[^:]*|\[.*\]):[0-9]+$"))
            .then(host.str.replace(":[0-9]+$", ""))
            .otherwise(host)
        )
        # In a list, 10.1 or 010.1.1.1 is a slip, though a browser would make an address of it.
        .with_columns(pl.when(~host.str.contains(r"^[0-9.]+$") | host.str.contains(f"^{IPV4}$")).then(host))
    )
    cells = cells.with_columns(
        canonical_hosts(cells["host"]),
        ip=rewrite_unusual(cells.select(pl.coalesce("range", second)).to_series(), f"^{IPV4}$", canonical_range),
    )
    is_address = host.str.contains(ADDRESS).fill_null(False)
    has_target = host.is_not_null() | is_range | (first == "-")
    ip = pl.when(is_address).then(host).when(has_target).then("ip")
    return lines.hstack(cells.select(pl.when(~is_address).then(host), ip=ip))


def read_target(text: str) -> str:
    """For a decision, which covers all that is under the name. So a URL with a path is refused."""
    if not text.isprintable() or any(map(str.isspace, text.strip())):
        raise InputError(f"{text!r} is not one host name or address")
    entry = tidy(pl.DataFrame({"text": [text]}))
    entry = entry.hstack(read_values(entry["text"]))
    target, problem = entry.select(pl.coalesce("host", "ip"), problem=explain_unusable(pl.col("text"))).row(0)
    if not target and text.isalpha():
        target = canonical_host(text)  # a list refuses a single word, but it is what a top-level domain looks like
    if not target or "/" in target:
        raise InputError(f"cannot use {text!r}: {'a range belongs in a list file' if target else problem}")
    return str(target)


def read_destination(text: str) -> str:
    """For a look-up. Here a URL stands for its host."""
    host, ip = read_destinations(pl.Series([text])).row(0) if text.isprintable() else (None, None)
    if not (host or ip):
        raise InputError(f"{text!r} is not a host name or an address")
    return str(host or ip)

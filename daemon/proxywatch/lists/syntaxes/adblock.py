"""AdBlock's filters, with AdGuard's additions for DNS: `||example.com^`. Only those for a whole site count."""

import polars as pl

from proxywatch.lists.rules import BADFILTER, EXCEPTION, IMPORTANT, STRONG
from proxywatch.lists.syntaxes.statements import TEXT, because, bit, statements, with_known_ending

RULE = r"^(?:@@|\|)|#[@?$%]*#|\^\|?(?:\$|$)|[^\s$]\$+[a-z~][^\s]*$"
SIGN = r"(?mi)^(?:\[adblock|\|\||@@)|^[a-z0-9.,~-]+#[@?$%]*#\S"

USUAL = r"^\|\|[a-z0-9_-]+\.[a-z0-9_.-]*[a-z0-9]\^(?:\$(?:all|doc|document|important))?$"
# Without the ^ or / after it, `||ads.` is only the start of a name.
_WHOLE_SITE = r"^(?:\|\||\|?(?:https?)?://|\|)?(?:\*?\.)?[^\s/*^|?#=&,]*[^\s/*^|?#=&,.](?:\^\|?|/\*?)?$"
_NO_CONDITION = r"(?:^|,)(?:important|badfilter|dnsrewrite=[^,]*)"


def read_usual(lines: pl.DataFrame) -> pl.DataFrame:
    """Nearly all the lines of a long list are so plain, and this is several times as fast."""
    name = TEXT.str.strip_prefix("||").str.splitn("^", 2).struct[0]
    return statements(lines, name, bit(IMPORTANT, TEXT.str.ends_with("$important")))


def read(lines: pl.DataFrame) -> pl.DataFrame:
    pattern, options = pl.col("field_0"), pl.col("field_1")
    cells = lines.with_columns(TEXT.str.strip_prefix("@@").str.splitn("$", 2).struct.unnest())
    cells = cells.with_columns(value=pattern.str.strip_chars("|^").str.strip_prefix("://"))
    value, is_anchored = pl.col("value"), pattern.str.contains(r"^\||://")
    is_word = ~value.str.contains(".", literal=True)

    conditions = options.str.replace_all(_NO_CONDITION, "")
    for_pages = conditions.str.contains(r"(?:^|,)(?:all|doc|document)(?:,|$)") & ~conditions.str.contains("=|party|3p")
    is_whole = (
        pattern.str.contains(_WHOLE_SITE)
        & (options.is_null() | (conditions == "") | for_pages)
        & (is_anchored | ~is_url_piece(pl.when(~is_anchored).then(value)))
        & (~is_word | pattern.str.contains(r"^\|\|.*\^"))
    )
    return statements(
        cells,
        pl.when(is_whole).then(pl.when(is_word).then("." + value).otherwise(value)),
        bit(EXCEPTION | STRONG, TEXT.str.starts_with("@@"))
        + bit(IMPORTANT, options.str.contains(r"(?:^|,)important"))
        + bit(BADFILTER, options.str.contains(r"(?:^|,)badfilter")),
        options.str.extract(r"dnsrewrite=(?:[a-z]+;[a-z]+;)?([^,;]*[.:][^,;]*)"),
        because("an AdBlock rule that is not for a whole site", ~is_whole),
    )


def is_url_piece(text: pl.Expr) -> pl.Expr:
    """Among filters, `banner.gif` and `.ad.` are to be sought in a URL. A real name or address is taken as one."""
    host = text.str.replace(r"^[a-z]+://", "").str.replace(r"(?::[0-9]+)?/?\*?$|\t.*", "")
    is_name = host.str.contains(r"^(?:\*?\.)?[^\W_][\w.-]*$") & ~host.str.contains(r"^\..*\.$|^[^.]*\.?$")
    is_address = host.str.contains(r"^[0-9.]+(?:/[0-9.]+)?$|^\[?[0-9a-f]*:[0-9a-f]*:")
    return ~(is_name & with_known_ending(host)) & ~is_address & ~host.str.contains(" ", literal=True)

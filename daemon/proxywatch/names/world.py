"""What is known of a site in the wider world, whatever the logs here say."""

import re

from proxywatch.names.sites import is_public_suffix

# Hosts under these belong to different people, though the Public Suffix List doesn't say so for all of them.
_PLATFORMS = frozenset(
    """
    000webhostapp.com altervista.org amazonaws.com b-cdn.net blogspot.com free.fr jimdo.com jimdofree.com jimdosite.com
    livejournal.com medium.com narod.ru over-blog.com sharepoint.com squarespace.com substack.com tumblr.com ucoz.com
    ucoz.net ucoz.ru webs.com weebly.com windows.net wix.com wordpress.com
    """.split()  # noqa: SIM905
)
# Every host under these serves everyone, which a first day's logs may be too short to show.
_INFRASTRUCTURE = re.compile(
    r"(?:^|\.)(?:akamai|akamaihd|akamaized|apple|azure|cloudflare|facebook|fastly|fbcdn|ggpht|github|githubusercontent"
    r"|google|googleapis|googleusercontent|googlevideo|gstatic|live|microsoft|office|windowsupdate|ytimg)\.(?:com|net)$"
)

SEARCH_ENGINES = (
    "google.*", "bing.com", "duckduckgo.com", "yahoo.*", "yandex.*", "ya.ru", "baidu.com", "naver.com", "seznam.cz",
    "ecosia.org", "qwant.com", "startpage.com", "brave.com", "ask.com",
)  # fmt: skip


def is_shared(site: str) -> bool:
    """Whether the name covers many owners."""
    return site in _PLATFORMS or is_public_suffix(site)


def is_infrastructure(site: str) -> bool:
    return bool(_INFRASTRUCTURE.search(site))

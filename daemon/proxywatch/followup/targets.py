"""What to propose for a site, if anything. A wrong proposal that gets approved takes a site away from everyone."""

import re

from proxywatch.sites import is_public_suffix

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
_FRONT_DOOR = re.compile(r"(?:w{2,3}\d*|m|mobile)\.")


def is_shared(site: str) -> bool:
    """Whether the name covers many owners."""
    return site in _PLATFORMS or is_public_suffix(site)


def target_for(site: str, hosts: list[str], shielded: bool, used_outside: bool) -> str | None:
    """`hosts` are those seen in windows, the most telling first. A `shielded` site has an allowlisted host."""
    if _INFRASTRUCTURE.search(site):
        return None
    inner = [host for host in hosts if host != site and not _FRONT_DOOR.fullmatch(host.removesuffix(site))]
    only_inner_hosts = bool(hosts) and inner == hosts
    if is_shared(site) or shielded or (used_outside and only_inner_hosts):
        return next((host for host in inner if not is_public_suffix(host)), None)
    return site

"""Turns approvals into entries that don't overlap and that spare everything allowlisted."""

from typing import NamedTuple

from proxywatch.addresses import is_address
from proxywatch.hosts import canonical_host
from proxywatch.review.allowlist import Allowlist
from proxywatch.review.coverage import covers, with_parents
from proxywatch.store.decisions import Decision


class Blocks(NamedTuple):
    domains: list[str]  # each with all that is under it
    hosts: list[str]  # each alone, as something under it is allowlisted
    addresses: list[str]
    notes: dict[str, str]  # by target: a sentence on why it is not blocked whole


def blocks_for(decisions: list[Decision], allowlist: Allowlist) -> Blocks:
    approved = {one.target: one.hosts.split() for one in decisions if one.verdict == "approved"}
    allowlisted, shielded = allowlist.covered(approved), allowlist.shielded(approved)
    names = set(approved)
    notes = {target: f"{target} is approved but is allowlisted, so it is left out" for target in allowlisted}
    for target in shielded - allowlisted:
        # Few formats can say "all but this host", so the hosts that are known stand in for the site.
        names.update(host for host in (f"www.{target}", *approved[target]) if covers(target, host))
        notes[target] = f"{target} is approved but has an allowlisted host, so only its other known hosts are blocked"
    # Checked again here, whatever put it in the decisions: a line break in a name would be a line of the export.
    names = {name for name in names if canonical_host(name) == name}
    names -= allowlist.covered(names)
    hosts = allowlist.shielded(names)
    whole = names - hosts
    # Squid may refuse to start if it is given a domain and also something under it.
    outermost = sorted(name for name in whole if whole.isdisjoint(with_parents(name)[1:]))
    domains = [name for name in outermost if not is_address(name)]
    return Blocks(domains, sorted(hosts), list(filter(is_address, outermost)), dict(sorted(notes.items())))

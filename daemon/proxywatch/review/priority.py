"""Which proposals deserve the admin's ten minutes."""

import math

from proxywatch.store.proposals import Proposal

Group = list[Proposal]  # a site and its mirrors, most certain first


def by_urgency(proposals: list[Proposal]) -> list[Group]:
    """Takes proposals most certain first. Groups the mirrors, and puts first what is both likely and harmful."""
    groups: dict[str, Group] = {}
    for proposal in proposals:
        # Hosts of one platform share its brand, and nothing else.
        brand = proposal["brand"] if proposal["target"] == proposal["site"] else None
        groups.setdefault(brand or proposal["target"], []).append(proposal)
    return sorted(groups.values(), key=_urgency, reverse=True)


def most_urgent(proposals: list[Proposal], count: int | None) -> list[Group]:
    """Returns that many groups, or all, most certain first."""
    return sorted(by_urgency(proposals)[:count], key=lambda group: group[0]["confidence"], reverse=True)


def _urgency(group: Group) -> float:
    # Logarithms, so that no single download outweighs being sure.
    clients, downloaded = (sum(proposal[key] for proposal in group) for key in ("clients", "downloaded"))
    harm = 1 + math.log2(max(clients, 1)) + math.log10(1 + max(downloaded, 0) / 1e6)
    return float(group[0]["confidence"] ** 2 * harm)

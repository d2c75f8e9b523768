"""The proposals that await a decision, and which of them deserve the admin's ten minutes."""

import math
from contextlib import suppress

from proxywatch.base.errors import InputError
from proxywatch.base.globs import digest_of
from proxywatch.config.schema import Config
from proxywatch.names.coverage import with_parents
from proxywatch.proposals.proposal import Proposal
from proxywatch.store.decisions import Decision, allowed_targets, read_decisions, read_history
from proxywatch.store.proposals import read_proposals
from proxywatch.store.state import State, reading


def read_pending(config: Config) -> list[Proposal]:
    with reading(config.state_dir) as state:
        return pending_proposals(state, config)


def pending_proposals(state: State | None, config: Config) -> list[Proposal]:
    """Returns them most certain first, less those that a decision or the allowlist has settled since the ranking."""
    return _unsettled(state, config, config.thresholds.proposal)


def leads(state: State | None, config: Config) -> list[Proposal]:
    """Returns those that fall short of the threshold, in the same way."""
    return [one for one in _unsettled(state, config, 0) if one.confidence < config.thresholds.proposal]


def _unsettled(state: State | None, config: Config, least: float) -> list[Proposal]:
    if not state:
        return []
    proposals = _undecided(read_proposals(state, least), read_history(config.state_dir).in_force())
    if proposals and config.allowlists and digest_of(config.allowlists) != state.note("allowlist_digest"):
        from proxywatch.review.exports import Allowlist

        # As in the daemon, a list that can't be read leaves its last good version in force. Approving refuses to go on.
        with suppress(InputError):
            shielded = Allowlist.load(config, []).shielded(proposal.target for proposal in proposals)
            return [proposal for proposal in proposals if proposal.target not in shielded]
    return proposals


def _undecided(proposals: list[Proposal], decisions: list[Decision]) -> list[Proposal]:
    decided = {decision.target for decision in decisions}
    shielded = {name for target in allowed_targets(decisions) for name in with_parents(target)}
    return [one for one in proposals if decided.isdisjoint(with_parents(one.target)) and one.target not in shielded]


def select_proposals(proposals: list[Proposal], least: float, category: str | None) -> list[Proposal]:
    """For a bulk approval."""
    return [
        proposal
        for proposal in proposals
        if proposal.confidence >= least and (not category or category.lower() == str(proposal.category).lower())
    ]


def known_categories(proposals: list[Proposal], config: Config) -> list[str]:
    """Those to offer to someone who changes a category."""
    decided = (decision.category for decision in read_decisions(config.state_dir))
    return sorted(filter(None, {*decided, *config.categories, *(proposal.category for proposal in proposals)}))


Mirrors = list[Proposal]  # a site and its mirrors, most certain first


def by_priority(proposals: list[Proposal]) -> list[Mirrors]:
    """Takes proposals most certain first. Groups the mirrors, and puts first what is both likely and much used."""
    groups: dict[str, Mirrors] = {}
    for proposal in proposals:
        groups.setdefault(proposal.brand or proposal.target, []).append(proposal)
    return sorted(groups.values(), key=_priority, reverse=True)


def with_mirrors(targets: list[str], proposals: list[Proposal]) -> list[str]:
    brands = {one.brand for one in proposals if one.target in targets} - {None}
    return list(dict.fromkeys([*targets, *(one.target for one in proposals if one.brand in brands)]))


def most_important(proposals: list[Proposal], count: int | None) -> list[Mirrors]:
    """Returns that many groups, or all, most certain first."""
    return sorted(by_priority(proposals)[:count], key=lambda group: group[0].confidence, reverse=True)


def _priority(group: Mirrors) -> float:
    # Logarithms, so that no single download outweighs being sure.
    clients, downloaded = sum(one.clients for one in group), sum(one.downloaded for one in group)
    reach = 1 + math.log2(max(clients, 1)) + math.log10(1 + max(downloaded, 0) / 1e6)
    return float(group[0].confidence ** 2 * reach)

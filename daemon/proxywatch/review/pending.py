"""The proposals that await a decision."""

from contextlib import suppress

from proxywatch.config.schema import Config
from proxywatch.detect.listdigest import digest_of
from proxywatch.errors import InputError
from proxywatch.review.coverage import with_parents
from proxywatch.store.decisions import Decision, read_decisions
from proxywatch.store.proposals import Proposal, read_proposals
from proxywatch.store.state import State, reading


def read_pending(config: Config) -> list[Proposal]:
    with reading(config.state_dir) as state:
        return pending_proposals(state, config)


def pending_proposals(state: State | None, config: Config) -> list[Proposal]:
    """Returns them most certain first, less those that a decision or the allowlist has settled since the ranking."""
    if not state:
        return []
    proposals = _undecided(read_proposals(state, config.thresholds.proposal), read_decisions(config.state_dir))
    if proposals and config.allowlists and digest_of(config.allowlists) != state.note("allowlist_digest"):
        from proxywatch.review.allowlist import Allowlist

        # As in the daemon, a list that can't be read leaves its last good version in force. Approving refuses to go on.
        with suppress(InputError):
            shielded = Allowlist.load(config, []).shielded(proposal["target"] for proposal in proposals)
            return [proposal for proposal in proposals if proposal["target"] not in shielded]
    return proposals


def _undecided(proposals: list[Proposal], decisions: list[Decision]) -> list[Proposal]:
    decided = {decision.target for decision in decisions}
    shielded = {name for one in decisions if one.verdict == "allowed" for name in with_parents(one.target)}
    return [
        one for one in proposals if decided.isdisjoint(with_parents(one["target"])) and one["target"] not in shielded
    ]

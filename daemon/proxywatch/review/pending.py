"""The proposals that await a decision."""

from proxywatch.config.schema import Config
from proxywatch.store.decisions import read_decisions
from proxywatch.store.proposals import Proposal, read_proposals
from proxywatch.store.state import State


def pending_proposals(state: State | None, config: Config) -> list[Proposal]:
    """Returns them most certain first."""
    decided = {decision.target for decision in read_decisions(config.state_dir)}
    proposals = read_proposals(state, config.thresholds.proposal) if state else []
    return [proposal for proposal in proposals if decided.isdisjoint((proposal["target"], proposal["site"]))]

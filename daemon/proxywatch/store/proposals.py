"""The proposals as last ranked."""

import json

from proxywatch.proposals.proposal import Proposal
from proxywatch.store.state import State


def replace_proposals(state: State, proposals: list[tuple[int, Proposal]]) -> None:
    """Takes each proposal with its site's id. Only what has changed is written."""
    stored = dict(state.sql.execute("SELECT target, proposal FROM proposals"))
    rows = [(one.target, site, one.confidence, json.dumps(vars(one))) for site, one in proposals]
    changed = [row for row in rows if stored.pop(row[0], None) != row[3]]
    state.sql.executemany("REPLACE INTO proposals VALUES (?, ?, ?, ?)", changed)
    state.sql.executemany("DELETE FROM proposals WHERE target = ?", [(target,) for target in stored])


def read_proposals(state: State, least: float) -> list[Proposal]:
    """Returns them most certain first, whether or not the admin has decided on them since."""
    sql = "SELECT proposal FROM proposals WHERE confidence >= ? ORDER BY confidence DESC, target"
    return [Proposal(**json.loads(text)) for (text,) in state.sql.execute(sql, (least,))]

"""Which requests are those of ignored clients, and which are those of a group's members."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl

from proxywatch.base.frames import Numbers, per_value, where
from proxywatch.config.schema import Group
from proxywatch.names.clients import ClientSet


def made_by(clients: ClientSet, requests: pl.DataFrame) -> pl.Series:
    by_client = per_value(requests["client"], clients.has_client, pl.Boolean)
    return by_client | per_value(requests["user"], clients.has_user, pl.Boolean).fill_null(False)


def without_clients(clients: ClientSet, requests: pl.DataFrame) -> pl.DataFrame:
    return where(requests, ~made_by(clients, requests)) if clients else requests


class Groups:
    """A client that is in several groups may use what any of them may."""

    def __init__(self, groups: Mapping[str, Group]) -> None:
        self._groups = [(ClientSet(group.members), frozenset(group.may_use)) for group in groups.values()]

    def by_allowance(self, requests: pl.DataFrame) -> Iterator[tuple[frozenset[str], Numbers]]:
        """Gives each set of categories that some of the clients may use, with the rows of their requests."""
        if not self._groups:
            return
        memberships = np.column_stack([made_by(members, requests).to_numpy() for members, _ in self._groups])
        distinct, which = np.unique(memberships, axis=0, return_inverse=True)
        for number, membership in enumerate(distinct):
            allowances = (may_use for (_, may_use), is_in in zip(self._groups, membership, strict=True) if is_in)
            if categories := frozenset().union(*allowances):
                yield categories, np.flatnonzero(which == number)

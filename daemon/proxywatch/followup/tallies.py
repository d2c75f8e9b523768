"""Sums up a segment's visits for each site and each client."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.followup.recent import PART
from proxywatch.followup.standing import CLIENT_BITS

_NEVER = 1 << 62

Mask = NDArray[np.bool_] | slice
_EVERY = slice(None)


class Groups:
    """Rows grouped by an id. Ids are small and dense, so this needs no hashing or sorting."""

    def __init__(self, ids: NDArray[np.integer]) -> None:
        is_used = np.zeros(int(ids.max(initial=0)) + 1, bool)
        is_used[ids] = True
        self.ids = np.flatnonzero(is_used)
        places = np.empty(len(is_used), np.intp)
        places[self.ids] = np.arange(len(self.ids))
        self.of_row = places.take(ids)

    def count(self, among: Mask = _EVERY) -> NDArray[np.intp]:
        return np.bincount(self.of_row[among], minlength=len(self.ids))

    def extreme(
        self, pick: np.ufunc, values: NDArray[np.int64], otherwise: int, among: Mask = _EVERY
    ) -> NDArray[np.int64]:
        found = np.full(len(self.ids), otherwise)
        pick.at(found, self.of_row[among], values[among])
        return found

    def client_bits(self, clients: NDArray[np.integer], among: Mask = _EVERY) -> NDArray[np.int64]:
        seen = np.zeros(len(self.ids) * 64, bool)
        remainders = clients - clients // CLIENT_BITS * CLIENT_BITS  # NumPy's % is five times slower
        seen[(self.of_row * 64 + remainders)[among]] = True
        return np.packbits(seen, bitorder="little").view("<i8")


def tally_clients(visits: pl.DataFrame) -> pl.DataFrame:
    clients = Groups(visits["client"].to_numpy())
    return pl.DataFrame(
        {"client": clients.ids, "start": clients.extreme(np.maximum, visits["start"].to_numpy(), -_NEVER)}
    )


def tally_sites(visits: pl.DataFrame, rows_inside: pl.Series) -> pl.DataFrame:
    """Gives the tallies of the `sites` table, with 0 for a time that there was none of."""
    client, start, sign = (visits[name].to_numpy() for name in ("client", "start", "sign"))
    refused, opened, surely_opened = (visits[name].to_numpy() for name in ("refused", "opened", "surely_opened"))
    inside = np.zeros(len(visits), bool)
    inside[rows_inside.to_numpy()] = True
    sites = Groups(visits["site"].to_numpy())
    suspected_at = sites.extreme(np.minimum, start, _NEVER, inside)
    return pl.DataFrame(
        {
            "site": sites.ids,
            "requests": sites.count(),
            "opened": sites.count(surely_opened),
            "refused": sites.count(refused),
            "inside": sites.count(inside),
            "first_seen": sites.extreme(np.minimum, start, _NEVER),
            "last_seen": sites.extreme(np.maximum, start, -_NEVER),
            "refused_at": sites.extreme(np.maximum, start, 0, refused & opened & (sign != PART)),
            "suspected_at": np.where(suspected_at == _NEVER, 0, suspected_at),
            "outside_clients": sites.client_bits(client, ~inside),
            "early_clients": sites.client_bits(client, ~inside & (start < suspected_at.take(sites.of_row))),
        }
    )

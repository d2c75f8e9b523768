"""Sums up a segment's visits for each site and each client."""

import numpy as np
import polars as pl

from proxywatch.followup.groups import Groups
from proxywatch.followup.recent import PART
from proxywatch.times import FOREVER


def tally_clients(visits: pl.DataFrame) -> pl.DataFrame:
    clients = Groups(visits["client"].to_numpy())
    return pl.DataFrame(
        {"client": clients.ids, "start": clients.extreme(np.maximum, visits["start"].to_numpy(), -FOREVER)}
    )


def tally_sites(visits: pl.DataFrame, rows_inside: pl.Series) -> pl.DataFrame:
    """Gives the tallies of the `sites` table, with 0 for a time that there was none of."""
    client, start, sign = (visits[name].to_numpy() for name in ("client", "start", "sign"))
    refused, opened, surely_opened = (visits[name].to_numpy() for name in ("refused", "opened", "surely_opened"))
    inside = np.zeros(len(visits), bool)
    inside[rows_inside.to_numpy()] = True
    sites = Groups(visits["site"].to_numpy())
    suspected_at = sites.extreme(np.minimum, start, FOREVER, inside)
    return pl.DataFrame(
        {
            "site": sites.ids,
            "requests": sites.count(),
            "opened": sites.count(surely_opened),
            "refused": sites.count(refused),
            "inside": sites.count(inside),
            "first_seen": sites.extreme(np.minimum, start, FOREVER),
            "last_seen": sites.extreme(np.maximum, start, -FOREVER),
            "refused_at": sites.extreme(np.maximum, start, 0, refused & opened & (sign != PART)),
            "suspected_at": np.where(suspected_at == FOREVER, 0, suspected_at),
            "outside_clients": sites.client_bits(client, ~inside),
            "early_clients": sites.client_bits(client, ~inside & (start < suspected_at.take(sites.of_row))),
        }
    )

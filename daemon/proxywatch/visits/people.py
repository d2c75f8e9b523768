"""Who is behind a client: one person on any address, or many behind a shared one."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.frames import Numbers, per_value, runs
from proxywatch.base.times import HOUR
from proxywatch.names.sites import site_of

# More sites than this in an hour are a network's, such as a school's behind NAT, and no one person's.
_SITES_OF_A_CROWD = 400

PEOPLE = pl.Schema(
    {
        "client": pl.UInt32,
        "person": pl.UInt32,  # the first client with its user name, or itself if it has none
        "named": pl.Boolean,  # it has a user name
    }
)


def with_people(visits: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
    """Adds `person` and `shared` to visits in timeline order. `people` has their clients, in the order of the ids."""
    client, hour = visits["client"].to_numpy(), visits["start"].to_numpy() // HOUR
    hours = runs(client, hour)
    firsts = np.flatnonzero(np.diff(hours, prepend=-1))
    place = people["client"].to_numpy().searchsorted(client[firsts]).clip(max=len(people) - 1)
    shared = are_crowds(hours, visits["site"].to_numpy(), ~people["named"].to_numpy()[place])
    # There is no telling who is who behind a shared address, so each hour stands for another person.
    person = people["person"].to_numpy()[place] + hour[firsts] * shared
    return visits.hstack([pl.Series("person", person.take(hours), pl.Int64), pl.Series("shared", shared.take(hours))])


def are_crowds(hours: Numbers, sites: Numbers, anonymous: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """`hours` numbers each client's each hour for each visit. `anonymous` and the result are for each such hour."""
    busy = (anonymous & (np.bincount(hours, minlength=len(anonymous)) > _SITES_OF_A_CROWD)).take(hours)
    pairs = np.unique(hours[busy].astype(np.int64) << 32 | sites[busy])
    return np.bincount(pairs >> 32, minlength=len(anonymous)) > _SITES_OF_A_CROWD


def shared_addresses(requests: pl.DataFrame) -> list[str]:
    """Returns those of a sample of REQUESTs that look like many people."""
    named = requests.drop_nulls("host")
    sites = per_value(named["host"], site_of, pl.String).rank("dense").cast(pl.UInt32).to_numpy()
    hour = pl.struct("client", "user", pl.col("time").dt.truncate("1h")).rank("dense").cast(pl.Int64) - 1
    hours = named.select(hour).to_series().to_numpy()
    anonymous = np.bincount(hours, named["user"].is_null().to_numpy()) > 0
    return named["client"].filter(are_crowds(hours, sites, anonymous)[hours]).unique().sort().to_list()

"""Works out facts once for each distinct value, and joins them to every row that has it."""

from collections.abc import Callable

import polars as pl

MAX_REMEMBERED = 250_000


class Memo:
    """`learn` takes the first row of each value that isn't remembered, and returns a row of facts for each."""

    def __init__(self, keys: list[str], learn: Callable[[pl.DataFrame], pl.DataFrame]) -> None:
        self._keys = keys
        self._learn = learn
        self._hashes = pl.Series("hash", [], pl.UInt64)
        self._facts: pl.DataFrame | None = None

    def attach(self, rows: pl.DataFrame) -> pl.DataFrame:
        if len(self._hashes) > MAX_REMEMBERED:
            self._hashes, self._facts = self._hashes.clear(), None
        hashes = rows.select(self._keys).hash_rows().alias("hash")
        places = self._places(hashes)
        if self._facts is None or places.has_nulls():
            unknown = places.is_null().arg_true()
            firsts = unknown.gather(hashes.gather(unknown).arg_unique())
            facts = self._learn(rows[firsts])
            self._facts = facts if self._facts is None else self._facts.extend(facts)
            self._hashes.extend(hashes.gather(firsts))
            places = self._places(hashes)
        return rows.hstack(self._facts[places])

    def _places(self, hashes: pl.Series) -> pl.Series:
        # An inner join builds its table from the shorter side, so one line costs little however much is remembered.
        known = self._hashes.to_frame().with_row_index("place")
        found = hashes.to_frame().with_row_index("row").join(known, "hash")
        return pl.repeat(None, len(hashes), dtype=pl.UInt32, eager=True).scatter(found["row"], found["place"])

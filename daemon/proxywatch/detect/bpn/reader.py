"""A network together with the way that it reads names or addresses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from proxywatch.detect.bpn.dotless import encode_dotless
from proxywatch.detect.bpn.inputs import Floats, Inputs
from proxywatch.detect.bpn.names import encode_names
from proxywatch.detect.bpn.network import Network
from proxywatch.detect.bpn.prefixes import encode_prefixes
from proxywatch.memo import Memo

ENCODERS: dict[str, Callable[[Sequence[str]], Inputs]] = {
    "site": partial(encode_names, subdomains=False),
    "host": partial(encode_names, subdomains=True),
    "prefixes": encode_prefixes,
    "dotless": encode_dotless,
}

# The inputs of this many rows stay in the processor's cache.
_BLOCK = 1024


@dataclass(frozen=True, eq=False)
class Reader:
    encoding: str
    categories: list[str]  # one for each output
    network: Network

    def encode(self, texts: Sequence[str]) -> Inputs:
        return ENCODERS[self.encoding](texts)

    def can_read(self, texts: Sequence[str | None]) -> list[int]:
        ipv4_only = self.encoding == "dotless"
        return [row for row, text in enumerate(texts) if text and not (ipv4_only and ":" in text)]

    def logits(self, texts: Sequence[str]) -> Floats:
        logits = np.empty((len(texts), len(self.categories)), np.float32)
        for start in range(0, len(texts), _BLOCK):
            logits[start : start + _BLOCK] = self.network.forward(self.encode(texts[start : start + _BLOCK])).logits
        return logits

    def read(self, texts: pl.Series) -> Floats:
        """Returns the logits, or NaN for what it can't read. A host comes again with each of its addresses."""

        def learn(firsts: pl.Series) -> pl.DataFrame:
            new = texts.gather(firsts).to_list()
            rows, logits = self.can_read(new), np.full((len(self.categories), len(new)), np.nan, np.float32)
            logits[:, rows] = self.logits([new[row] for row in rows]).T
            return pl.DataFrame(dict(zip(self.categories, logits, strict=True)))

        return np.column_stack([column.to_numpy() for column in self._memo.facts(texts.to_frame(), learn)])

    @cached_property
    def _memo(self) -> Memo:
        return Memo()

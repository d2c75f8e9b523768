"""A network together with the way that it reads names or addresses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from proxywatch.detect.bpn.dotless import encode_dotless
from proxywatch.detect.bpn.inputs import Floats, Inputs
from proxywatch.detect.bpn.names import encode_names
from proxywatch.detect.bpn.network import Network
from proxywatch.detect.bpn.prefixes import encode_prefixes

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
        distinct = list(dict.fromkeys(texts))  # a host comes with each of its addresses
        logits = np.empty((len(distinct), len(self.categories)), np.float32)
        for start in range(0, len(distinct), _BLOCK):
            logits[start : start + _BLOCK] = self.network.forward(self.encode(distinct[start : start + _BLOCK])).logits
        places = {text: place for place, text in enumerate(distinct)}
        return logits[[places[text] for text in texts]]

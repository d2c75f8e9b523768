"""What the detectors see of a request, and how to put each feature into words."""

from collections.abc import Callable
from math import log
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.base.times import SECOND, in_words
from proxywatch.base.words import in_bytes

Values = NDArray[np.floating]

COLUMNS = ("host", "port", "method", "tunnel", "uploaded", "downloaded", "duration_ms")

_SENDING = ["POST", "PUT", "PATCH"]
_EVERYDAY = ["GET", "HEAD", "OPTIONS", "CONNECT", *_SENDING]
_SLOPE_PAST_KNEE = 0.3

# A tunnel to a name is a browser's whole stay there, with its forms and attachments.
_LEAST_UPLOAD, _LEAST_IN_NAMED_TUNNEL, _TIMES_REPLY = 30_000, 2_000_000, 10
# The web, DNS over TLS, mail, the relays of video calls, and push services.
_SERVICE_PORTS = [
    80,
    443,
    853,
    465,
    587,
    993,
    995,
    *range(3478, 3482),
    5349,
    *range(8801, 8811),
    *range(19_302, 19_310),
]
_SERVICE_PORTS += [5222, 5223, 5228, 5229, 5230]


class Amount(NamedTuple):
    """A quantity, measured by its logarithm, in standard deviations of the local requests."""

    value: pl.Expr
    weight: float
    verb: str
    show: Callable[[float], str]
    floor: float = 1  # differences well below this mean nothing
    knee: float = 1e18  # and those above this mean less

    def scale(self, amounts: Values) -> Values:
        logarithms: Values = np.log(np.maximum(amounts, 0) + self.floor)
        logarithms -= (1 - _SLOPE_PAST_KNEE) * (logarithms - log(self.knee)).clip(min=0)
        return logarithms

    def unscale(self, scaled: float) -> float:
        past_knee = max(scaled - log(self.knee), 0)
        return max(float(np.exp(scaled + past_knee * (1 / _SLOPE_PAST_KNEE - 1))) - self.floor, 0)

    def in_words(self, amount: float, typical: float, low: float, high: float) -> str:
        """`typical` is the amount in the most similar normal requests; `low` and `high` hold for all of them."""
        if amount > high:
            normal = f"up to {self.show(high)} is normal"
        elif amount < low:
            normal = f"at least {self.show(low)} is normal"
        else:
            normal = f"about {self.show(typical)} is normal for similar requests"
        return f"{self.verb} {self.show(amount)}, where {normal}"


class Trait(NamedTuple):
    """Something that a request has or lacks. Its weight is fixed, or any rare one would outweigh all else."""

    value: pl.Expr
    weight: float
    having: str
    lacking: str

    def scale(self, flags: Values) -> Values:
        return flags


class Hint(NamedTuple):
    """Evidence of an upload whose size is not logged. Most requests have none, so its weight is fixed too."""

    value: pl.Expr
    weight: float

    def scale(self, ratios: Values) -> Values:
        return np.log1p(np.maximum(ratios, 0))

    def in_words(self, request: dict[str, Any]) -> str:
        lasted, returned = _in_time(request["duration_ms"]), in_bytes(request["downloaded"])
        return f"lasted {lasted} and returned only {returned}, as an upload would"


def _in_time(milliseconds: float) -> str:
    return in_words(milliseconds / SECOND, fractions=True)


_METHOD, _HOST = pl.col("method"), pl.col("host")
_DURATION, _DOWNLOADED = pl.col("duration_ms"), pl.col("downloaded")

# Time that the reply is too small to explain. A POST should end within a second, and one more for each 10 kB of reply.
# A tunnel may idle for hours, so its time says nothing.
_UNEXPLAINED_TIME = _METHOD.is_in(_SENDING) * _DURATION / (SECOND + _DOWNLOADED / 10)

# A b-detector spans three neighbours, so features that explain each other stand together.
FEATURES: dict[str, Amount | Trait | Hint] = {
    "unseen_upload": Hint(pl.when(pl.col("uploaded").is_null()).then(_UNEXPLAINED_TIME), 1.8),
    "uploaded": Amount(pl.col("uploaded"), 1.0, "uploaded", in_bytes, floor=300),
    "sends": Trait(_METHOD.is_in(_SENDING).fill_null(False), 2.0, "{method}", "not a POST"),
    "duration": Amount(_DURATION, 1.3, "lasted", _in_time, floor=250),
    "tunnel": Trait(pl.col("tunnel"), 2.0, "a tunnel", "not a tunnel"),
    # Videos and updates make large downloads ordinary.
    "downloaded": Amount(_DOWNLOADED, 1.0, "downloaded", in_bytes, knee=100_000),
    "bare": Trait(_HOST.is_null(), 2.0, "to a bare address", "to a name"),
    "rare_port": Trait(pl.col("rare_port"), 3.5, "to port {port}", "to port {port}"),
    "odd_port": Trait(~pl.col("port").is_in([80, 443]), 0.3, "to port {port}", "to port {port}"),
    "odd_method": Trait((~_METHOD.is_in(_EVERYDAY)).fill_null(False), 2.0, "an unusual method", "a usual method"),
    "name_length": Amount(_HOST.str.len_bytes(), 0.15, "a name of", "{:.0f} characters".format),
    "name_digits": Amount(_HOST.str.count_matches("[0-9]"), 0.1, "a name with", "{:.0f} digits".format),
}
_AS_NUMBERS = {name: feature.value.cast(pl.Float64).alias(name) for name, feature in FEATURES.items()}


def is_upload() -> pl.Expr:
    """Over requests; null where the log has no upload size."""
    least = pl.when(pl.col("tunnel") & _HOST.is_not_null()).then(_LEAST_IN_NAMED_TUNNEL).otherwise(_LEAST_UPLOAD)
    return (pl.col("uploaded") >= least) & (pl.col("uploaded") >= _TIMES_REPLY * _DOWNLOADED.fill_null(0))


def may_send_data() -> pl.Expr:
    """Over requests. Without this, what is odd is mostly a call, a push service or a tunnel that was given up."""
    by_odd_way = _HOST.is_null() & ~pl.col("port").is_in(_SERVICE_PORTS)
    return is_upload().fill_null(by_odd_way | (_UNEXPLAINED_TIME > 1)).fill_null(False)


def measure(requests: pl.DataFrame, names: list[str], usual_ports: list[int]) -> Values:
    """Returns a column for each feature named, with NaN for what the log doesn't say."""
    known = requests.with_columns_seq(rare_port=~pl.col("port").is_in(usual_ports))
    return np.stack([column.to_numpy() for column in known.select_seq(_AS_NUMBERS[name] for name in names)]).T


def scale(values: Values, names: list[str]) -> Values:
    return np.column_stack([FEATURES[name].scale(column) for name, column in zip(names, values.T, strict=True)])

"""What the detectors see of a request, and how to put each feature into words."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

COLUMNS = ("host", "port", "method", "tunnel", "uploaded", "downloaded", "duration_ms")

_SENDING = ["POST", "PUT", "PATCH"]
_EVERYDAY = ["GET", "HEAD", "OPTIONS", "CONNECT", *_SENDING]


def _size(count: float) -> str:
    for unit in ("B", "kB", "MB", "GB"):
        if count < 999.5 or unit == "GB":
            break
        count /= 1000
    return f"{count:.1f} {unit}" if count < 9.95 and unit != "B" else f"{count:,.0f} {unit}"


def _span(milliseconds: float) -> str:
    for unit, length in (("h", 3_600_000), ("min", 60_000), ("s", 1000)):
        if milliseconds >= 2 * length:
            return f"{milliseconds / length:,.0f} {unit}"
    return f"{milliseconds:.0f} ms"


class Amount(NamedTuple):
    """A quantity, measured by its logarithm."""

    value: pl.Expr
    weight: float
    verb: str
    show: Callable[[float], str]

    @property
    def measure(self) -> pl.Expr:
        return self.value.cast(pl.Float64).clip(0).log1p()


class Trait(NamedTuple):
    """Something that a request has or lacks."""

    measure: pl.Expr
    weight: float
    having: str
    lacking: str


_METHOD, _HOST = pl.col("method"), pl.col("host")

# A b-detector spans three neighbours, so features that explain each other stand together.
FEATURES: dict[str, Amount | Trait] = {
    "uploaded": Amount(pl.col("uploaded"), 1.0, "uploaded", _size),
    "sends": Trait(_METHOD.is_in(_SENDING).fill_null(False), 0.5, "{method} request", "no POST"),
    "duration": Amount(pl.col("duration_ms"), 1.0, "lasted", _span),
    "tunnel": Trait(pl.col("tunnel"), 0.7, "a tunnel", "no tunnel"),
    "downloaded": Amount(pl.col("downloaded"), 1.0, "downloaded", _size),
    "bare": Trait(_HOST.is_null(), 0.5, "to a bare address", "to a name"),
    "rare_port": Trait(pl.col("rare_port"), 0.4, "to port {port}", "to the common port {port}"),
    "odd_port": Trait(~pl.col("port").is_in([80, 443]), 0.3, "to port {port}", "to port {port}"),
    "odd_method": Trait((~_METHOD.is_in(_EVERYDAY)).fill_null(False), 0.3, "an unusual method", "a usual method"),
    "name_length": Amount(_HOST.str.len_bytes(), 0.3, "a name of", "{:.0f} characters".format),
    "name_digits": Amount(_HOST.str.count_matches("[0-9]"), 0.2, "a name with", "{:.0f} digits".format),
}


def measure(requests: pl.DataFrame, names: list[str], usual_ports: list[int]) -> NDArray[np.float64]:
    """Returns a column for each feature named, with NaN for what the log doesn't say."""
    columns = {name: FEATURES[name].measure.cast(pl.Float64) for name in names}
    known = requests.lazy().with_columns(rare_port=~pl.col("port").is_in(usual_ports))
    return known.select(**columns).collect().to_numpy(order="c")


def in_words(name: str, request: Mapping[str, Any], value: float, typical: float, usual: tuple[float, float]) -> str:
    """`typical` is the value in the most similar normal requests, and `usual` the range over all of them."""
    feature = FEATURES[name]
    if isinstance(feature, Trait):
        return (feature.having if value else feature.lacking).format_map(request)
    said, like, low, high = (feature.show(max(np.expm1(each), 0)) for each in (value, typical, *usual))
    if value > usual[1]:
        return f"{feature.verb} {said}, where up to {high} is normal"
    if value < usual[0]:
        return f"{feature.verb} {said}, where at least {low} is normal"
    return f"{feature.verb} {said}, where about {like} is normal for similar requests"

"""How well a model tells unwanted destinations from ordinary ones that it was not trained on."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from proxywatch.models.network.scorer import Readers

LEAST_UNWANTED = 10

_AUC_MARGIN = 0.02
_RECALL_MARGIN = 0.08


class Figures(NamedTuple):
    unwanted: int
    ordinary: int
    auc: float
    recall_at_1_in_100: float
    recall_at_1_in_1000: float

    def clearly_below(self, other: "Figures") -> bool:
        """By a margin that matters, plus two standard errors."""

        def below(own: float, others: float, margin: float) -> bool:
            return bool(others - own > margin + 2 * (own * (1 - own) / self.unwanted) ** 0.5)

        recalls = self.recall_at_1_in_100, other.recall_at_1_in_100
        return below(self.auc, other.auc, _AUC_MARGIN) or below(*recalls, _RECALL_MARGIN)


def figures_of(unwanted: NDArray[np.floating], ordinary: NDArray[np.floating]) -> Figures:
    rising = np.sort(ordinary)
    beaten = np.searchsorted(rising, unwanted, "left") + np.searchsorted(rising, unwanted, "right")
    recalls = [recall_at(unwanted, ordinary, share) for share in (0.01, 0.001)]
    return Figures(len(unwanted), len(rising), float(beaten.mean() / 2 / len(rising)), *recalls)


def recall_at(unwanted: NDArray[np.floating], ordinary: NDArray[np.floating], false_share: float) -> float:
    return float(np.mean(unwanted > np.sort(ordinary)[-1 - int(len(ordinary) * false_share)]))


def validate(readers: Readers, unwanted: pl.DataFrame, ordinary: pl.DataFrame) -> Figures | None:
    """Compares like with like: where the unwanted lack a name or an address, the ordinary do without it too."""
    if unwanted.height < LEAST_UNWANTED:
        return None
    mostly = [column for column in ("host", "ip") if unwanted[column].null_count() <= unwanted.height / 2]
    hidden = {column: pl.lit(None, pl.String) for column in ("host", "ip") if column not in mostly}
    bad, good = (readers.weigh(rows.drop_nulls(mostly).with_columns(**hidden)).raw for rows in (unwanted, ordinary))
    return figures_of(bad, good) if len(bad) and len(good) else None

"""Weights that stand for frequencies."""

from typing import Any, NamedTuple, Self

import numpy as np

from fastlearn._data.validation import check_weights, require_some_weight
from fastlearn.replicates import Replicate
from fastlearn_kernels.arrays import Array, Floats, Indices


class Weighing(NamedTuple):
    """How much each row counts in one fit."""

    totals: Array  # [row]: its weight, summed over its repeats
    counts: Indices  # [row]: its repeats, with or without a weight
    n_weighted: int  # repeats that have a weight

    @classmethod
    def of_rows(cls, X: Array, sample_weight: Any) -> Self:
        once = Replicate(np.ones(len(X), np.uint32), seed=0)
        return cls.of_replicate(once, check_weights(sample_weight, X))

    @classmethod
    def of_replicate(cls, replicate: Replicate, sample_weight: Floats | None) -> Self:
        totals, counts = replicate.totals(sample_weight), replicate.counts
        weighted = counts if replicate.bag is None else replicate.bag.n_drawn
        n_weighted = int(
            weighted.sum() if totals is counts else weighted @ (totals > 0.0).astype(int)
        )
        require_some_weight(n_weighted)
        return cls(totals, counts, n_weighted)


def weight_per_row(total: float, n_weighted: int) -> float:
    """Return the weight that counts as one row, where the amount of evidence matters.

    That is 1, unless the weights average less. Boosting's sum to 1, and read as frequencies they
    would make any sample look like a single row.
    """
    return min(float(total) / n_weighted, 1.0)

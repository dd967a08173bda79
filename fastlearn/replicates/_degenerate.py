"""Replicates that cannot be fitted, through no fault of the user's, predict their commonest class."""

from dataclasses import dataclass

import numpy as np

from fastlearn._compat.scikit_learn import count_rows
from fastlearn.replicates._protocol import DegenerateError, Pool, Query, Replicate
from fastlearn_kernels.arrays import Array, Floats

# Nearly every replicate shows two classes among this many rows.
_GLANCE_ROWS = 256


@dataclass(frozen=True)
class Constant:
    """The `FittedModel` that always predicts one encoded label."""

    pool: Pool
    label: Array

    def sizes(self) -> list[float]:
        return [1.0]

    def predict(self, query: Query) -> list[Array]:
        whole = self.pool.queries[query.name]
        n_rows = count_rows(whole if query.positions is None else query.positions)
        return [np.tile(self.label, (n_rows, *[1] * self.label.ndim))]

    def predict_proba(self, query: Query) -> list[Floats]:
        assert self.pool.classes is not None
        return [np.eye(len(self.pool.classes))[self.predict(query)[0]]]


def only_class(labels: Array, replicate: Replicate, sample_weight: Floats | None) -> Array | None:
    """Return the label of a replicate that has just one. Many learners refuse to fit that."""
    weights = sample_weight, replicate.weights, replicate.bag and replicate.bag.draws
    for rows in (slice(_GLANCE_ROWS), slice(None)):
        is_present = replicate.counts[rows].astype(bool)
        for each in weights:
            if each is not None:
                is_present &= each[rows] > 0
        seen = labels[rows][is_present]
        if np.count_nonzero(seen != seen[:1]):
            return None
    return seen[:1].reshape(seen.shape[1:]) if len(seen) else None


class Fallback:
    """Stands in for the models that a pool's replicates cannot give."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    def for_one_class(self, replicate: Replicate) -> Constant | None:
        """Return the model of a replicate that holds a single class, or None if it holds more."""
        pool = self._pool
        label = None if pool.classes is None else only_class(pool.y, replicate, pool.sample_weight)
        if label is None:
            return None
        return Constant(pool, pool.encode(label.reshape(-1)).reshape(label.shape))

    def for_error(self, error: Exception, replicate: Replicate) -> Constant:
        """Return the model of a replicate whose fit raised `error`, if it is degenerate; or raise."""
        # scikit-learn's error for a bad parameter is both of these.
        blames_data = isinstance(error, ValueError) and not isinstance(error, TypeError)
        is_degenerate = (
            isinstance(error, DegenerateError)
            or "is worse than random" in str(error)  # scikit-learn's AdaBoost has no class for it
            or (blames_data and self.for_one_class(replicate) is not None)
        )
        if self._pool.classes is None or not is_degenerate:
            raise error
        weights = replicate.totals(self._pool.sample_weight)
        commonest = np.apply_along_axis(
            lambda codes: np.bincount(codes, weights).argmax(), 0, self._pool.encode(self._pool.y)
        )
        return Constant(self._pool, commonest)

"""Kernel density estimates of numeric columns, by class."""

from collections.abc import Mapping, Sequence

import numpy as np

from fastlearn._threads import Workers, stop_if_abandoned
from fastlearn.naive_bayes._moments import LEAST_VARIANCE
from fastlearn.preprocessing._cuts import Sample, SortedColumn
from fastlearn_kernels.arrays import Array, Floats, Indices
from fastlearn_kernels.naive_bayes.densities import (
    LANES,
    TERMS,
    WINDOW,
    Density,
    add_log_density,
    fill_boxes,
)

_QUARTILES = np.array([0.25, 0.75])
# A density takes about as long as this many look-ups.
_COST = 128

# By column, then by class.
Samples = Mapping[int, Sequence[Sample]]


class SortedClasses:
    """Each class's values of some columns, sorted once to serve any weights of the rows."""

    def __init__(
        self, X: Floats, columns: Sequence[int], labels: Indices, n_classes: int, workers: Workers
    ) -> None:
        stops = np.cumsum(np.bincount(labels, minlength=n_classes))
        self._rows = np.split(np.argsort(labels, kind="stable"), stops[:-1])
        by_column = workers.map(
            lambda at: [SortedColumn(X[rows, at]) for rows in self._rows], columns
        )
        self._sorted = dict(zip(columns, by_column, strict=True))

    def samples(self, weights: Array) -> Samples:
        by_class = [weights[rows].astype(np.float64) for rows in self._rows]
        return {
            column: [each.sample(own) for each, own in zip(classes, by_class, strict=True)]
            for column, classes in self._sorted.items()
        }


def with_stand_ins(samples: Sequence[Sample]) -> Sequence[Sample]:
    """Give a class that has no value in a column the values of all classes."""
    if all(len(each.values) for each in samples):
        return samples
    pooled = Sample.joined(samples)
    return [each if len(each.values) else pooled for each in samples]


def rule_of_thumb(sample: Sample, variance: float, floor: float, row_weight: float) -> float:
    """Return Silverman's bandwidth. `row_weight` is the weight that counts as one row."""
    lower, upper = sample.values[sample.quantile_positions(_QUARTILES)]
    if upper > lower:
        variance = min(variance, ((upper - lower) / 1.34) ** 2)
    n_rows = max(sample.weights.sum() / row_weight, 1.0)
    return float(0.9 * np.sqrt(max(variance + floor, LEAST_VARIANCE)) * n_rows**-0.2)


def estimate_density(sample: Sample, bandwidth: float) -> Density:
    values, weights = sample
    if not (values.ndim == 1 and values.shape == weights.shape and len(values) and bandwidth > 0):
        raise ValueError("A kernel density needs values, their weights and a positive bandwidth.")
    span = abs(float(values[-1]) - float(values[0])) / float(bandwidth)
    n_boxes = int(min(len(values), span + 2))
    density = Density(
        float(bandwidth),
        points=np.concatenate([values, np.full(LANES, np.inf)], dtype=np.float64),
        weights=np.concatenate([weights / weights.sum(), np.zeros(LANES)], dtype=np.float64),
        edges=np.full(n_boxes + WINDOW, np.inf),
        series=np.zeros((TERMS, n_boxes + WINDOW)),
    )
    fill_boxes(density, np.empty((TERMS, LANES)))
    return density


class Densities:
    """The `Likelihood` of the columns whose bandwidths, [class, column], are not NaN."""

    def __init__(self, samples: Samples, bandwidths: Floats, is_seen: Array) -> None:
        seen = np.flatnonzero(is_seen)
        self._densities: dict[int, dict[int, Density]] = {}
        for column in np.flatnonzero(~np.isnan(bandwidths[seen[0]])):
            stop_if_abandoned()
            own = with_stand_ins([samples[column][label] for label in seen])
            self._densities[column] = {
                label: estimate_density(sample, bandwidths[label, column])
                for label, sample in zip(seen, own, strict=True)
            }
        self.cost = _COST * len(self._densities)
        self.slack = float(np.nansum(1 + np.abs(np.log(bandwidths[seen])), axis=1).max())

    def add(self, X: Array, scores: Floats) -> None:
        for column, densities in self._densities.items():
            queries = X[:, column].copy()
            for label, density in densities.items():
                add_log_density(density, queries, scores[label])

"""Kernel density estimates of numeric columns, by class."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from fastlearn._parallel.threads import Workers, stop_if_abandoned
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


def choose_bandwidth(
    samples: Sequence[Sample], variances: Floats, floor: float, row_weight: float
) -> float:
    """Return the mean of the classes' bandwidths by Silverman's rule, weighted by their sizes.

    With bandwidths of their own, a value that is common in every class, such as 0, would count as
    evidence for the class whose kernel is narrowest. `row_weight` is the weight of one row.
    """
    bandwidths, sizes = [], []
    for sample, variance in zip(samples, variances, strict=True):
        if len(sample.values):
            lower, upper = sample.values[sample.quantile_positions(_QUARTILES)]
            spread = min(variance, ((upper - lower) / 1.34) ** 2) if upper > lower else variance
            sizes.append(sample.weights.sum() / row_weight)
            deviation = math.sqrt(max(spread + floor, LEAST_VARIANCE))
            bandwidths.append(0.9 * deviation * max(sizes[-1], 1.0) ** -0.2)
    return float(np.dot(bandwidths, sizes) / sum(sizes))


def _with_stand_ins(samples: Sequence[Sample]) -> Sequence[Sample]:
    """Give a class that has no value in a column the values of all classes."""
    if all(len(each.values) for each in samples):
        return samples
    pooled = Sample.joined(samples)
    return [each if len(each.values) else pooled for each in samples]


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
    """The `Likelihood` of the columns whose bandwidth is not NaN."""

    def __init__(self, samples: Samples, bandwidths: Floats, is_seen: Array) -> None:
        seen = np.flatnonzero(is_seen).tolist()
        self._densities: dict[int, dict[int, Density]] = {}
        for column in np.flatnonzero(~np.isnan(bandwidths)).tolist():
            stop_if_abandoned()
            own = _with_stand_ins([samples[column][label] for label in seen])
            self._densities[column] = {
                label: estimate_density(sample, bandwidths[column])
                for label, sample in zip(seen, own, strict=True)
            }
        self.cost = _COST * len(self._densities)
        self.slack = float(np.nansum(1 + np.abs(np.log(bandwidths))))

    def add(self, X: Array, scores: Floats) -> None:
        for column, densities in self._densities.items():
            queries = X[:, column].copy()
            for label, density in densities.items():
                add_log_density(density, queries, scores[label])

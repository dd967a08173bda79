"""The sums of a table that holds both categories and numbers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastlearn._data.columns import Categories, count_categories
from fastlearn._parallel.threads import Workers
from fastlearn.naive_bayes import _tables
from fastlearn.naive_bayes._densities import Samples, SortedClasses
from fastlearn.naive_bayes._moments import Moments, measure
from fastlearn.preprocessing._cuts import Bins, Sample, SortedColumn
from fastlearn.preprocessing._frequencies import Weighing
from fastlearn.preprocessing._mdl import RankedColumns
from fastlearn_kernels.arrays import Floats, Indices

DENSITIES = ("gaussian", "kde")
DISCRETISATIONS = ("mdl", "quantile", "uniform")

# By column; None where there are none.
CutPoints = list[Floats | None]


class MixedSums(NamedTuple):
    """Every part spans all the columns, and is empty for those that it does not describe."""

    class_weights: Floats
    n_weighted: int
    cut_points: CutPoints
    counts: list[Floats]  # by column: [class, category or interval]
    moments: Moments
    samples: Samples

    def joined(self, later: "MixedSums") -> "MixedSums":
        """Add a later batch. A column that has had no value yet may have changed its shape."""
        samples = dict(later.samples)
        for column, earlier in self.samples.items():
            samples[column] = [*map(Sample.joined, zip(earlier, samples[column], strict=True))]
        return MixedSums(
            self.class_weights + later.class_weights,
            self.n_weighted + later.n_weighted,
            later.cut_points,
            [
                old + new if old.any() else new
                for old, new in zip(self.counts, later.counts, strict=True)
            ],
            self.moments.joined(later.moments),
            samples,
        )


class MixedRows:
    """Encoded rows, with whatever order their numbers need, ready for any weighing."""

    def __init__(
        self,
        X: Floats,
        labels: Indices,
        n_classes: int,
        categories: Categories,
        workers: Workers,
        *,
        numeric: str,
        n_bins: int,
        kept_cuts: CutPoints,
    ) -> None:
        self._X, self._labels, self._n_classes = X, labels, n_classes
        self._numeric, self._n_bins, self._kept_cuts = numeric, n_bins, kept_cuts
        self._n_categories = count_categories(categories).clip(min=0)
        numbers = [at for at, each in enumerate(categories) if each is None]
        self._measured = np.array(numbers if numeric in DENSITIES else [], np.intp)
        self._uncut = [at for at in numbers if numeric in DISCRETISATIONS and kept_cuts[at] is None]

        is_all = len(self._measured) == X.shape[1]
        self._numbers = X if is_all else X.take(self._measured, axis=1)
        if numeric == "kde":
            self._classes = SortedClasses(X, numbers, labels, n_classes, workers)
        elif numeric == "mdl":
            self._ranked = RankedColumns(X, self._uncut, labels, workers)
        else:
            self._sorted = workers.map(lambda at: SortedColumn(X[:, at]), self._uncut)

    def summarise(self, weighings: Sequence[Weighing], workers: Workers) -> list[MixedSums]:
        moments = np.zeros(
            (len(weighings), len(Moments._fields), self._n_classes, self._X.shape[1])
        )
        if len(self._measured):
            totals = [each.totals for each in weighings]
            found = measure(self._numbers, self._labels, self._n_classes, totals, workers)
            moments[..., self._measured] = found
        return [
            self._complete(weighing, Moments(*own), workers)
            for weighing, own in zip(weighings, moments, strict=True)
        ]

    def _complete(self, weighing: Weighing, moments: Moments, workers: Workers) -> MixedSums:
        X, labels, n_classes, totals = self._X, self._labels, self._n_classes, weighing.totals
        cut_points = list(self._kept_cuts)
        for column, cuts in zip(self._uncut, self._learn_cuts(weighing, workers), strict=True):
            cut_points[column] = cuts
        n_bins = [0 if cuts is None else len(cuts) + 1 for cuts in cut_points]
        sizes = np.add(self._n_categories, n_bins, dtype=np.int64)
        table = _tables.count(X, labels, n_classes, totals, sizes, workers, Bins.of(cut_points))
        return MixedSums(
            np.bincount(labels, totals, n_classes).astype(np.float64, copy=False),
            weighing.n_weighted,
            cut_points,
            _tables.by_column(table, sizes),
            moments,
            self._classes.samples(totals) if self._numeric == "kde" else {},
        )

    def _learn_cuts(self, weighing: Weighing, workers: Workers) -> list[Floats]:
        if not self._uncut:
            return []
        if self._numeric == "mdl":
            return self._ranked.cut_points(weighing, workers)
        weights = weighing.totals.astype(np.float64, copy=False)
        place = Sample.quantile_cuts if self._numeric == "quantile" else Sample.uniform_cuts
        samples = (each.sample(weights) for each in self._sorted)
        return [place(each, self._n_bins) if len(each.values) else np.empty(0) for each in samples]

"""Replicates from a source, in place of a pool."""

from typing import Any

import numpy as np

from fastlearn._compat.scikit_learn import count_rows
from fastlearn._data.seeds import stream_key
from fastlearn._data.targets import as_numbers, as_targets
from fastlearn._parallel.memory import require_memory
from fastlearn.replicates import Pool, Replicate
from fastlearn.study.design._resampling import Draw, learner_seed
from fastlearn.study.design._truth import Truth, are_probabilities
from fastlearn_kernels.arrays import Array

SOURCE_TRAIN_SIZE = 300
SOURCE_TEST_SIZE = 10_000


class FreshSamples:
    """Fresh samples from a source, and one test set whose truth it knows."""

    def __init__(self, source: Any, n_test: int, seed: int, memory_limit: int | None) -> None:
        self.source, self.seed, self._memory_limit = source, seed, memory_limit
        self.classes: Array | None = None
        if is_classification_source(source):
            self.classes = np.asarray(source.classes)
            if self.classes.ndim != 1 or not np.array_equal(self.classes, np.unique(self.classes)):
                raise ValueError("A source's classes must be sorted and distinct.")
        self.row_bytes = np.asarray(self._sample(1, "probe")[0]).nbytes
        require_memory(self.row_bytes * n_test, f"A test set of {n_test:,} rows")
        X_test, self.y_test = self._sample(n_test, "test set")
        self.queries, self.truth = {"test": X_test}, self.truth_of(X_test, self.y_test)

    def _sample(self, n_rows: int, *purpose: int | str) -> tuple[Any, Array]:
        rng = np.random.default_rng(int(stream_key(self.seed, *purpose)))
        X, y = self.source.sample(n_rows, rng)
        y = as_targets(y, "The source's y")
        if y.shape != (n_rows,) or count_rows(X) != n_rows:
            raise ValueError(f"The source was asked for {n_rows} rows, each with one target.")
        if self.classes is not None and not np.isin(y, self.classes).all():
            raise ValueError("The source drew a label that is not among its classes.")
        return X, y

    def truth_of(self, X: Any, y: Array) -> Truth:
        if self.classes is None:
            mean, noise = (
                as_numbers(as_targets(np.broadcast_to(method(X), y.shape), name), name)
                for method, name in ((self.source.mean, "mean"), (self.source.variance, "variance"))
            )
            if noise.min() < 0:
                raise ValueError("The source's variance must not be negative.")
            return Truth(as_numbers(y, "The source's y"), None, mean=mean, noise=noise)
        shares = np.asarray(self.source.class_probabilities(X), np.float64)
        if shares.shape != (len(y), len(self.classes)) or not are_probabilities(shares):
            raise ValueError(
                "The source's class_probabilities must have a column for each of its classes, and "
                "sum to 1 in each row."
            )
        return Truth(np.searchsorted(self.classes, y), self.classes, probabilities=shares)

    def draw(self, index: int, train_size: int, with_own_rows: bool) -> tuple[Pool, Draw]:
        X, y = self._sample(train_size, "sample", index)
        queries = {**self.queries, "train": X} if with_own_rows else self.queries
        replicate = Replicate(np.ones(train_size, np.uint32), learner_seed(self.seed, index))
        pool = Pool(X, y, None, queries, self.classes, self._memory_limit, serves_once=True)
        return pool, Draw(index, replicate, None)


def is_classification_source(source: Any) -> bool:
    def has(*names: str) -> bool:
        return not isinstance(source, type) and all(hasattr(source, name) for name in names)

    if not (has("sample", "classes", "class_probabilities") or has("sample", "mean", "variance")):
        raise TypeError(
            "source must be an object with sample(n, rng), and with either classes and "
            f"class_probabilities(X), or mean(X) and variance(X); got {source!r}."
        )
    return has("class_probabilities")

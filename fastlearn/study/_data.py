"""The two things that a study can draw its replicates from: a pool of rows, and a source."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastlearn._memory import require_memory
from fastlearn._random import stream_key
from fastlearn._refit import copy_rows
from fastlearn._replicates import Pool, Replicate, seeded_clone
from fastlearn._sklearn import count_rows
from fastlearn._targets import as_numbers, as_targets
from fastlearn.study._design import Design, learner_seed
from fastlearn.study._truth import Truth
from fastlearn_kernels.arrays import Array

SOURCE_TRAIN_SIZE = 300
SOURCE_TEST_SIZE = 10_000


@dataclass(frozen=True)
class Resampled:
    """A pool whose first queries are the rows to test, and whose last are its own if those are needed."""

    pool: Pool
    design: Design

    def preprocessed(self, transformer: Any) -> "Resampled":
        if transformer is None:
            return self
        pool = self.pool
        fitted = seeded_clone(transformer, self.design.units.seed)
        X = fitted.fit_transform(copy_rows(pool.X), pool.y)
        queries = [
            X if each is pool.X else fitted.transform(copy_rows(each)) for each in pool.queries
        ]
        return Resampled(pool._replace(X=X, queries=queries), self.design)


def check_preprocess(preprocess: Any, models: list[str]) -> dict[str, Any]:
    """Return each model's transformer, or None."""
    if isinstance(preprocess, Mapping) and (unknown := [k for k in preprocess if k not in models]):
        raise ValueError(f"preprocess names {unknown[0]!r}, but the estimators are {models}.")
    by_model = {
        model: preprocess.get(model) if isinstance(preprocess, Mapping) else preprocess
        for model in models
    }
    for each in by_model.values():
        if each is not None and not (hasattr(each, "fit_transform") and hasattr(each, "transform")):
            raise TypeError(f"preprocess must be a transformer, got {each!r}.")
    return by_model


class Sourced:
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
        self.X_test, y = self._sample(n_test, "test set")
        self.truth = self._truth_of(self.X_test, y)

    def _sample(self, n_rows: int, *purpose: int | str) -> tuple[Any, Array]:
        rng = np.random.default_rng(int(stream_key(self.seed, *purpose)))
        X, y = self.source.sample(n_rows, rng)
        y = as_targets(y, "The source's y")
        if y.shape != (n_rows,) or count_rows(X) != n_rows:
            raise ValueError(f"The source was asked for {n_rows} rows, each with one target.")
        if self.classes is not None and not np.isin(y, self.classes).all():
            raise ValueError("The source drew a label that is not among its classes.")
        return X, y

    def _truth_of(self, X: Any, y: Array) -> Truth:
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

    def draw(self, index: int, train_size: int, with_own_rows: bool) -> tuple[Pool, Replicate]:
        X, y = self._sample(train_size, "sample", index)
        queries = [self.X_test, X] if with_own_rows else [self.X_test]
        replicate = Replicate(np.ones(train_size, np.uint32), learner_seed(self.seed, index))
        return Pool(X, y, None, queries, self.classes, self._memory_limit), replicate


def is_classification_source(source: Any) -> bool:
    def has(*names: str) -> bool:
        return not isinstance(source, type) and all(hasattr(source, name) for name in names)

    if not (has("sample", "classes", "class_probabilities") or has("sample", "mean", "variance")):
        raise TypeError(
            "source must be an object with sample(n, rng), and with either classes and "
            f"class_probabilities(X), or mean(X) and variance(X); got {source!r}."
        )
    return has("class_probabilities")


def are_probabilities(shares: Array) -> bool:
    """Say whether the last axis holds probabilities, to the precision of float32 sums."""
    return bool((shares >= 0).all() and (abs(shares.sum(axis=-1) - 1) <= 1e-4).all())

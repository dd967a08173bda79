"""SVMs in a study: replicates share the cached kernel arguments, and solve with the box C × count."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from sklearn.base import clone

from fastlearn._memory import cache_budget
from fastlearn._replicates import Pool, Replicate
from fastlearn._threads import Workers
from fastlearn.svm._cache import RowCache
from fastlearn.svm._solver import WORKING_SET
from fastlearn_kernels.arrays import Array, Ints


def prepare_machines(
    settings: Sequence[Any], pool: Pool, workers: Workers
) -> "PreparedMachines | None":
    """Share one cache, unless the answer depends on the solver's path."""
    kernel = settings[0].kernel
    if any(
        each.kernel != kernel or each.max_iter >= 0 or not _is_convex(each) for each in settings
    ):
        return None
    return PreparedMachines(settings, pool, workers)


def _is_convex(setting: Any) -> bool:
    """Where the kernel may be indefinite, counts and repeats can lead to different local optima."""
    return setting.kernel in ("rbf", "linear") or (setting.kernel == "poly" and setting.coef0 >= 0)


class PreparedMachines:
    """A `PreparedPool` for settings with one kind of kernel."""

    block_size = 1

    def __init__(self, settings: Sequence[Any], pool: Pool, workers: Workers) -> None:
        self._settings, checker = settings, clone(settings[0])
        _, training, self._classes = checker._start_training(pool.X, pool.y, pool.sample_weight)
        self._training, self._queries = training, checker._check_rows(pool.X_test, reset=False)
        self._outcomes = pool.encode(self._classes) if len(self._classes) else None

        # Each pair of classes has its own cache, with a packed copy of its rows. If those alone would
        # outgrow the budget, every solve starts a cache of its own.
        budget, n_copies = cache_budget(pool.memory_limit), max(training.n_classes - 1, 1)
        packed = 16 * n_copies * training.X.size
        least = 8 * n_copies * len(training.targets) * WORKING_SET * workers.n_threads
        self._private_bytes = budget / workers.n_threads
        self._caches: dict[tuple[int, ...], RowCache] = {}
        if packed + least <= budget and math.comb(training.n_classes, 2) <= len(training.targets):
            pairs: list[tuple[int, ...]] = list(
                itertools.combinations(range(training.n_classes), 2)
            )
            rows = {pair: training.rows_of(pair) for pair in pairs or [()]}
            total = sum(len(each) for each in rows.values())
            self._caches = {
                pair: training.new_cache(
                    each, (budget - packed) * len(each) / total, workers.n_threads
                )
                for pair, each in rows.items()
            }

    def predict(self, replicates: Sequence[Replicate]) -> list[list[Array]]:
        return [
            [self._predict(each, replicate) for each in self._settings] for replicate in replicates
        ]

    def _cache_for(self, pair: tuple[int, ...], rows: Ints) -> RowCache:
        return self._caches.get(pair) or self._training.new_cache(rows, self._private_bytes)

    def _predict(self, setting: Any, replicate: Replicate) -> Array:
        training, class_weight = self._training, setting._class_weight_of(self._classes)
        trained = training.train(
            setting, replicate.counts, class_weight, self._cache_for, Workers(1)
        )
        vectors = training.X[trained.machine.support]
        decisions: Array = trained.machine.decide(
            training.kernel, trained.function, vectors, self._queries, 1
        )
        if self._outcomes is None:
            return decisions[:, 0]
        labels: Array = self._outcomes[trained.classes][
            setting._elect(decisions, len(trained.classes))
        ]
        return labels

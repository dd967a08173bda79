"""SVMs in a study: replicates share the cached kernel arguments, and solve with the box C × count."""

import copy
import functools
import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.base import clone

from fastlearn._parallel.memory import cache_budget
from fastlearn._parallel.threads import Workers, current_workers
from fastlearn.metrics._rows import densified
from fastlearn.replicates import Capabilities, Declined, Pool, Query, Replicate, SharedFit
from fastlearn.replicates._capacity import of_penalty
from fastlearn.svm._batches import Batch
from fastlearn.svm._cache import BATCH_ROWS, WORKING_SET, RowCache
from fastlearn.svm._decisions import decide
from fastlearn.svm._training import Trained, Training
from fastlearn_kernels.arrays import Array, Floats

# The rest of the memory is for replicates of few rows, which are solved on caches of their own.
_SHARED_PART = 0.75
# A smaller pool shares only its solver's caches.
_LEAST_ROWS = 4 * WORKING_SET
# A replicate of this share of the pool's rows starts from the pool's solution.
_LEAST_SHARE = 0.4
# The start leaves a trace of about `tol`, so that must be at most this share of the targets' spread.
_LOOSEST_TOL = 0.002


def prepare_machines(settings: Sequence[Any], pool: Pool) -> list[SharedFit | Declined]:
    """Share a cache for each kind of kernel, unless the answer depends on the solver's path."""
    sharing = {at: each for at, each in enumerate(settings) if _can_share(each)}
    examples = {each.kernel: each for each in sharing.values()}
    budget = cache_budget(pool.memory_limit) / max(len(examples), 1)
    shared = {
        name: _Shared(each, pool, budget, current_workers()) for name, each in examples.items()
    }
    offers: list[SharedFit | Declined] = [
        _Machines(shared[each.kernel], each, [at]) for at, each in sharing.items()
    ]
    reason = (
        "With probabilities, max_iter or an indefinite kernel, an SVM depends on the solver's path."
    )
    return [*offers, Declined([at for at in range(len(settings)) if at not in sharing], reason)]


CAPABILITIES = Capabilities(
    prepare_machines,
    capacity=lambda machine, _: of_penalty("C", machine.C, grows=True, shares_fits=False),
    tolerance=0.02,
    serves_ensembles=True,
    gives_estimators=True,
)


def _can_share(setting: Any) -> bool:
    # Where the kernel may be indefinite, counts and repeats can lead to different local optima.
    convex = setting.kernel in ("rbf", "linear") or (
        setting.kernel == "poly" and setting.coef0 >= 0
    )
    return convex and setting.max_iter < 0 and not setting._has_probabilities()


class _Shared:
    """The checked rows and the caches of one kind of kernel."""

    def __init__(self, setting: Any, pool: Pool, budget: float, workers: Workers) -> None:
        checker = clone(setting)
        self.X, training, self.classes = checker._start_training(pool.X, pool.y, pool.sample_weight)
        self.training: Training = training
        self.checker = checker
        self.queries = pool.read_queries(lambda each: checker._check_rows(each, reset=False))
        self.outcomes = pool.encode(self.classes) if len(self.classes) else None

        n_rows, tested = len(training.targets), self.queries.get("test")
        self.is_large = n_rows >= _LEAST_ROWS and not pool.serves_once
        # One machine's decisions are a sum of rows, so the kernel with the test rows is cached too.
        self._tested = None
        if self.is_large and setting.kernel == "rbf" and len(self.classes) <= 2:
            is_few = tested is not None and 0 < tested.shape[0] <= n_rows
            self._tested = densified(tested) if is_few else None
        n_tested = 0 if self._tested is None else self._tested.shape[0]

        # Each batch of pairs has its own cache, with a packed copy of its rows. If those alone would
        # outgrow the budget, every solve starts a cache of its own.
        n_cached = n_tested + sum(len(training.rows_of(batch)) for batch in training.batches)
        packed = 16 * n_cached * training.X.size / n_rows
        least = 8 * n_cached * max(WORKING_SET * workers.n_threads, BATCH_ROWS)
        self._caches: dict[Batch, RowCache] = {}
        self._test_cache: RowCache | None = None
        if packed + least <= budget:
            per_column, n_users = (budget - packed) * _SHARED_PART / n_cached, workers.n_threads
            for batch in training.batches:
                rows = training.rows_of(batch)
                self._caches[batch] = training.new_cache(rows, per_column * len(rows), n_users)
            if n_tested:
                self._test_cache = self._new_test_cache(per_column * n_tested, n_users)
            budget -= packed + per_column * n_cached
        self._private_bytes, self._scratch = budget / workers.n_threads, threading.local()

    def _new_test_cache(self, n_bytes: float, n_users: int) -> RowCache:
        rows = np.arange(len(self.training.targets))
        return self.training.new_cache(rows, n_bytes, n_users, self._tested)

    def decide(self, trained: Trained, query: Query, finish: Callable[[Floats], Array]) -> Array:
        """Return what `finish` makes of a replicate's decision values, as [row, machine]."""
        machine, workers = trained.machine, current_workers()
        if self._tested is None or query.name != "test":
            model = (
                machine,
                self.training.kernel,
                trained.function,
                self.training.X[machine.support],
            )
            return decide(*model, query.of(self.queries), workers.n_threads, finish)
        cache = self._test_cache or self._new_test_cache(0, 1)
        function, totals = cache.adapt(trained.function), np.full(cache.width, machine.intercepts)
        cache.subtract(function, machine.support, -machine.coefficients[0], totals, workers)
        return finish(query.of({"test": totals[: self._tested.shape[0], None]}))

    def cache_for(self, batch: Batch, boxes: Floats) -> RowCache:
        training, n_bytes = self.training, self._private_bytes
        cache = self._caches.get(batch) or training.new_cache(training.rows_of(batch), n_bytes)
        return cache.narrowed(boxes[cache.rows] > 0, n_bytes, WORKING_SET, self._scratch)


class _Machines:
    """The `SharedFit` of one setting."""

    block_size = 1

    def __init__(self, shared: _Shared, setting: Any, positions: list[int]) -> None:
        self.shared, self.setting, self.positions = shared, setting, positions
        self._pool_shares: Floats | None = None

    def fit(self, replicates: Sequence[Replicate]) -> list["_Solved"]:
        return [_Solved(self.shared, self.setting, each, self._start(each)) for each in replicates]

    def _start(self, replicate: Replicate) -> Floats | None:
        """Return the pool's solution, if it is a good start. Threads that race here find the same."""
        shared, setting, training = self.shared, self.setting, self.shared.training
        n_rows = len(training.targets)
        if (
            not shared.is_large
            or np.count_nonzero(replicate.counts) < _LEAST_SHARE * n_rows
            or replicate.bag is not None
            or replicate.weights is not None
            or math.isinf(setting.C)
            or setting.tol > _LOOSEST_TOL * (1 if training.n_classes else training.targets.std())
        ):
            return None
        if self._pool_shares is None:
            whole = _Solved(shared, setting, Replicate(np.ones(n_rows, np.uint32), 0), None)
            self._pool_shares = whole.trained.box_shares()
        return self._pool_shares

    def estimator(self, model: "_Solved") -> Any:
        fitted = copy.copy(self.shared.checker).set_params(**self.setting.get_params())
        fitted._adopt(self.shared.X, model.training, self.shared.classes, model.trained)
        return fitted


class _Solved:
    def __init__(
        self, shared: _Shared, setting: Any, replicate: Replicate, start: Floats | None
    ) -> None:
        self._shared, self._setting = shared, setting
        self._counts, weights = replicate.counts, replicate.weights
        if replicate.bag is not None:
            self._counts = replicate.bag.n_drawn
            weights = replicate.bag.draws / np.maximum(self._counts, 1)
        self.training = shared.training.reweighted(weights)
        class_weight = setting._class_weight_of(shared.classes)
        self.trained: Trained = self.training.train(
            setting, self._counts, class_weight, shared.cache_for, current_workers(), start=start
        )

    def sizes(self) -> list[float]:
        return [float(len(self.trained.machine.support))]

    def predict(self, query: Query) -> list[Array]:
        shared, trained = self._shared, self.trained
        if shared.outcomes is None:
            return [shared.decide(trained, query, np.ravel)]
        elect = functools.partial(self._setting._elect, n_classes=len(trained.classes))
        return [shared.outcomes[trained.classes][shared.decide(trained, query, elect)]]

    def predict_proba(self, query: Query) -> list[Floats]:
        raise AttributeError("An SVM that gives probabilities is refitted.")

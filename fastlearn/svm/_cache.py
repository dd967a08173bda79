"""The solver's view of the kernel: a bounded cache of rows, which threads can share."""

import contextlib
import copy
import math
import threading
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse

from fastlearn._parallel.threads import Workers, blocks, stop_if_abandoned
from fastlearn.metrics._products import Products
from fastlearn_kernels.arrays import Array, Floats, Ints
from fastlearn_kernels.distances.functions import Gaussian, Gaussian32, Scaled
from fastlearn_kernels.distances.tiles import TILE_ROWS
from fastlearn_kernels.svm.smo import STRIDE, update_residuals

# The variables that are optimised together. A cache of no more rows computes all of them at once.
WORKING_SET = 512
# The most rows of a batch of small problems. A cache of no more always has room for all.
BATCH_ROWS = 2 * WORKING_SET
_PINNED = 2**62
# Entries times features that one task computes: a few hundredths of a second at most.
_TASK_WORK = 2**28
# A solve that computes its own entries takes this many times as long for each as one that finds them
# cached, and this much more for every feature. Rows that are this short are not worth narrowing.
_COMPUTING_COST, _FEATURE_COST = 1.6, 0.01
_SHORT_ROWS = 1024
# Multiplying this many features takes as long as one use of a cached entry.
_FEATURES_PER_USE = 7
# Kernel values in one subtraction, below which a second thread costs more than it saves.
_THREADED_VALUES = 2**19


class RowCache:
    """Rows of squared distances or dot products, which do not depend on the kernel's parameters.

    Squared distances are kept as float32, as libsvm keeps its kernel values. Dot products stay float64,
    because large ones cancel. What is cached changes the time of a solve and never its result.
    """

    def __init__(
        self,
        kernel: str,
        X: Any,
        rows: Ints,
        unit: float,
        n_bytes: float,
        least_rows: int,
        columns: Any = None,
    ) -> None:
        """Cache the kernel among `X[rows]`, whose squared distances are of about the size `unit`.

        Given other rows as `columns`, it holds the kernel with those, and serves no solve.
        """
        self._scale = Scaled(2.0 ** -math.frexp(unit)[1] if kernel == "rbf" else 1.0)
        self._dtype = np.dtype(np.float32 if kernel == "rbf" else np.float64)
        self._X = X if kernel == "precomputed" or len(rows) == X.shape[0] else X[rows]
        others = self._X if columns is None else columns
        self._products = None if kernel == "precomputed" else Products.for_kernel(kernel, others)
        self._allocate(
            rows, len(rows) if columns is None else columns.shape[0], n_bytes, least_rows, {}
        )

    def _allocate(
        self, rows: Ints, n_columns: int, n_bytes: float, least_rows: int, memory: dict[str, Array]
    ) -> None:
        self.rows, self.size, self._n_columns = rows, len(rows), n_columns
        self.width = -(-n_columns // STRIDE) * STRIDE
        n_fitting = n_bytes / (self.width * self._dtype.itemsize)
        n_slots = int(min(max(n_fitting, least_rows), self.size))
        n_slots = self.size if max(self.size, n_columns) <= BATCH_ROWS else n_slots
        if len(memory.get("values", ())) < n_slots * self.width:
            memory["values"] = np.zeros(n_slots * self.width, self._dtype)
        self.values = memory["values"][: n_slots * self.width].reshape(n_slots, self.width)
        self._slot_of = np.full(self.size, -1)
        self._row_in = np.full(n_slots, -1)
        self._is_ready = np.zeros(n_slots, bool)
        self._last_use = np.arange(n_slots) - n_slots
        self._pins = np.zeros(n_slots, np.int64)
        self._clock = self._n_filled = 0
        self._lock = threading.Lock()

    def narrowed(
        self, is_wanted: Array, n_bytes: float, least_rows: int, scratch: threading.local
    ) -> Self:
        """Return a new cache of only some rows, if computing theirs is quicker than reading this one.

        It takes over the memory of this thread's last one in `scratch`, since fresh memory is slow.
        """
        if self._products is None or self.size <= _SHORT_ROWS or sparse.issparse(self._X):
            return self
        (kept,) = is_wanted.nonzero()
        if len(kept) * (_COMPUTING_COST + _FEATURE_COST * self._X.shape[1]) >= self.size:
            return self
        return self.among(kept, n_bytes, least_rows, vars(scratch))

    @property
    def entry_cost(self) -> float:
        """The time that `among` takes for an entry, in uses of a cached one. Infinite if it cannot."""
        if self._products is None or sparse.issparse(self._X):
            return math.inf
        return float(1 + self._X.shape[1] / _FEATURES_PER_USE)

    def among(self, kept: Ints, n_bytes: float, least_rows: int, memory: dict[str, Array]) -> Self:
        """Return a new cache of some dense rows. Its entries have the same bits."""
        assert self._products is not None
        narrow = copy.copy(self)
        narrow._X = self._X[kept]
        narrow._products = self._products.among(narrow._X)
        narrow._allocate(self.rows[kept], len(kept), n_bytes, least_rows, memory)
        return narrow

    def adapt(self, function: Any) -> Any:
        """Return the kernel function as it applies to the cached values."""
        if not isinstance(function, Gaussian):
            return function
        # Within these, no product of gamma and a distance is 0 × ∞.
        return Gaussian32(min(max(function.gamma / self._scale.factor, 1e-37), 1e38))

    @contextlib.contextmanager
    def holding(self, rows: Ints, workers: Workers) -> Iterator[Ints]:
        """Give the slots of distinct rows, which stay in `values` until the block ends.

        Rows are computed outside the lock. No thread waits for another: one that needs a row which is
        not ready computes it too, and both write the same bits.
        """
        if self.size <= min(WORKING_SET, len(self.values)):
            if not self._is_ready[0]:
                self._compute(np.arange(self.size), np.arange(self.size), workers)
            yield rows
            return
        with self._lock:
            slots = self._pin(rows)
        try:
            (unready,) = np.logical_not(self._is_ready[slots]).nonzero()
            if len(unready):
                unready = unready[slots[unready].argsort()]
                self._compute(rows[unready], slots[unready], workers)
            yield slots
        finally:
            with self._lock:
                self._pins[slots] -= 1

    def subtract(
        self, function: Any, rows: Ints, factors: Floats, totals: Floats, workers: Workers
    ) -> None:
        """Take multiples of some rows of an adapted `function` from `totals`, which is `width` long."""
        for part in blocks(len(rows), WORKING_SET):
            stop_if_abandoned()
            with self.holding(rows[part], workers) as slots:
                self.subtract_held(function, slots, factors[part], totals, workers)

    def subtract_held(
        self, function: Any, slots: Ints, factors: Floats, totals: Floats, workers: Workers
    ) -> None:
        def subtract(part: slice) -> None:
            update_residuals(function, self.values, slots, factors, totals, part.start, part.stop)

        if len(slots) * self.width < _THREADED_VALUES:
            subtract(slice(0, self.width))
        else:
            size = -(-self.width // (STRIDE * workers.n_threads)) * STRIDE
            workers.map(subtract, blocks(self.width, size))

    def _pin(self, rows: Ints) -> Ints:
        """Give each row a slot. Unused slots go first, and then those unused for longest."""
        slots = self._slot_of[rows]
        is_missing = slots < 0
        if n_missing := int(np.count_nonzero(is_missing)):
            if self._n_filled + n_missing <= len(self.values):
                fresh = np.arange(self._n_filled, self._n_filled + n_missing)
            else:
                ages = np.where(self._pins > 0, _PINNED, self._last_use)
                ages[slots[~is_missing]] = _PINNED
                fresh = np.argpartition(ages, n_missing - 1)[:n_missing]
                evicted = self._row_in[fresh]
                self._slot_of[evicted[evicted >= 0]], self._is_ready[fresh] = -1, False
            self._n_filled += n_missing
            slots[is_missing] = self._slot_of[rows[is_missing]] = fresh
            self._row_in[fresh] = rows[is_missing]
        self._clock += 1
        self._last_use[slots] = self._clock
        self._pins[slots] += 1
        return slots

    def _compute(self, rows: Ints, slots: Ints, workers: Workers) -> None:
        """Fill some slots, which are in ascending order."""

        def compute(part: slice) -> None:
            first, n_rows = slots[part.start], part.stop - part.start
            in_place = slots[part.stop - 1] == first + n_rows - 1
            out = (
                self.values[first : first + n_rows]
                if in_place
                else np.empty((n_rows, self.width), self._dtype)
            )
            out[:, self._n_columns :] = 0
            if self._products is None:
                out[:, : self.size] = self._X[np.ix_(self.rows[rows[part]], self.rows)]
            else:
                self._products.fill(self._scale, self._X[rows[part]], out)
            if not in_place:
                self.values[slots[part]] = out

        n_tiles = -(-len(rows) // (TILE_ROWS * workers.n_threads))
        if self._products is not None:
            n_tiles = min(n_tiles, max(_TASK_WORK // (TILE_ROWS * self._X.size), 1))
        workers.map(compute, blocks(len(rows), n_tiles * TILE_ROWS))
        self._is_ready[slots] = True

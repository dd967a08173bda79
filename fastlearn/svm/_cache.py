"""The solver's view of the kernel: a bounded cache of rows, which threads can share."""

import contextlib
import math
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastlearn._parallel.threads import Workers, blocks
from fastlearn.metrics._products import Products
from fastlearn_kernels.arrays import Ints
from fastlearn_kernels.distances.functions import Gaussian, Gaussian32, Scaled
from fastlearn_kernels.distances.tiles import TILE_ROWS
from fastlearn_kernels.svm.smo import STRIDE

# So few rows are all computed at once, and kept: a solve would ask for nearly all of them.
FEW_ROWS = 256
_PINNED = 2**62
# Entries times features that one task computes: a few hundredths of a second at most.
_TASK_WORK = 2**28


class RowCache:
    """Rows of squared distances or dot products, which do not depend on the kernel's parameters.

    Squared distances are kept as float32, as libsvm keeps its kernel values. Dot products stay float64,
    because large ones cancel. What is cached changes the time of a solve and never its result.
    """

    def __init__(
        self, kernel: str, X: Any, rows: Ints, unit: float, n_bytes: float, least_rows: int
    ) -> None:
        """Cache the kernel among `X[rows]`, whose squared distances are of about the size `unit`."""
        self.size, self.width = len(rows), -(-len(rows) // STRIDE) * STRIDE
        self._scale = Scaled(2.0 ** -math.frexp(unit)[1] if kernel == "rbf" else 1.0)
        if kernel == "precomputed":
            self._gram, self._columns = X, rows
        else:
            self._X = X if len(rows) == X.shape[0] else X[rows]
        self._products = None if kernel == "precomputed" else Products.for_kernel(kernel, self._X)

        dtype = np.dtype(np.float32 if kernel == "rbf" else np.float64)
        n_slots = int(min(max(n_bytes / (self.width * dtype.itemsize), least_rows), self.size))
        self.values = np.zeros((n_slots, self.width), dtype)
        self._slot_of = np.full(self.size, -1)
        self._row_in = np.full(n_slots, -1)
        self._last_use = np.arange(n_slots) - n_slots
        self._pins = np.zeros(n_slots, np.int64)
        self._clock = self._n_filled = 0
        self._lock = threading.Lock()

    def adapt(self, function: Any) -> Any:
        """Return the kernel function as it applies to the cached values."""
        if not isinstance(function, Gaussian):
            return function
        # Within these, no product of gamma and a distance is 0 × ∞.
        return Gaussian32(min(max(function.gamma / self._scale.factor, 1e-37), 1e38))

    def holding(self, rows: Ints, workers: Workers) -> contextlib.AbstractContextManager[Ints]:
        """Give the slots of distinct rows, which stay in `values` until the block ends."""
        if self.size > min(FEW_ROWS, len(self.values)):
            return self._pinned(rows, workers)
        with self._lock:
            if self._slot_of[0] < 0:
                self._load(np.arange(self.size), workers)
        return contextlib.nullcontext(self._slot_of[rows])

    @contextlib.contextmanager
    def _pinned(self, rows: Ints, workers: Workers) -> Iterator[Ints]:
        with self._lock:
            slots = self._slot_of[rows]
            is_missing = slots < 0
            self._pins[slots[~is_missing]] += 1
            if is_missing.any():
                slots[is_missing] = fresh = self._load(rows[is_missing], workers)
                self._pins[fresh] += 1
            self._clock += 1
            self._last_use[slots] = self._clock
        try:
            yield slots
        finally:
            with self._lock:
                self._pins[slots] -= 1

    def _load(self, rows: Ints, workers: Workers) -> Ints:
        in_place = self._n_filled + len(rows) <= len(self.values)
        if in_place:
            slots = np.arange(self._n_filled, self._n_filled + len(rows))
            self._n_filled += len(rows)
        else:
            self._n_filled = len(self.values)
            ages = np.where(self._pins > 0, _PINNED, self._last_use)
            slots = np.argpartition(ages, len(rows) - 1)[: len(rows)]
            evicted = self._row_in[slots]
            self._slot_of[evicted[evicted >= 0]] = -1

        def compute(part: slice) -> None:
            first, n_rows = slots[part.start], part.stop - part.start
            out = (
                self.values[first : first + n_rows]
                if in_place
                else np.zeros((n_rows, self.width), self.values.dtype)
            )
            if self._products is None:
                out[:, : self.size] = self._gram[np.ix_(self._columns[rows[part]], self._columns)]
            else:
                self._products.fill(self._scale, self._X[rows[part]], out)
            if not in_place:
                self.values[slots[part]] = out

        n_tiles = -(-len(rows) // (TILE_ROWS * workers.n_threads))
        if self._products is not None:
            n_tiles = min(n_tiles, max(_TASK_WORK // (TILE_ROWS * self._X.size), 1))
        workers.map(compute, blocks(len(rows), n_tiles * TILE_ROWS))
        self._slot_of[rows], self._row_in[slots] = slots, rows
        return slots

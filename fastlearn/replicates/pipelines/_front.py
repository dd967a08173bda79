"""A Pipeline's leading covered transformers, prepared on a pool."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._compat.scikit_learn import take_rows
from fastlearn.replicates._protocol import Pool
from fastlearn.replicates._rescaling import NotCoveredError
from fastlearn.replicates.pipelines._blocks import Block
from fastlearn.replicates.pipelines._sources import POOL, Sample
from fastlearn.replicates.pipelines._steps import Probe, plan_chain
from fastlearn.replicates.pipelines._tables import Form, Raw
from fastlearn_kernels.arrays import Indices, Ints

_PROBE_ROWS = 1500
# What reading and fitting raise for data that they cannot take. A plain fit then has the last word.
REFUSALS = (NotCoveredError, ValueError, TypeError)


class Front:
    """Raises one of `REFUSALS` unless it gives, on the probe, the very bits of the real transformers."""

    def __init__(self, transformers: Sequence[Any], pool: Pool) -> None:
        self._names, n_rows = list(pool.queries), len(pool.y)
        raw = Raw.checked({**pool.queries, POOL.name: pool.X})
        if n_rows > _PROBE_ROWS:
            # A few rows may lack what the transformers need, such as the category to drop.
            with contextlib.suppress(*REFUSALS):
                self._plan(transformers, raw, pool, np.arange(_PROBE_ROWS) * n_rows // _PROBE_ROWS)
                return
        self._plan(transformers, raw, pool, np.append(0, np.arange(n_rows)))

    def _plan(self, transformers: Sequence[Any], raw: Raw, pool: Pool, rows: Ints) -> None:
        probe = Probe(take_rows(pool.X, rows), rows, pool.y, list(raw.tables))
        self._step, probe = plan_chain(transformers, raw, probe)
        self.form = Form.of(probe.table)
        # If not, the real transformers give a frame, or a matrix of other things than floats.
        self.has_their_type = getattr(probe.table, "dtype", object) == self.form.dtype
        self.whole_pool = Sample(np.ones(len(pool.y), np.uint32), False, ())
        self.of_pool = self._step([], self.whole_pool)
        self.is_steady = all(each.is_steady for each in self.of_pool)
        sample = Sample(np.bincount(rows, minlength=len(pool.y)).astype(np.uint32), True, ())
        if not _is_same(self.form.write(self._step([], sample), sample.rows()), probe.table):
            raise NotCoveredError(
                "the transformers round otherwise when they are fitted from counts"
            )

    def fit(self, counts: Indices, *, is_exact: bool = True, **known: Any) -> list[Block]:
        """Return the blocks that a replicate's transformers give, or raise one of `REFUSALS`."""
        blocks = self._step([], Sample(counts, is_exact, self._names, **known))
        if not any(each.width for each in blocks):
            raise NotCoveredError("the transformers give no column")
        return blocks


def _is_same(found: Any, expected: Any) -> bool:
    if not sparse.issparse(found):
        return np.array_equal(found, Form.read(expected), equal_nan=True)
    if found.shape != expected.shape:
        return False
    n_gaps = (np.count_nonzero(np.isnan(each.data)) for each in (found, expected))
    return len({(found != expected).nnz, *n_gaps}) == 1

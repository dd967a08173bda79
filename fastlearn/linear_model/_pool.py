"""Linear models in a study: the pool is whitened once, and a replicate is its weighted moments.

In whitened columns a typical replicate's Gram matrix is nearly the identity, so the normal
equations are accurate however ill-conditioned X is. Its Cholesky factor times the pool's triangle
is the replicate's triangle. A replicate that lacks one of the pool's directions is fitted plainly.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from sklearn.base import clone

from fastlearn._data.validation import check_real_targets, check_targets
from fastlearn._parallel.blas import one_blas_thread
from fastlearn._parallel.memory import cache_budget
from fastlearn._parallel.threads import Workers, blocks, current_workers, stop_if_abandoned
from fastlearn.linear_model._base import LinearModel
from fastlearn.linear_model._direct import centre, cholesky, factorise
from fastlearn.linear_model._factor import Factor
from fastlearn.linear_model._problem import (
    KERNEL_WIDTH,
    Fit,
    Problem,
    aligned_empty,
    as_dense,
    empty_chunk,
    is_direct,
    products,
)
from fastlearn.replicates import (
    Capabilities,
    NotCoveredError,
    Pool,
    Query,
    Replicate,
    Rescaler,
    SharedFit,
)
from fastlearn_kernels.arrays import Array, Floats, readonly
from fastlearn_kernels.linear.moments import CHUNK_ROWS, add_replicate_moments

# How much less variance than the pool a replicate may have in some direction.
_MAX_CONDITION = 1e4
_BLOCK_REPLICATES = 20
# The weights that a block of replicates holds at once, and the values that one call multiplies.
_BLOCK_WEIGHTS = 2**23
_CALL_VALUES = 2**22


def prepare_lines(
    settings: Sequence[LinearModel], pool: Pool, rescaler: Rescaler | None = None
) -> list[SharedFit]:
    """Share the moments among all settings with an exact solver and the same `fit_intercept`."""
    for setting in settings:
        setting._check_options(pool.X)
    exact = [position for position, setting in enumerate(settings) if setting._is_exact()]
    if rescaler is not None:
        is_linear = not rescaler.moves_gaps and rescaler.noise < CAPABILITIES.tolerance / 10
        # Only an intercept makes up for a scaler's shift.
        exact = [at for at in exact if is_linear and settings[at].fit_intercept]
    if not exact:
        return []
    checker = clone(settings[0])
    X = checker._check_rows(pool.X, reset=True)
    y = check_real_targets(check_targets(checker, pool.y, X.shape[0]))
    if not _is_worth_whitening(X, pool):
        return []
    queries = pool.read_queries(lambda each: checker._check_rows(each, reset=False))
    queries = {
        name: each if sparse.issparse(each) else as_dense(each) for name, each in queries.items()
    }
    shared_fits: list[SharedFit] = []
    for fit_intercept in sorted({bool(settings[at].fit_intercept) for at in exact}):
        positions = [at for at in exact if settings[at].fit_intercept == fit_intercept]
        with one_blas_thread(), np.errstate(all="ignore"):
            problem = Problem(X, y, pool.sample_weight, fit_intercept, current_workers())
            factor = factorise(problem)
            # Near the border, a replicate could have another rank than the pool.
            if factor.is_rank_clear:
                whitened = _Whitened(X, y, problem, factor)
                own = [settings[at] for at in positions]
                shared_fits.append(
                    _Lines(
                        own, positions, pool._replace(X=X, queries=queries), y, whitened, rescaler
                    )
                )
    return shared_fits


CAPABILITIES = Capabilities(
    prepare_lines, prepare_rescaled=prepare_lines, serves_ensembles=True, fits_in_one_pass=True
)


def _is_worth_whitening(X: Any, pool: Pool) -> bool:
    n_rows, n_features = X.shape
    if sparse.issparse(X) and 8 * n_rows * n_features > cache_budget(pool.memory_limit):
        return False
    # Replicates of a sparse pool must be solved directly too, however many rows they have.
    return n_rows > n_features and is_direct(X, max(pool.train_share, 1))


class _Whitened:
    """The columns `[1, Z, y - shift]`, where Z spans the centred X and has unit covariance."""

    def __init__(self, X: Any, y: Floats, problem: Problem, factor: Factor) -> None:
        self.fit_intercept, self._factor = problem.fit_intercept, factor
        self._y_shift, rank = problem.shift[problem.targets], factor.columns.rank
        self._width = 1 + rank + y.shape[1]
        total_weight = problem.n_rows if problem.weights is None else problem.weights.sum()
        self._triangle = factor.triangle / np.sqrt(total_weight)
        self._colouring = factor.columns.widen(self._triangle)
        whitening = np.zeros((problem.n_features, rank))
        if rank:
            whitening[factor.columns.independent] = lapack.dtrtri(self._triangle)[0]
        self._table = table = aligned_empty(len(y), self._width)

        def fill(rows: slice) -> None:
            table[rows] = 0
            table[rows, 0], table[rows, 1 + rank : self._width] = 1, y[rows] - self._y_shift
            np.matmul(as_dense(X[rows]) - factor.x_mean, whitening, out=table[rows, 1 : 1 + rank])

        list(Problem(X, y, None, False, problem.workers).over_blocks(fill))

    def moments(self, weights: Array) -> Sequence[Floats]:
        """Return the moments under each of `weights`, [replicate, row]."""
        table, rank = self._table, len(self._triangle)
        if self._width > KERNEL_WIDTH:
            return [self._wide_moments(each) for each in weights]
        packed = empty_chunk(self._width)
        width = packed.shape[1]
        moments = aligned_empty(len(weights) * width, width).reshape(-1, width, width)
        moments.fill(0)
        scratch = np.empty(CHUNK_ROWS, np.uint32), np.empty(CHUNK_ROWS), packed
        for rows in blocks(len(table), _CALL_VALUES // table.shape[1]):
            stop_if_abandoned()
            add_replicate_moments(table[rows], readonly(weights[:, rows]), *scratch, moments)
        return list(moments[:, : self._width, : 1 + rank])

    def _wide_moments(self, weights: Array) -> Floats:
        present, rank = np.flatnonzero(weights), len(self._triangle)
        moments = np.zeros((self._width, 1 + rank))
        for part in blocks(len(present), 2048):
            stop_if_abandoned()
            block = self._table[present[part]]
            block *= np.sqrt(weights[present[part]], dtype=np.float64)[:, None]
            moments += products(block[:, : self._width], rank)
        return moments

    def factor(self, moments: Floats) -> Factor | None:
        """Return a replicate's factor, or None if its moments do not determine it well."""
        total_weight = moments[0, 0]
        if not (len(self._triangle) and total_weight > 0 and np.isfinite(moments).all()):
            return None
        centred = centre(moments, self.fit_intercept)
        scale = max(total_weight, moments.diagonal().max())
        if (upper := cholesky(centred.gram / scale, _MAX_CONDITION)) is None:
            return None
        upper *= np.sqrt(scale)
        return Factor(
            self._factor.columns,
            upper @ self._triangle,
            lapack.dtrtrs(upper, centred.cross, trans=1)[0],
            self._factor.x_mean + centred.x_offset @ self._colouring,
            self._y_shift + centred.y_offset,
        )


class _Lines:
    """The `SharedFit` of settings that solve the same sums in different ways."""

    def __init__(
        self,
        settings: Sequence[LinearModel],
        positions: list[int],
        pool: Pool,
        y: Floats,
        whitened: _Whitened,
        rescaler: Rescaler | None,
    ) -> None:
        self.positions, self._settings, self._pool, self._y = positions, settings, pool, y
        self._whitened, self._rescaler = whitened, rescaler
        self.block_size = min(max(_BLOCK_WEIGHTS // len(y), 1), _BLOCK_REPLICATES)

    def fit(self, replicates: Sequence[Replicate]) -> list["_Fitted"]:
        if not replicates:
            return []
        weights = np.stack([each.totals(self._pool.sample_weight) for each in replicates])
        with one_blas_thread(), np.errstate(all="ignore"):
            factors = map(self._whitened.factor, self._whitened.moments(weights))
            return [
                _Fitted(self._solve(replicate, factor), self._pool)
                if self._rescaler is None
                else self._fit_rescaled(replicate, factor, self._rescaler)
                for replicate, factor in zip(replicates, factors, strict=True)
            ]

    def _solve(self, replicate: Replicate, factor: Factor | None) -> list[Fit]:
        if factor is not None:
            return [setting._solve_factor(factor) for setting in self._settings]
        stop_if_abandoned()
        weights = replicate.totals(self._pool.sample_weight).astype(np.float64)
        problem = Problem(self._pool.X, self._y, weights, self._whitened.fit_intercept, Workers(1))
        return [setting._solve(problem) for setting in self._settings]

    def _fit_rescaled(
        self, replicate: Replicate, factor: Factor | None, rescaler: Rescaler
    ) -> "_Fitted":
        if factor is None:
            raise NotCoveredError(
                "its rows hardly vary in some direction, such as a category's column"
            )
        moments = None
        if self._pool.sample_weight is None:  # which a scaler is not given
            squares = np.square(factor.columns.widen(factor.triangle)).sum(axis=0)
            moments = factor.x_mean, squares / replicate.counts.sum(dtype=np.uint32)
        rescaling = rescaler.fit(replicate.counts, moments=moments)
        if rescaling.moves.any() or len(rescaling.kept) < len(rescaling.factors):
            raise NotCoveredError("it has other categories or fill values than the pool")
        rescaled = factor.rescaled(rescaling.factors)
        fits = [setting._solve_factor(rescaled) for setting in self._settings]
        return _Fitted(fits, self._pool, rescaling.factors)


class _Fitted:
    def __init__(self, fits: list[Fit], pool: Pool, factors: Floats | None = None) -> None:
        """With `factors`, the fits are of the pool's columns times those."""
        self._fits, self._pool, self._factors = fits, pool, factors

    def sizes(self) -> list[float]:
        return [float(fit.coef.size) for fit in self._fits]

    def predict(self, query: Query) -> list[Array]:
        X, shape = query.of(self._pool.queries), (-1, *self._pool.y.shape[1:])
        factors = 1.0 if self._factors is None else self._factors[:, None]
        with one_blas_thread():
            return [
                self._pool.encode((X @ (coef * factors) + intercept).reshape(shape))
                for coef, intercept in self._fits
            ]

    def attribute(self, name: str) -> list[Floats] | None:
        # A scaler's shift is not told, and the intercept depends on it.
        known = ("coef_", "intercept_") if self._factors is None else ("coef_",)
        if name not in known or self._pool.y.ndim > 1:
            return None
        return [fit.coef[:, 0] if name == "coef_" else fit.intercept[0] for fit in self._fits]

    def predict_proba(self, query: Query) -> list[Floats]:
        raise AttributeError("A linear regression has no predict_proba.")

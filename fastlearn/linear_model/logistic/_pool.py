"""Logistic regression in a study: a replicate starts from the pool's solution, with its curvature.

That solution knows rows that the replicate lacks, and perhaps is tested on. So it is a start only where
the solver can show that nothing of it is left. Elsewhere a replicate learns from its own rows alone.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone

from fastlearn._parallel.blas import one_blas_thread
from fastlearn.linear_model.logistic._curvature import Curvature, Diagonal, best_within
from fastlearn.linear_model.logistic._diagnosis import warn_if_unsolved
from fastlearn.linear_model.logistic._loss import probabilities_of, scores_of
from fastlearn.linear_model.logistic._options import Options, read_options
from fastlearn.linear_model.logistic._solver import minimise
from fastlearn.linear_model.logistic._training import Training
from fastlearn.replicates import (
    Capabilities,
    Declined,
    NotCoveredError,
    Pool,
    Query,
    Replicate,
    Rescaler,
    Rescaling,
    SharedFit,
    group_settings,
)
from fastlearn.replicates._capacity import Capacity, of_penalty
from fastlearn_kernels.arrays import Array, Floats, Ints

# The passes that the pool's curvature may cost, since every replicate gains from it.
_CURVATURE_BUDGET = 200
# Most replicates show all their classes among this many rows.
_GLANCE_ROWS = 1024
# How much a Pipeline's scalers may round, and how many replicates they measure in one pass.
_MOST_NOISE, _RESCALED_BLOCK = 1e-4, 8
_NO_START = (
    "With an L1 penalty, or this many columns, a replicate cannot start from the pool's solution."
)


class _Start(NamedTuple):
    """One setting's solution on the whole pool."""

    position: int
    options: Options
    coef: Floats
    curvature: Curvature | None  # None if replicates may not start from here


def prepare_paths(
    settings: Sequence[Any], pool: Pool, rescaler: Rescaler | None = None
) -> list[SharedFit | Declined]:
    """Share a path among settings that differ only in the penalty's strength.

    A setting is declined if its answer would depend on where the solver starts: if it has no penalty,
    or stops at `max_iter`.
    """
    if rescaler is not None and rescaler.noise > _MOST_NOISE:
        return []
    checker = clone(settings[0])
    training = Training.checked(checker, pool.X, pool.y, pool.sample_weight)
    queries = pool.read_queries(lambda each: checker._check_rows(each, reset=False))
    paths: list[SharedFit | Declined] = []
    for positions in group_settings(settings, ignoring=["C", "alpha"]):
        first = settings[positions[0]]
        if rescaler is not None and not (first.fit_intercept and first.solver != "liblinear"):
            paths.append(
                Declined(positions, "Only a free intercept makes up for a scaler's shift.")
            )
            continue
        solved = {at: _solved(at, settings[at], training, pool) for at in positions}
        # From any other start, the solver's path would depend on the units that other rows gave.
        if rescaler is not None and (
            own := [at for at, start in solved.items() if start and not start.curvature]
        ):
            paths.append(Declined(own, _NO_START))
            solved = {at: start for at, start in solved.items() if at not in own}
        if starts := sorted(filter(None, solved.values()), key=lambda start: -start.options.alpha):
            paths.append(_Path(pool, training, queries, first, starts, rescaler))
        if unsolved := [at for at, start in solved.items() if start is None]:
            reason = (
                "With no penalty, or at max_iter, the answer depends on where the solver starts."
            )
            paths.append(Declined(unsolved, reason))
    return paths


def _capacity(setting: Any, n_rows: int) -> Capacity | None:
    """A path's preparation pays only over many replicates, so each value gets a plain fit."""
    if setting.penalty is None:
        return None
    name = "alpha" if setting.alpha != 1 or isinstance(setting.C, str) else "C"
    return of_penalty(name, getattr(setting, name), grows=name == "C", shares_fits=False)


CAPABILITIES = Capabilities(
    prepare_paths, prepare_rescaled=prepare_paths, capacity=_capacity, tolerance=0.02
)


def _solved(position: int, setting: Any, training: Training, pool: Pool) -> _Start | None:
    options = read_options(setting)
    if not options.alpha or len(training.classes) < 2:
        return None
    loss = training.loss_for(setting)
    if pool.serves_once:  # to solve the pool would be to solve its one replicate twice
        return _Start(position, options, np.zeros(loss.shape), None)
    penalty = options.penalty_for(loss)
    with one_blas_thread():
        solution = minimise(loss, penalty, options.limits, np.zeros(loss.shape))
        if not solution.has_converged:
            return None
        kind = best_within(_CURVATURE_BUDGET, loss, penalty)
        # Showing that a start is forgotten takes an L2 penalty, and steps that are precise.
        if not options.l1_ratio and kind is not Diagonal:
            curvature = kind(loss, penalty, solution.coef)
            # If rounding hides it from the pool itself, no replicate need try.
            if minimise(loss, penalty, options.limits, solution.coef, curvature).has_converged:
                return _Start(position, options, solution.coef, curvature)
    return _Start(position, options, solution.coef, None)


@dataclass(frozen=True)
class _Path:
    """The `SharedFit` of settings from the strongest penalty to the weakest."""

    pool: Pool
    training: Training
    queries: dict[str, Any]
    setting: Any
    starts: list[_Start]
    rescaler: Rescaler | None

    @property
    def block_size(self) -> int:
        return 1 if self.rescaler is None else _RESCALED_BLOCK

    @property
    def positions(self) -> list[int]:
        return [start.position for start in self.starts]

    def fit(self, replicates: Sequence[Replicate]) -> list["_Fitted"]:
        rescalings: Sequence[Rescaling | None] = [None] * len(replicates)
        if self.rescaler is not None:
            rescalings = self.rescaler.fit_block([each.counts for each in replicates])
        with one_blas_thread():
            return list(map(self._fit, replicates, rescalings))

    def _fit(self, replicate: Replicate, rescaling: Rescaling | None) -> "_Fitted":
        X = (
            self.training.X
            if rescaling is None
            else rescaling.with_gaps_moved(self.training.X, "train")
        )
        return self._follow(self._rows_of(X, replicate), rescaling)

    def _rows_of(self, X: Any, replicate: Replicate) -> Training:
        _, classes, codes, _ = self.training
        weights, is_drawn = replicate.totals(self.pool.sample_weight), replicate.counts > 0
        for rows in (slice(_GLANCE_ROWS), slice(None)):
            is_present = np.bincount(codes[rows], is_drawn[rows], len(classes)) > 0
            if is_present.all():
                break
        if is_present.all() and 2 * np.count_nonzero(is_drawn) > len(codes) + 1:
            return Training(X, classes, codes, weights)
        kept, new_codes = np.flatnonzero(is_drawn), np.cumsum(is_present, dtype=np.uint32) - 1
        X = X[kept] if sparse.issparse(X) else X.take(kept, axis=0)
        return Training(X, classes[is_present], new_codes[codes[kept]], weights[kept])

    def _follow(self, training: Training, rescaling: Rescaling | None) -> "_Fitted":
        loss, coefs = training.loss_for(self.setting), list[Floats]()
        has_all_classes = len(training.classes) == len(self.training.classes)
        # How the replicate differs from the pool changes little from one penalty to the next.
        shift = zeros = np.zeros(loss.shape)
        for start in self.starts:
            options = start.options
            borrowed = start.curvature if has_all_classes else None
            first = start.coef + shift if borrowed else coefs[-1] if coefs else zeros
            penalty = options.penalty_for(loss)
            if rescaling is not None:
                if not borrowed:
                    raise NotCoveredError("it lacks a class")
                # A column that is stretched needs a smaller coefficient, and so pays less for it.
                factors = np.append(rescaling.factors, 1)[:, None]
                penalty = penalty._replace(l2=penalty.l2 / factors**2)
                first = _without_lacking(first, training, rescaling)
            solution = minimise(loss, penalty, options.limits, first, borrowed)
            # With less loss than one wrong row would bring, very different fits meet `tol`.
            is_flat = solution.objective * len(training.codes) < 1
            if is_flat or not solution.has_converged:  # only a plain fit's start gives its answer
                if rescaling is not None:
                    raise NotCoveredError("its fit depends on where the solver starts")
                if first is not zeros:
                    solution = minimise(loss, penalty, options.limits, zeros)
                warn_if_unsolved(solution, loss, options, self.setting.solver)
            coef = solution.coef
            coefs.append(coef if rescaling is None else _without_lacking(coef, training, rescaling))
            shift = coefs[-1] - start.coef if borrowed else zeros
        return _Fitted(self, self.pool.encode(training.classes), coefs, rescaling)


def _without_lacking(coef: Floats, training: Training, rescaling: Rescaling) -> Floats:
    """Move to the intercept what the columns that a replicate lacks add to the scores of its rows."""
    if len(rescaling.kept) == len(rescaling.factors):
        return coef
    lacking = coef.copy()
    lacking[rescaling.kept] = lacking[-1] = 0
    row = int(np.argmax(training.weights > 0))
    coef = coef - lacking
    coef[-1] += scores_of(training.X[row : row + 1], lacking)[0]
    return coef


@dataclass(frozen=True)
class _Fitted:
    path: _Path
    outcomes: Ints
    coefs: list[Floats]
    rescaling: Rescaling | None  # the coefficients are in the pool's units

    def sizes(self) -> list[float]:
        kept = slice(-1) if self.rescaling is None else self.rescaling.kept
        return [float(coef[kept].size) for coef in self.coefs]

    def predict(self, query: Query) -> list[Array]:
        return [
            self.outcomes.take(scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1))
            for scores in self._scores(query)
        ]

    def predict_proba(self, query: Query) -> list[Floats]:
        align = self.path.pool.align
        return [align([probabilities_of(each)], [self.outcomes]) for each in self._scores(query)]

    def decision_function(self, query: Query) -> list[Floats]:
        return [each[:, 0] if each.shape[1] == 1 else each for each in self._scores(query)]

    def attribute(self, name: str) -> list[Floats] | None:
        if (
            rescaling := self.rescaling
        ) is not None:  # whose shifts, and so the intercept, are unknown
            own = [(each[:-1].T / rescaling.factors)[:, rescaling.kept] for each in self.coefs]
            return own if name == "coef_" else None
        found = {
            "coef_": [each[:-1].T for each in self.coefs],
            "intercept_": [each[-1] for each in self.coefs],
        }
        return found.get(name)

    def _scores(self, query: Query) -> list[Floats]:
        X = self.path.queries[query.name]
        if self.rescaling is not None:
            X = self.rescaling.with_gaps_moved(X, query.name)
        X = query.of({query.name: X})
        with one_blas_thread():
            return [scores_of(X, coef) for coef in self.coefs]

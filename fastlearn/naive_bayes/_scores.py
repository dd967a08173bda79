"""Bayes' rule: add the likelihoods of some groups of columns to the priors, and compare classes."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from fastlearn._parallel.threads import Workers, blocks
from fastlearn_kernels.arrays import Array, Floats, Ints, readonly
from fastlearn_kernels.naive_bayes.scores import LANES, choose, to_shares

# A block of rows costs about this many look-ups, so that it stays in the cache.
_BLOCK_COST = 2**20
_BLOCK_SCORES = 2**16
# A dear model gets this many rows all the same, up to the cost that Ctrl-C can wait for.
_FEW_ROWS, _MOST_COST = 1024, 2**27


class Likelihood(Protocol):
    """What some columns say about the classes."""

    cost: int  # of one row and class, in look-ups
    slack: float  # how large its terms may be, beyond what their sum shows

    def add(self, X: Array, scores: Floats) -> None:
        """Add the rows' log likelihoods to `scores[class, row]`."""


def check_priors(priors: Any, n_classes: int, *, must_sum_to_one: bool = True) -> Floats:
    shares = np.array(priors, np.float64)
    if shares.shape != (n_classes,):
        raise ValueError("Number of priors must match number of classes.")
    if must_sum_to_one and not np.isclose(shares.sum(), 1.0):
        raise ValueError("The sum of the priors should be 1.")
    if (shares < 0).any():
        raise ValueError("Priors must be non-negative.")
    if not 0 < shares.sum() < np.inf:
        raise ValueError("Priors must be finite, and not all zero.")
    return shares


def logarithm(shares: Array) -> Floats:
    with np.errstate(divide="ignore"):
        logs: Floats = np.log(shares, dtype=np.float64)
    return logs


def padded(size: int, lanes: int) -> int:
    return -(-size // lanes) * lanes


class Scorer:
    """A fitted model in the kernels' form. A class that had no weight is never predicted."""

    def __init__(
        self, log_priors: Floats, is_seen: Array, likelihoods: Sequence[Likelihood]
    ) -> None:
        self._log_priors = np.where(is_seen, log_priors, -np.inf)
        if self._log_priors.max() == -np.inf:
            self._log_priors[is_seen] = 0.0
        self._likelihoods = likelihoods
        self._slack = 1.0 + sum(each.slack for each in likelihoods)
        self._row_cost = len(is_seen) * (1 + sum(each.cost for each in likelihoods))

    def winners(self, X: Array, n_jobs: int | None) -> Ints:
        return self._by_block(X, n_jobs, self._choose)

    def joint(self, X: Array, n_jobs: int | None) -> Floats:
        return self._by_block(X, n_jobs, lambda scores: scores.T)

    def shares(self, X: Array, n_jobs: int | None) -> Floats:
        return self._by_block(X, n_jobs, lambda scores: self._shares(scores).T)

    def log_shares(self, X: Array, n_jobs: int | None) -> Floats:
        def finish(scores: Floats) -> Array:
            log_best: Floats = np.log(self._shares(scores).max(axis=0))
            return (scores + log_best).T

        return self._by_block(X, n_jobs, finish)

    def _choose(self, scores: Floats) -> Ints:
        """Return the winners, and leave the scores relative to theirs."""
        winners = np.empty(scores.shape[1], np.int64)
        choose(scores, self._log_priors, self._slack, winners)
        return winners

    def _shares(self, scores: Floats) -> Floats:
        self._choose(scores)
        shares = np.empty_like(scores)
        to_shares(scores, shares)
        return shares

    def _by_block(self, X: Array, n_jobs: int | None, finish: Callable[[Floats], Array]) -> Array:
        n_classes = len(self._log_priors)

        def score(rows: slice) -> Array:
            block = readonly(X[rows])
            scores = np.empty((n_classes, padded(len(block), LANES)))
            scores[:] = self._log_priors[:, None]
            for likelihood in self._likelihoods:
                likelihood.add(block, scores)
            return finish(scores)[: len(block)]

        least = min(_FEW_ROWS, _MOST_COST // self._row_cost + 1)
        n_rows = max(min(_BLOCK_COST // self._row_cost, _BLOCK_SCORES // n_classes), least)
        parts = blocks(len(X), padded(n_rows, LANES)) or [slice(0)]
        if len(parts) == 1:
            return np.ascontiguousarray(score(parts[0]))
        with Workers(n_jobs, worthwhile=len(parts) > 2) as workers:
            answers = workers.map(score, parts)
        whole = np.empty((len(X), *answers[0].shape[1:]), answers[0].dtype)
        return np.concatenate(answers, out=whole)

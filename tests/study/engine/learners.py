"""Learners that tell where and when they are fitted."""

import os

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from fastlearn.replicates import Capabilities


class Refitted(RegressorMixin, BaseEstimator):
    """Predicts the id of the process that fitted it."""

    def __init__(self, on_fit=None, max_iter=-1):
        self.on_fit, self.max_iter = on_fit, max_iter

    def fit(self, X, y):
        if self.on_fit is not None:
            self.on_fit()
        self.process_ = os.getpid()
        return self

    def predict(self, X):
        return np.full(len(X), float(self.process_))


class Sharing(RegressorMixin, BaseEstimator):
    """Calls `on_fit(replicate)` on its fast path, and predicts the mean of the replicate's targets."""

    replicate_capabilities = Capabilities(
        lambda settings, pool: [_Shared(at, each, pool) for at, each in enumerate(settings)]
    )

    def __init__(self, on_fit=None, variant=0):
        self.on_fit, self.variant = on_fit, variant

    def fit(self, X, y):
        raise AssertionError("It has a fast path.")

    def predict(self, X):
        raise AssertionError("It has a fast path.")


class _Shared:
    block_size = 1

    def __init__(self, position, setting, pool):
        self.positions, self.setting, self.pool = [position], setting, pool

    def fit(self, replicates):
        for replicate in replicates if self.setting.on_fit else ():
            self.setting.on_fit(replicate)
        return [
            _Mean(np.average(self.pool.y, weights=each.counts), self.pool) for each in replicates
        ]


class _Mean:
    def __init__(self, mean, pool):
        self.mean, self.pool = mean, pool

    def sizes(self):
        return [1]

    def predict(self, query):
        return [np.full(len(query.of(self.pool.queries)), self.mean)]

"""Data, and the hand-written loop that each question replaces."""

import numpy as np
from sklearn.datasets import make_classification, make_friedman1

LABELLED = make_classification(240, 6, n_informative=4, n_classes=3, flip_y=0.1, random_state=0)
BINARY = make_classification(240, 6, flip_y=0.1, random_state=0)
NUMBERS = make_friedman1(240, 6, noise=1, random_state=0)
BOOTSTRAP = {"sampler": "bootstrap", "n_replicates": 10, "random_state": 0}
DEFAULT = {"n_replicates": 44, "random_state": 0}


def refitted(result, X, y, b, repeat=0):
    rows = result.train_indices(b)
    return result.replicate_estimator(b, repeat).fit(X[rows], y[rows])


def all_refitted(result, X, y):
    return [refitted(result, X, y, b) for b in range(result.n_replicates)]


class Population:
    """Fresh training sets, and one test set."""

    def __init__(self, source, n_rows, n_test=1000):
        self._source, self._n_rows = source, n_rows
        self.X_test, self.y_test = source.sample(n_test, np.random.default_rng(0))
        self.options = {"X_test": self.X_test, "y_test": self.y_test, "random_state": 0}

    def sample(self, number):
        return self._source.sample(self._n_rows, np.random.default_rng(1 + number))

"""Seeded regression problems, with the features that make least squares awkward."""

import numpy as np


def table(rng):
    """Return X, y and weights: tall or wide, with copied, constant, rare or summed columns."""
    n_rows, n_features = rng.choice([2, 7, 40, 300]), rng.choice([1, 3, 4, 9, 18])
    X = rng.normal(size=(n_rows, n_features)) + rng.choice([0, 3])
    for column in np.flatnonzero(rng.random(n_features) < rng.choice([0, 0.4])):
        kinds = [
            X[:, 0],
            np.full(n_rows, 0.1),
            np.arange(n_rows) == rng.integers(n_rows),
            X[:, :column].sum(axis=1),
        ]
        X[:, column] = kinds[rng.integers(len(kinds))]
    y = X @ rng.normal(size=(n_features, 3)) + rng.normal(size=(n_rows, 3))
    weights = rng.choice([0, 0.3, 1, 5], n_rows)
    weights[:2] = 1
    return X, y if rng.random() < 0.3 else y[:, 0], weights if rng.random() < 0.5 else None

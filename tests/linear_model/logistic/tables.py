import numpy as np


def table(n_rows, n_features, n_classes, seed=0, density=1.0):
    """Return correlated columns, and noisy labels among which every class occurs."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features)) + rng.normal(size=(n_rows, 1))
    X *= rng.random(X.shape) < density
    scores = X @ rng.normal(size=(n_features, n_classes)) / np.sqrt(n_features * density)
    y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    y[:n_classes] = np.arange(n_classes)[:n_rows]
    return X, y

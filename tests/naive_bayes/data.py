"""Random tables that are rich in ties, constants, gaps and rare classes."""

import numpy as np
import pandas as pd
from hypothesis import strategies as st

NUMERIC = ["gaussian", "kde", "mdl", "quantile", "uniform"]

generators = st.integers(0, 2**32).map(np.random.default_rng)


def labels(rng, n_rows):
    shares = [[0.5, 0.5], [0.45, 0.45, 0.1], [0.3, 0.3, 0.2, 0.1, 0.1]][rng.integers(3)]
    return rng.choice(len(shares), n_rows, p=shares)


def numbers(rng, y):
    def column():
        smooth = rng.normal(size=len(y)) + rng.choice([0, 1, 4]) * y
        kinds = [smooth, smooth, np.rint(smooth), 0.1 * (smooth > 0), np.full(len(y), 0.3)]
        return kinds[rng.integers(len(kinds))] + rng.choice([0, 0, 1e8])

    return np.column_stack([column() for _ in range(rng.choice([1, 2, 3, 9]))])


def codes(rng, y):
    return rng.poisson(0.5 + y[:, None] / 2, (len(y), rng.choice([1, 2, 5])))


def frame(rng, y):
    table = pd.DataFrame(numbers(rng, y)[:, :3]).add_prefix("number")
    for at, column in enumerate(codes(rng, y).T[:2]):
        table[f"text{at}"] = pd.Series([f"level {code}" for code in column], dtype=object)
    return table.mask(rng.random(table.shape) < rng.choice([0, 0.1, 0.7], table.shape[1]))


def weights(rng, n_rows):
    """Return none, whole, real, or boosting's weights."""
    wild = np.exp(rng.normal(0, 8, n_rows))
    whole = rng.integers(1, 4, n_rows) * 1.0
    kinds = [None, whole, whole * 0.7, np.full(n_rows, 1 / n_rows), wild / wild.sum()]
    return kinds[rng.integers(len(kinds))]

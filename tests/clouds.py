"""Random point clouds, of the kinds that trouble distance computations."""

import numpy as np
from hypothesis import strategies as st

CLOUDS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "offset": lambda rng, shape: rng.random(shape) + 1e8,
    "grid": lambda rng, shape: rng.integers(3, size=shape).astype(float),
    "scaled grid": lambda rng, shape: (rng.integers(5, size=shape) - 1.7) / 0.3,
    "repeats": lambda rng, shape: rng.normal(size=(3, shape[1]))[rng.integers(3, size=shape[0])],
    "sorted": lambda rng, shape: np.sort(rng.random(shape), axis=0),
    "far clusters": lambda rng, shape: (
        rng.random(shape) + 1e7 * rng.integers(2, size=(shape[0], 1))
    ),
    "near ties": lambda rng, shape: rng.integers(2, size=shape) + 1e-7 * rng.random(shape),
    "wild scales": lambda rng, shape: (
        rng.normal(size=shape) * 10.0 ** rng.integers(-25, 25, (shape[0], 1))
    ),
    "tiny": lambda rng, shape: rng.normal(size=shape) * 1e-90,
    "mostly zero": lambda rng, shape: rng.normal(size=shape) * (rng.random(shape) < 0.1),
}


@st.composite
def clouds(draw):
    """Return rows, queries, and a generator for further choices."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows, n_queries = rng.choice([1, 5, 16, 17, 300, 700, 4500]), rng.choice([1, 7, 60])
    points = CLOUDS[rng.choice(list(CLOUDS))](
        rng, (n_rows + n_queries, rng.choice([1, 2, 3, 9, 40]))
    )
    rows, queries = points[:n_rows], points[n_rows:]
    queries[0] = rows[-1]
    return rows, queries, rng


def some_weights(rng, n_features):
    return None if rng.random() < 0.6 else np.append(1.5, rng.choice([0, 0.3, 7], n_features - 1))

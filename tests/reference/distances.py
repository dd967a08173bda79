"""Plain NumPy twins of the distance kernels: direct differences, added feature by feature."""

import numpy as np


def direct_distances(queries, rows, p=2, weights=None):
    weights = np.ones(rows.shape[1]) if weights is None else weights
    total = np.zeros((len(queries), len(rows)))
    for feature, weight in enumerate(weights):
        size = np.abs(rows[:, feature] - queries[:, feature, None])
        if p == np.inf:
            total = np.maximum(total, size * weight)
        else:
            total += size**p * weight
    return total if p in (1, np.inf) else total ** (1 / p)


def nearest(distances, count):
    rows = np.argsort(distances, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(distances, rows, axis=1), rows


def gower(queries, rows, ranges, weights):
    """`ranges` has None for a categorical column. Both tables are frames."""
    total, shared = np.zeros((2, len(queries), len(rows)))
    for name, spread, weight in zip(rows.columns, ranges, weights, strict=True):
        present = queries[name].notna().to_numpy()[:, None] & rows[name].notna().to_numpy()
        one, other = (table[name].to_numpy(object, na_value=0) for table in (queries, rows))
        terms = one[:, None] != other if spread is None else np.abs(one[:, None] - other) / spread
        total += weight * present * terms.astype(float)
        shared += weight * present
    return np.divide(total, shared, out=np.ones_like(total), where=shared > 0)

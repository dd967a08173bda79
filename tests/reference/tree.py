"""A plain NumPy twin of the tree builder: it tries every split of a node."""

import numpy as np
from scipy.special import xlogy


def weighted_median(y, weights):
    order = np.argsort(y)
    below = np.cumsum(weights[order])
    half = below[-1] / 2
    lower = np.searchsorted(below, half * (1 - 1e-12))
    upper = np.searchsorted(below, half * (1 + 1e-12))
    return (y[order][lower] + y[order][upper]) / 2


def columns_of(y, criterion):
    """Return the targets as [row, column]: class indicators for a classifier."""
    y = np.reshape(y, (len(y), -1))
    if criterion in ("gini", "entropy"):
        return np.hstack([column[:, None] == np.unique(column) for column in y.T]).astype(float)
    return y.astype(float)


def value_and_loss(columns, weights, criterion):
    if criterion == "absolute_error":
        medians = np.array([weighted_median(column, weights) for column in columns.T])
        return medians, (weights @ np.abs(columns - medians)).sum()
    means = weights @ columns / weights.sum()
    if criterion in ("gini", "squared_error"):
        return means, (weights @ (columns - means) ** 2).sum()
    loss = (weights @ (xlogy(columns, columns) - xlogy(columns, means))).sum()
    return means, loss / np.log(2) if criterion == "entropy" else loss


def prefix_losses(columns, weights, criterion):
    """Return the loss of every proper prefix of the rows."""
    if criterion == "absolute_error":
        parts = [
            value_and_loss(columns[:n], weights[:n], criterion) for n in range(1, len(weights))
        ]
        return np.array([loss for _, loss in parts])
    weight = np.cumsum(weights)[:-1, None]
    sums = np.cumsum(weights[:, None] * columns, axis=0)[:-1]
    if criterion in ("gini", "squared_error"):
        losses = np.cumsum(weights[:, None] * columns**2, axis=0)[:-1] - sums**2 / weight
    else:
        entropies = np.cumsum(weights[:, None] * xlogy(columns, columns), axis=0)[:-1]
        losses = entropies - xlogy(sums, sums / weight)
        if criterion == "entropy":
            losses /= np.log(2)
        else:
            losses[(sums == 0) & columns.any(axis=0)] = np.inf
    return losses.sum(axis=1)


def least_loss(X, columns, weights, criterion, min_rows, min_weight):
    """Return the least total loss of two children, or infinity if no split is allowed."""
    best = np.inf
    n_left = np.arange(1, len(X))
    for feature in X.T:
        for missing in (np.inf, -np.inf) if np.isnan(feature).any() else (np.inf,):
            values = np.where(np.isnan(feature), missing, feature)
            order = np.argsort(values)
            left = prefix_losses(columns[order], weights[order], criterion)
            right = prefix_losses(columns[order[::-1]], weights[order[::-1]], criterion)
            left_weight = np.cumsum(weights[order])[:-1]
            allowed = values[order][:-1] < values[order][1:]
            allowed &= np.minimum(n_left, len(X) - n_left) >= min_rows
            allowed &= np.minimum(left_weight, weights.sum() - left_weight) >= min_weight
            best = min(best, (left + right[::-1])[allowed].min(initial=np.inf))
    return best


def goes_left(tree, node, X):
    values = X[:, tree.feature[node]]
    return (
        np.where(np.isnan(values), tree.missing_go_to_left[node], values <= tree.threshold[node])
        > 0
    )


def rows_by_node(tree, X):
    rows = {0: np.arange(len(X))}
    for node in np.flatnonzero(tree.children_left >= 0):
        left = goes_left(tree, node, X[rows[node]])
        rows[tree.children_left[node]] = rows[node][left]
        rows[tree.children_right[node]] = rows[node][~left]
    return rows

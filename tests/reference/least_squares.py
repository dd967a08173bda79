"""Twins of the linear solvers: one in plain NumPy, and one in exact fractions."""

from fractions import Fraction

import numpy as np


def by_svd(X, y, weights, alpha, fit_intercept):
    """Return the shortest coefficients, [feature, target], and the intercepts of tame data."""
    weights = np.ones(len(X)) if weights is None else weights
    y = y.reshape(len(X), -1)
    x_mean, y_mean = (fit_intercept * np.average(each, 0, weights) for each in (X, y))
    roots = np.sqrt(weights)[:, None]
    left, values, right = np.linalg.svd((X - x_mean) * roots, full_matrices=False)
    kept = values > 1e-10
    gains = values[kept] / (values[kept] ** 2 + alpha)
    coef = right[kept].T @ (gains[:, None] * (left[:, kept].T @ ((y - y_mean) * roots)))
    return coef, y_mean - x_mean @ coef


def by_fractions(X, y, alpha=0):
    """Return the coefficients of a problem with an intercept and one solution, without rounding."""
    table = np.vectorize(Fraction, otypes=[object])(np.column_stack([X, y]).astype(float))
    table -= table.sum(axis=0) / len(table)
    system = table[:, :-1].T @ table
    for at in range(len(system)):
        system[at, at] += Fraction(alpha)
    for at in range(len(system)):
        pivot = system[at] / system[at, at]
        system -= np.outer(system[:, at], pivot)
        system[at] = pivot
    return system[:, -1].astype(float)

"""Naive Bayes and its cut points, written plainly. Rows that are passed in all have a weight."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from scipy.stats import entropy, norm


def mean_and_variance(values, weights):
    values, weights = values.astype(np.longdouble), weights.astype(np.longdouble)
    origin = values[weights.argmax()]
    offset = np.average(values - origin, weights=weights)
    variance = np.average((values - origin - offset) ** 2, weights=weights)
    return float(origin + offset), float(variance)


def log_density(points, weights, bandwidth, queries):
    kernels = norm.logpdf((queries[:, None] - points) / bandwidth) - np.log(bandwidth)
    return logsumexp(kernels + np.log(weights / weights.sum()), axis=1)


def mdl_cuts(values, labels, weights):
    def describe(rows):
        by_class = np.bincount(labels[rows], weights[rows])
        return by_class.sum(), entropy(by_class, base=2), int(np.count_nonzero(by_class))

    distinct = np.unique(values)
    if len(distinct) < 2:
        return []
    n, whole, k = describe(slice(None))
    sides = [(describe(values <= each), describe(values > each)) for each in distinct[:-1]]
    gains = np.array([whole - (a[0] * a[1] + b[0] * b[1]) / n for a, b in sides])
    best = np.flatnonzero(gains >= gains.max() - 1e-13)[0]
    (_, left, k_left), (_, right, k_right) = sides[best]
    delta = np.log2(3**k - 2) - (k * whole - k_left * left - k_right * right)
    if not gains[best] > (np.log2(max(n - 1, 1)) + delta) / n:
        return []
    low = values <= distinct[best]
    below, above = (mdl_cuts(values[rows], labels[rows], weights[rows]) for rows in (low, ~low))
    return [*below, distinct[best : best + 2].mean(), *above]


def quantiles(values, weights, shares):
    return np.quantile(values, np.array(shares) - 1e-12, weights=weights, method="inverted_cdf")


def cut_points(numeric, values, labels, weights, n_bins):
    if numeric == "mdl":
        return mdl_cuts(values, labels, weights)
    if numeric == "uniform":
        return np.linspace(values.min(), values.max(), n_bins + 1)[1:-1]
    tops = np.unique(quantiles(values, weights, np.arange(1, n_bins) / n_bins))
    return [(top + values[values > top].min()) / 2 for top in tops if top < values.max()]


def silverman(values, weights, floor):
    iqr = np.ptp(quantiles(values, weights, [0.25, 0.75]))
    variance = min(mean_and_variance(values, weights)[1], (iqr / 1.34) ** 2 or np.inf)
    return 0.9 * np.sqrt(variance + floor) * max(weights.sum(), 1) ** -0.2


def _level_logs(values, labels, weights, queries, classes, alpha):
    levels, logs = set(values), np.zeros((len(queries), len(classes)))
    for row, query in enumerate(queries):
        for at, label in enumerate(classes if query in levels else []):
            own = weights * (labels == label)
            share = (own[values == query].sum() + alpha) / (own.sum() + alpha * len(levels))
            logs[row, at] = np.log(share)
    return logs


def _density_logs(model, values, labels, weights, queries, classes):
    floor = model.var_smoothing * mean_and_variance(values, weights)[1]
    members = [labels == label for label in classes]
    samples = [(values[rows], weights[rows]) for rows in members if rows.any()]
    bandwidth = model.bandwidth_adjust * np.average(
        [silverman(*each, floor) for each in samples], weights=[w.sum() for _, w in samples]
    )
    logs = []
    for rows in members:
        sample = (values[rows], weights[rows]) if rows.any() else (values, weights)
        mean, variance = mean_and_variance(*sample)
        if model.numeric == "kde":
            logs.append(log_density(*sample, bandwidth, queries))
        else:
            logs.append(norm.logpdf(queries, mean, np.sqrt(variance + floor)))
    return np.transpose(logs)


def mixed_joint(model, X, labels, weights, queries):
    """Return log P(query, class) under the parameters of an unfitted `MixedNB`."""
    weights, classes = weights / min(weights.mean(), 1), np.unique(labels)
    priors = [weights[labels == label].sum() / weights.sum() for label in classes]
    joint = np.tile(np.log(priors), (len(queries), 1))
    for name, column in X.items():
        known, asked = column.notna().to_numpy(), queries[name].notna().to_numpy()
        values, points = column.to_numpy()[known], queries[name].to_numpy()[asked]
        rest = (labels[known], weights[known])
        if len(set(values)) < 2:
            continue
        if pd.api.types.is_float_dtype(column):
            if model.numeric in ("gaussian", "kde"):
                joint[asked] += _density_logs(model, values, *rest, points, classes)
                continue
            cuts = cut_points(model.numeric, values, *rest, model.n_bins)
            values, points = np.searchsorted(cuts, values), np.searchsorted(cuts, points)
        joint[asked] += _level_logs(values, *rest, points, classes, model.alpha)
    return joint

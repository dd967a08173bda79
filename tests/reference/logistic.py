"""The logistic objective in plain NumPy."""

import numpy as np
from scipy.special import log_softmax


def loss_and_gradient(X, codes, weights, coef):
    """`coef` is [feature and intercept, score]. A single score is the second class's."""
    columns = np.column_stack([X, np.ones(len(X))])
    scores = columns @ coef
    logs = log_softmax(np.column_stack([0 * scores, scores]) if coef.shape[1] == 1 else scores, 1)
    shares, labels = weights / weights.sum(), np.eye(logs.shape[1])[codes]
    residuals = shares[:, None] * (np.exp(logs) - labels)
    return -shares @ (logs * labels).sum(axis=1), columns.T @ residuals[:, -coef.shape[1] :]


def objective(model, X, y, weights, alpha, l1_ratio):
    """Return a fitted model's mean objective, without any class weights."""
    coef = np.vstack([model.coef_.T, model.intercept_]).astype(np.float64)
    loss, _ = loss_and_gradient(X, np.searchsorted(model.classes_, y), weights, coef)
    penalised = coef if model.solver == "liblinear" else coef[:-1]
    penalty = l1_ratio * np.abs(penalised).sum() + (1 - l1_ratio) * (penalised**2).sum() / 2
    return loss + alpha * penalty / weights.sum()

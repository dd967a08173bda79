"""The decompositions of one test row, straight from their definitions.

`q` is the true distribution of the label. Each returns loss, bias, variance, net variance and noise.
"""

import numpy as np
from scipy.stats import entropy


def zero_one(votes, q):
    p = np.bincount(votes, minlength=len(q)) / len(votes)
    main, optimal = p.argmax(), q.argmax()
    variance = np.mean(votes != main)
    factor = 1 if main == optimal else -p[optimal] / variance if variance else 0
    loss = np.mean(1 - q[votes])
    return loss, float(main != optimal), variance, factor * variance, p[optimal] - p @ q


def kohavi_wolpert(votes, q):
    p = np.bincount(votes, minlength=len(q)) / len(votes)
    variance = (1 - p @ p) / 2
    return np.mean(1 - q[votes]), ((q - p) ** 2).sum() / 2, variance, variance, (1 - q @ q) / 2


def brier(shares, q):
    loss = q @ [((shares - label) ** 2).sum(axis=1).mean() for label in np.eye(len(q))]
    variance = shares.var(axis=0).sum()
    return loss, ((shares.mean(axis=0) - q) ** 2).sum(), variance, variance, 1 - q @ q


def log_loss(shares, q):
    main = shares.prod(axis=0) ** (1 / len(shares))
    variance = np.mean([entropy(main, each) for each in shares])
    return -np.mean(np.log(shares) @ q), entropy(q, main), variance, variance, entropy(q)

"""Populations: each has one test set, and gives as many fresh training sets as are wanted."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bench import workloads
from fastlearn import sources

N_TEST = 2_000
Rows = tuple[np.ndarray, np.ndarray]
Sample = Callable[[int, np.random.Generator], Rows]


class Population(NamedTuple):
    sample: Sample
    X_test: np.ndarray
    y_test: np.ndarray


def _generated(sample: Sample) -> Population:
    return Population(sample, *sample(N_TEST, np.random.default_rng(0)))


def _data_set(name: str, n_columns: int | None = None) -> Population:
    """A large data set stands in for its population, while a sample is a small share of it."""
    data = workloads.load(name)
    X, y = np.vstack([data.X_test, data.X]), np.concatenate([data.y_test, data.y])
    if n_columns:
        X = X[:, np.linspace(0, X.shape[1] - 1, n_columns).astype(int)]

    def sample(n: int, rng: np.random.Generator) -> Rows:
        rows = N_TEST + rng.choice(len(y) - N_TEST, n, replace=False)
        return X[rows], y[rows]

    return Population(sample, X[:N_TEST], y[:N_TEST])


def _plane(n_features: int) -> Population:
    """A linear target in normal features, with a signal of variance 9 and noise of variance 1."""

    def sample(n: int, rng: np.random.Generator) -> Rows:
        X = rng.normal(size=(n, n_features))
        return X, X.sum(axis=1) * 3 / np.sqrt(n_features) + rng.normal(size=n)

    return _generated(sample)


def _blobs() -> Population:
    """Ten normal classes, whose means are drawn once."""
    means = np.random.default_rng(0).normal(scale=1.3, size=(10, 16))
    return _generated(sources.GaussianMixture(means).sample)


def _rare(n_features: int, share: float) -> Population:
    """Two normal classes, one of which has only this share of the rows."""
    means = np.outer([0, 2.5], np.full(n_features, n_features**-0.5))
    return _generated(sources.GaussianMixture(means, weights=[1 - share, share]).sample)


def _bumps(n: int, rng: np.random.Generator) -> Rows:
    """A target with interactions, whose noise has heavy tails and grows with one feature."""
    X = rng.normal(size=(n, 6))
    mean = np.sin(2 * X[:, 0]) * X[:, 1] + np.abs(X[:, 2]) + (X[:, 3] > 0.5)
    return X, mean + 0.3 * (1 + np.abs(X[:, 4])) * rng.standard_t(5, n)


_POPULATIONS: dict[str, Callable[[], Population]] = {
    "normals": lambda: _generated(sources.GaussianMixture().sample),
    "waveform": lambda: _generated(sources.Waveform().sample),
    "led": lambda: _generated(sources.LED(n_irrelevant=5).sample),
    "blobs": _blobs,
    "synth": lambda: _data_set("synth"),
    "magic": lambda: _data_set("magic"),
    "letter": lambda: _data_set("letter"),
    "friedman": lambda: _generated(sources.Friedman1().sample),
    "casp": lambda: _data_set("casp"),
    "plane120": lambda: _plane(120),
    "plane160": lambda: _plane(160),
    "plane400": lambda: _plane(400),
    "rare4": lambda: _rare(5, 0.04),
    "twonorm": lambda: _generated(sources.Twonorm(label_noise=0.05).sample),
    "ringnorm": lambda: _generated(sources.Ringnorm().sample),
    "adult": lambda: _data_set("adult"),
    "shuttle": lambda: _data_set("shuttle"),
    "fashion": lambda: _data_set("fashion_mnist_20k", n_columns=48),
    "sine": lambda: _generated(sources.Sine().sample),
    "bumps": lambda: _generated(_bumps),
    "plane60": lambda: _plane(60),
    "plane250": lambda: _plane(250),
    "rare7": lambda: _rare(12, 0.07),
}
PLANES = {name for name in _POPULATIONS if name.startswith("plane")}
REGRESSIONS = {"friedman", "casp", "sine", "bumps", *PLANES}


@functools.lru_cache(maxsize=1)
def population(name: str) -> Population:
    return _POPULATIONS[name]()

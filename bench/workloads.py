"""The benchmark data sets."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_iris, make_classification
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

REAL = ("adult", "letter", "magic", "casp", "fashion_mnist_20k")
THE_SIX = ("synth", *REAL)
FLOAT32 = "synth32"
RAW_ADULT = "raw_adult"  # a frame of numbers and text, with gaps


class Workload(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray

    @property
    def is_regression(self) -> bool:
        return self.y.dtype.kind == "f"

    def head(self, n_train: int, n_test: int | None = None) -> "Workload":
        train, test = slice(n_train), slice(n_test or n_train)
        return Workload(self.X[train], self.y[train], self.X_test[test], self.y_test[test])


def synth(n_train: int = 100_000, n_test: int = 20_000) -> Workload:
    X, y = make_classification(n_train + n_test, 20, n_informative=10, flip_y=0.05, random_state=0)
    return _split(np.ascontiguousarray(X), y, n_train)


def _split(X, y: np.ndarray, n_train: int) -> Workload:
    return Workload(X[:n_train], y[:n_train], X[n_train:], y[n_train:])


def _with_test_rows(n_train: int) -> int:
    return n_train + n_train // 3


def _zipf(n_values: int, power: float = 1) -> np.ndarray:
    shares = np.arange(1.0, n_values + 1) ** -power
    return shares / shares.sum()


def _integers(X: np.ndarray, n_values: np.ndarray | int) -> np.ndarray:
    """Round each column to that many equal steps."""
    return np.rint((X - X.min(axis=0)) / np.ptp(X, axis=0) * (n_values - 1))


def _clusters(rng, y: np.ndarray, n_columns: int, per_class: int, spread: float) -> np.ndarray:
    """Return correlated columns in which each class is a few clouds."""
    n_hidden = min(n_columns, 8)
    centres = rng.normal(size=(y.max() + 1, per_class, n_hidden))
    hidden = rng.normal(centres[y, rng.integers(per_class, size=len(y))], spread)
    return rng.normal(hidden @ rng.normal(size=(n_hidden, n_columns)), 0.5)


def mixed(n_train: int = 12_000) -> Workload:
    """Ten integer columns, and categories of 4 and 40 values as one-hot columns. Standardised."""
    rng, n_rows = np.random.default_rng(0), _with_test_rows(n_train)
    y = rng.integers(7, size=n_rows)
    numbers = _clusters(rng, y, 10, per_class=6, spread=0.55)
    columns = [_integers(numbers, np.geomspace(200, 5000, 10).round())]
    for n_values in (4, 40):
        # Some values are rare, and each class prefers its own.
        odds = np.log(_zipf(n_values)) + rng.normal(size=(7, n_values))
        values = np.argmax(odds[y] + rng.gumbel(size=(n_rows, n_values)), axis=1)
        columns.append(np.eye(n_values)[values])
    return _split(StandardScaler().fit_transform(np.hstack(columns)), y, n_train)


def small(n_columns: int = 16, n_classes: int = 10, n_train: int = 5000) -> Workload:
    """Integer columns of about 100 values."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=_with_test_rows(n_train))
    return _split(_integers(_clusters(rng, y, n_columns, 3, spread=0.5), 110), y, n_train)


def text(n_train: int = 3000, n_words: int = 20_000) -> Workload:
    """TF-IDF of documents on four topics, as CSR. Word counts follow Zipf's law."""
    rng, n_rows = np.random.default_rng(0), _with_test_rows(n_train)
    y = rng.integers(4, size=n_rows)
    rows = np.repeat(np.arange(n_rows), 10 + rng.lognormal(4.5, 0.7, n_rows).astype(int))
    words = np.empty_like(rows)
    for topic in range(4):
        shares, here = _zipf(n_words) * rng.lognormal(0, 0.3, n_words), y[rows] == topic
        words[here] = rng.choice(n_words, here.sum(), p=shares / shares.sum())
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, words)), shape=(n_rows, n_words))
    return _split(TfidfTransformer().fit_transform(counts), y, n_train)


def onehot(n_train: int = 2000, n_columns: int = 500) -> Workload:
    """Ten categories with equally many values, as CSR, and two classes."""
    rng, n_rows = np.random.default_rng(0), _with_test_rows(n_train)
    n_values = n_columns // 10
    columns = rng.choice(n_values, (n_rows, 10), p=_zipf(n_values, 0.5)) + n_values * np.arange(10)
    starts = np.arange(0, columns.size + 1, 10)
    X = sparse.csr_matrix((np.ones(columns.size), columns.ravel(), starts), (n_rows, n_columns))
    score = rng.normal(X @ rng.normal(size=n_columns))
    return _split(X, (score > np.median(score)).astype(int), n_train)


def wide(n_train: int = 200, n_columns: int = 20_000) -> Workload:
    """Far more columns than rows. One in a hundred tells the two classes apart."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=_with_test_rows(n_train))
    X = rng.normal(size=(len(y), n_columns))
    X[:, ::100] += y[:, None]
    return _split(X, y, n_train)


def classes(n_classes: int = 200, per_class: int = 5) -> Workload:
    """Many classes of a few rows each, in 20 columns. One more row of each is for testing."""
    rng = np.random.default_rng(0)
    y = np.concatenate([rng.permutation(n_classes) for _ in range(per_class + 1)])
    return _split(_clusters(rng, y, 20, 1, spread=0.4), y, n_classes * per_class)


# Kinds of data that the six lack. A name is the kind, and then the size if there are several.
KINDS = {
    "mixed": mixed,
    "small": small,
    "small_36": functools.partial(small, 36, 6),
    "text": text,
    "text_1k": functools.partial(text, 1000, 1000),
    "onehot": onehot,
    "onehot_100k": functools.partial(onehot, 100_000, 2000),
    "wide": wide,
    "classes": classes,
    "classes_26": functools.partial(classes, 26, 20),
    "classes_5k": functools.partial(classes, 5000, 4),
}


def data_file(name: str) -> Path:
    """Return the path of a real data set, or skip the calling test."""
    path = Path(os.environ.get("FASTLEARN_DATA", ""), f"{name}.csv.gz")
    if not path.is_file():
        pytest.skip(f"needs {name}.csv.gz in the folder that FASTLEARN_DATA names")
    return path


@functools.lru_cache(maxsize=1)
def load(name: str) -> Workload:
    """Return a data set. A real one is shuffled, one-hot encoded and standardised, with 75% to train."""
    if name in KINDS:
        return KINDS[name]()
    if name == "synth":
        return synth()
    if name == FLOAT32:
        X, y, X_test, y_test = synth()
        return Workload(X.astype(np.float32), y, X_test.astype(np.float32), y_test)
    if name == RAW_ADULT:
        frame = pd.read_csv(data_file("adult"), na_values="?")
        y = pd.factorize(frame.pop("income"), sort=True)[0]
        X, X_test, y, y_test = train_test_split(frame, y, test_size=0.25, random_state=0)
        return Workload(X, y, X_test, y_test)
    frame = load_iris(as_frame=True).frame if name == "iris" else pd.read_csv(data_file(name))
    target = frame.pop(frame.columns[-1])
    y = target.to_numpy() if name == "casp" else pd.factorize(target, sort=True)[0]
    X = StandardScaler().fit_transform(pd.get_dummies(frame).to_numpy(np.float64))
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.25, random_state=0)
    return Workload(np.ascontiguousarray(X), y, np.ascontiguousarray(X_test), y_test)

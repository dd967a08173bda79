"""The benchmark data sets."""

import functools
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_classification
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

THE_SIX = ("synth", "adult", "letter", "magic", "casp", "fashion_mnist_20k")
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
    X = np.ascontiguousarray(X)
    return Workload(X[:n_train], y[:n_train], X[n_train:], y[n_train:])


def data_file(name: str) -> Path:
    """Return the path of a real data set, or skip the calling test."""
    path = Path(os.environ.get("FASTLEARN_DATA", ""), f"{name}.csv.gz")
    if not path.is_file():
        pytest.skip(f"needs {name}.csv.gz in the folder that FASTLEARN_DATA names")
    return path


@functools.lru_cache(maxsize=1)
def load(name: str) -> Workload:
    """Return a data set shuffled, one-hot encoded and standardised, with 75% to train."""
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

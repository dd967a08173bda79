"""Give each learner the table in the form that it needs."""

import shlex
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin

from fastlearn._memory import require_memory
from fastlearn_kernels.arrays import Floats

_MAX_CATEGORIES = 1000


class TableEncoder(TransformerMixin, BaseEstimator):
    """Make a matrix of a frame: its numbers, and then a 0/1 column for each category.

    The categories are those of the columns' dtypes, and a gap is in none of them. `standardise` gives
    the numbers mean 0 and deviation 1 in the rows that it is fitted on, and puts their gaps at 0.
    """

    def __init__(self, *, standardise: bool = False) -> None:
        self.standardise = standardise

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        numbers = X.select_dtypes("number")
        self.mean_ = numbers.mean().to_numpy()
        # Rounding gives a constant column a tiny deviation, which must not be blown up.
        self.scale_ = numbers.std(ddof=0).where(numbers.max() > numbers.min(), 1.0).to_numpy()
        return self

    def transform(self, X: pd.DataFrame) -> Floats:
        numbers = X.select_dtypes("number").to_numpy(np.float64)
        if self.standardise:
            numbers = np.nan_to_num((numbers - self.mean_) / self.scale_, copy=False)
        categories = X.select_dtypes("category")
        indicators = [
            pd.get_dummies(column, dtype=bool).to_numpy() for _, column in categories.items()
        ]
        return np.ascontiguousarray(np.hstack([numbers, *indicators]))


def check_one_hot(X: pd.DataFrame, n_rows: int) -> None:
    """Refuse a table whose 0/1 columns would be senseless, or too large."""
    sizes = {name: len(each.cat.categories) for name, each in X.select_dtypes("category").items()}
    for name, size in sizes.items():
        if size > _MAX_CATEGORIES:
            raise ValueError(
                f"Column {name!r} has {size:,} different texts, and at most {_MAX_CATEGORIES:,} are "
                f"encoded. If it is an identifier, add --drop {shlex.quote(name)}. Otherwise, "
                "--model c45 and naive-bayes take any number."
            )
    width = X.shape[1] - len(sizes) + sum(sizes.values())
    require_memory(8 * n_rows * width, f"The encoded table of {n_rows:,} × {width:,}")

"""Give each learner the table in the form that it needs."""

import shlex

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fastlearn._parallel.memory import require_memory

_MAX_CATEGORIES = 1000


def table_encoder(X: pd.DataFrame, encoding: str) -> ColumnTransformer:
    """Return what makes a matrix of such a frame: its numbers, and a 0/1 column for each category.

    The categories are those of the columns' dtypes, and a gap is in none of them. The "standardised"
    encoding gives the numbers mean 0 and deviation 1, and puts their gaps at 0.
    """
    is_text = [dtype == "category" for dtype in X.dtypes]
    categories = [list(dtype.categories) for dtype in X.dtypes[is_text]]
    filling = SimpleImputer(strategy="constant", fill_value=0.0, keep_empty_features=True)
    numbers = (
        make_pipeline(StandardScaler(), filling) if encoding == "standardised" else "passthrough"
    )
    indicators = OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer(
        [("numbers", numbers, [not each for each in is_text]), ("categories", indicators, is_text)]
    )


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

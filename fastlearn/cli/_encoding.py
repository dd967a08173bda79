"""Give each learner the table in the form that it needs."""

import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fastlearn._parallel.memory import require_memory

_MAX_CATEGORIES = 1000


def table_encoder(X: pd.DataFrame, encoding: str) -> ColumnTransformer:
    """Return what makes a matrix of such a frame: its numbers, and a 0/1 column for each category.

    The categories are those of the columns' dtypes, and a gap is in none of them. Beyond 1,000
    categories, the rarest share one column. The "standardised" encoding gives the numbers mean 0
    and deviation 1, and puts their gaps at 0.
    """
    is_text = [dtype == "category" for dtype in X.dtypes]
    categories = [list(dtype.categories) for dtype in X.dtypes[is_text]]
    filling = SimpleImputer(strategy="constant", fill_value=0.0, keep_empty_features=True)
    numbers = (
        make_pipeline(StandardScaler(), filling) if encoding == "standardised" else "passthrough"
    )
    indicators = OneHotEncoder(categories=categories, handle_unknown="ignore", sparse_output=False)
    if any(len(each) > _MAX_CATEGORIES for each in categories):
        indicators.set_params(max_categories=_MAX_CATEGORIES + 1)
    return ColumnTransformer(
        [("numbers", numbers, [not each for each in is_text]), ("categories", indicators, is_text)]
    )


def belongs_in_replicates(encoder: ColumnTransformer) -> bool:
    """Say whether each replicate should fit the encoder on its own rows, as a step of a Pipeline.

    Without a scaler it learns nothing from the rows. Where rare categories share a column, the pool
    must choose which, or a column would not mean the same in every replicate.
    """
    (_, numbers, _), (_, indicators, _) = encoder.transformers
    return numbers != "passthrough" and indicators.max_categories is None


def check_one_hot(X: pd.DataFrame, n_rows: int) -> None:
    """Refuse a table whose 0/1 columns would not fit in memory."""
    sizes = [len(dtype.categories) if dtype == "category" else 1 for dtype in X.dtypes]
    width = sum(min(size, _MAX_CATEGORIES + 1) for size in sizes)
    require_memory(8 * n_rows * width, f"The encoded table of {n_rows:,} × {width:,}")

"""Tables that hold what a Pipeline's fast path could get wrong."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

N_ROWS = 240
_rng = np.random.default_rng(0)

# Columns of very different units, one of them constant and one constant in most replicates.
NUMBERS = _rng.normal(size=(N_ROWS, 4)) * [1, 1000, 0.01, 5] + [0, 50_000, 0, -3]
CONSTANTS = np.column_stack([NUMBERS, np.full(N_ROWS, 0.1), np.arange(N_ROWS) == 5])
# Many test rows lie midway between two training values, or equally far from two training rows.
GRID = _rng.integers(0, 30, (N_ROWS, 3)) * [1.0, 1.0, 7.0]
Y_REAL = NUMBERS[:, 0] + NUMBERS[:, 3] / 5 + GRID[:, 0] / 10 + _rng.normal(size=N_ROWS)
Y = np.array(["b", "c", "a"])[np.digitize(Y_REAL, [0, 1.6])]
GAPS = np.where(_rng.random(NUMBERS.shape) < [0.1, 0, 0.3, 0], np.nan, NUMBERS)


def _frame():
    # `check_learner` tests every fourth row. The rare towns are in the pool, the test rows, or both.
    # Either of two towns may be a replicate's commonest.
    town = _rng.choice(["Lyon", "Oslo", "Bern"], N_ROWS, p=[0.45, 0.45, 0.1]).astype(object)
    town[[1, 4]], town[[2, 201, 8]], town[12], town[230] = "Aden", "Riga", "Suva", "Zug"
    town[20:34] = np.nan
    return pd.DataFrame(
        {
            "town": pd.array(town, "str"),
            "age": GRID[:, 0].astype(int),
            "pay": np.where(np.arange(N_ROWS) % 9, GRID[:, 1] // 10, np.nan),
            "sex": pd.Categorical(np.where(Y_REAL + _rng.normal(size=N_ROWS) > 1, "f", "m")),
            "height": NUMBERS[:, 0],
        }
    )


FRAME = _frame()
TEXT = ["town", "sex"]


def encoding(strategy="median", **options):
    """Return the usual preparation of a frame: imputers, a scaler and an encoder."""
    numbers = make_pipeline(SimpleImputer(strategy=strategy), StandardScaler())
    filling = SimpleImputer(strategy="constant" if strategy == "constant" else "most_frequent")
    text = make_pipeline(filling, OneHotEncoder(handle_unknown="ignore"))
    return make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")), (text, TEXT), **options
    )

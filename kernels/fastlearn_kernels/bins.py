"""Replace numbers by the intervals in which they lie."""

import numpy as np

from fastlearn_kernels.arrays import Floats, Indices, Ints
from fastlearn_kernels.compiler import kernel


@kernel
def assign_bins(X: Floats, columns: Indices, cuts: Floats, starts: Ints) -> None:
    """Overwrite each listed column by the number of its cuts that lie below the value. NaN stays.

    The cuts of `columns[i]` ascend from `starts[i]` to `starts[i + 1]`, and end with infinity.
    """
    for i in range(len(columns)):
        column, own = columns[i], cuts[starts[i] : starts[i + 1]]
        for row in range(len(X)):
            x, low, size = X[row, column], 0, len(own)
            while size > 1:
                half = size >> 1
                low += half * (own[low + half - 1] < x)
                size -= half
            X[row, column] = x if np.isnan(x) else low

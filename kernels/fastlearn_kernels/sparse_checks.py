"""Check a sparse matrix in one pass."""

import math

from fastlearn_kernels.arrays import SparseRows
from fastlearn_kernels.compiler import kernel


@kernel
def is_tidy(rows: SparseRows, n_features: int) -> bool:
    """Say whether the rows tile the entries, with finite values and ascending features in range."""
    starts, features, values = rows.row_starts, rows.features, rows.values
    if starts[0] != 0 or not starts[len(starts) - 1] == len(features) == len(values):
        return False
    # Features may fail to rise only where a row starts. Counting both lets the long loops use vectors.
    n_falls, is_sound = 0, True
    for row in range(len(starts) - 1):
        start, stop = starts[row], starts[row + 1]
        if not start <= stop <= len(features):
            return False
        if 0 < start < stop:
            n_falls -= features[start] <= features[start - 1]
    later = features[1:]
    for at in range(len(later)):
        n_falls += later[at] <= features[at]
    for at in range(len(features)):
        is_sound &= (features[at] >= 0) & (features[at] < n_features) & (abs(values[at]) < math.inf)
    return is_sound and n_falls == 0

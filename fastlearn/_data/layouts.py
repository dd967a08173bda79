"""Hand SciPy's sparse matrices to kernels."""

from typing import Any

import numpy as np

from fastlearn_kernels.arrays import SparseRows, readonly


def as_sparse_rows(X: Any) -> SparseRows:
    """Return a CSR matrix that has sorted indices and no duplicates in the kernels' form."""
    return SparseRows(
        readonly(X.indptr, np.int64), readonly(X.indices, np.int64), readonly(X.data, np.float64)
    )

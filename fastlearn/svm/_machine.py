"""A solved SVM as plain arrays."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from fastlearn.svm._batches import position_of
from fastlearn_kernels.arrays import Array, Floats


class Machine(NamedTuple):
    """libsvm's layout. Support vectors are grouped by class, and a regressor has one group.

    The machine for classes i < j is positive for i. Its coefficients are in row j − 1 for the vectors
    of class i, and in row i for those of class j.
    """

    support: Array
    group_sizes: Array
    coefficients: Floats
    intercepts: Floats

    def is_consistent(self) -> bool:
        """Say whether the sizes agree, which the kernels rely on to stay in bounds."""
        n_vectors, sizes = len(self.support), self.group_sizes.tolist()
        return bool(
            self.coefficients.shape == (max(len(sizes) - 1, 1), n_vectors)
            and sum(sizes) == n_vectors
            and min(sizes) >= 0
            and len(self.intercepts) == max(math.comb(len(sizes), 2), 1)
        )

    def weights(self, vectors: Any) -> Any:
        """Return each machine's weighted sum of the vectors, which is sparse if they are."""
        n_groups, n_rows = len(self.group_sizes), len(self.coefficients)
        if n_groups <= 2:
            machines = np.zeros(len(self.support), np.int64)
        else:
            own, row = np.arange(n_groups)[:, None], np.arange(n_rows)
            by_group = position_of(np.minimum(own, row), np.maximum(own, row + 1), n_groups)
            machines = by_group.repeat(self.group_sizes, axis=0).ravel()
        entries = self.coefficients.T.ravel(), machines, np.arange(0, len(machines) + 1, n_rows)
        by_vector = sparse.csc_array(entries, shape=(len(self.intercepts), len(self.support)))
        if sparse.issparse(vectors):
            return (by_vector.tocsr() @ vectors).sorted_indices()
        return by_vector @ vectors

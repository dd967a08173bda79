import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from fastlearn._data.validation import is_clean_csr


@given(st.integers(0, 2**32), st.sampled_from(["indptr", "indices", "data"]))
def test_a_damaged_matrix_is_not_clean(seed, name):
    rng = np.random.default_rng(seed)
    X = sparse.csr_array(np.eye(5, 7, 3) + (rng.random((5, 7)) < rng.choice([0, 0.5])))
    assert is_clean_csr(X)
    part = getattr(X, name)
    part[rng.integers(len(part))] += rng.choice(
        [1, np.inf, np.nan] if name == "data" else [-9, -1, 1, 99]
    )
    starts, features = X.indptr.tolist(), X.indices.tolist()
    rows = [features[start:stop] for start, stop in itertools.pairwise(starts)]
    assert is_clean_csr(X) == (
        starts == sorted(starts)
        and (starts[0], starts[-1]) == (0, len(features))
        and all(row == sorted(set(row) & set(range(7))) for row in rows)
        and np.isfinite(X.data).all()
    )

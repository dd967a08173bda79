import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastlearn_kernels.arrays import readonly
from fastlearn_kernels.tallies import tally_offsets


@given(st.integers(0, 2**32), st.integers(1, 40))
def test_offsets_are_summed_from_each_cases_first_value(seed, n_cases):
    rng = np.random.default_rng(seed)
    origins, sums = np.full(n_cases, np.nan), np.zeros((3, n_cases))
    firsts, expected = origins.copy(), sums.copy()
    for _ in range(4):
        listed = np.flatnonzero(rng.random(n_cases) < rng.choice([0, 0.5]))
        cases = listed if len(listed) else np.arange(n_cases)
        values = rng.normal(1e6, size=len(cases))
        tally_offsets(readonly(values), readonly(listed), origins, sums)
        firsts[cases] = np.where(np.isnan(firsts[cases]), values, firsts[cases])
        offsets = values - firsts[cases]
        expected[:, cases] += [np.ones(len(cases)), offsets, offsets * offsets]
    np.testing.assert_array_equal(origins, firsts)
    np.testing.assert_array_equal(sums, expected)

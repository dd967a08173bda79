import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from fastlearn_kernels.arrays import readonly
from fastlearn_kernels.tallies import find_slots, tally_offsets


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


@given(st.integers(0, 2**32), st.integers(1, 20), st.integers(1, 5))
def test_slots_go_to_classes_in_the_order_of_their_first_votes(seed, n_cases, n_slots):
    rng = np.random.default_rng(seed)
    labels, seen = np.full((n_slots, n_cases), -1, np.int32), [[] for _ in range(n_cases)]
    for _ in range(6):
        listed = np.flatnonzero(rng.random(n_cases) < rng.choice([0, 0.5]))
        cases = listed if len(listed) else np.arange(n_cases)
        codes, slots = rng.integers(4, size=len(cases)), np.empty(len(cases), np.int64)
        expected = []
        for case, code in zip(cases, codes, strict=True):
            seen[case] += [code] * (code not in seen[case])
            expected.append(seen[case].index(code))
        has_room = find_slots(readonly(codes), readonly(listed), labels, slots)
        assert has_room == (max(expected) < n_slots)
        if not has_room:
            return
        assert slots.tolist() == expected
        assert labels.T.tolist() == [each + [-1] * (n_slots - len(each)) for each in seen]

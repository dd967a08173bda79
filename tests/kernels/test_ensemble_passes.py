"""Weighted draws and the weights of boosting, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from fastlearn._data.seeds import numbers_of, stream_key
from fastlearn.ensemble._bags import IndexSampler, Repeats
from fastlearn_kernels.ensemble.bags import select_rows
from fastlearn_kernels.ensemble.boosting import LIGHTEST, reweigh, weigh_errors
from fastlearn_kernels.ensemble.logistic import LANES, exponentiate, logistic, softplus


@st.composite
def weight_vectors(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    size = rng.choice([1, 7, 300])
    weights = 10 ** rng.uniform(-rng.choice([1, 20]), 0, size) * (rng.random(size) < 0.7)
    weights[rng.integers(size)] = 1
    return weights, rng


@given(weight_vectors())
def test_weighted_draws_invert_the_running_sum(drawn):
    weights, _ = drawn
    shares = (numbers_of(stream_key(5, "rows"), 500) >> 11) / 2**53
    rows = np.searchsorted(weights.cumsum(), shares * weights.cumsum()[-1], side="right")
    counts = IndexSampler(len(weights), 500, weights).draw(5)
    np.testing.assert_array_equal(counts, np.bincount(rows, minlength=len(weights)))


def test_draws_without_replacement_follow_the_weights():
    urn = IndexSampler(4, 1, np.array([0, 1, 3, 6.0]), replace=False)
    shares = np.mean([urn.draw(seed) for seed in range(3000)], axis=0)
    np.testing.assert_allclose(shares, [0, 0.1, 0.3, 0.6], atol=0.025)


@given(weight_vectors())
def test_boosting_weights(drawn):
    weights, rng = drawn
    wrong = rng.integers(2, size=len(weights), dtype=np.int8)
    assert weigh_errors(weights, wrong) == pytest.approx(np.bincount(wrong, weights, 2), rel=1e-12)
    expected = np.maximum(weights * np.where(wrong, 3, 1e-9), LIGHTEST) * (weights > 0)
    reweigh(weights, wrong, 1e-9, 3.0)
    np.testing.assert_array_equal(weights, expected)


@given(st.lists(st.integers(0, 3), min_size=1, max_size=30))
def test_draws_fold_onto_rows(counts):
    rows = np.repeat(np.arange(len(counts)), counts)
    draws = np.random.default_rng(0).integers(3, size=len(rows), dtype=np.uint32)
    bag = Repeats(np.array(counts, np.uint32)).fold(draws)
    np.testing.assert_array_equal(
        bag, [np.bincount(rows, each, len(counts)) for each in (draws, draws > 0)]
    )


@given(st.integers(0, 2**32), st.integers(0, 20), st.integers(0, 20))
def test_a_row_is_selected_by_the_share_of_the_rest_that_is_still_wanted(seed, n_chosen, n_others):
    size = n_chosen + n_others
    uniforms, chosen = np.random.default_rng(seed).random(size), np.empty(size, np.uint32)
    select_rows(uniforms, n_chosen, chosen)
    still_wanted = n_chosen - (chosen.cumsum() - chosen)
    np.testing.assert_array_equal(chosen, uniforms < still_wanted / np.arange(size, 0, -1))
    assert chosen.sum() == n_chosen


@pytest.mark.parametrize(
    ("function", "twin"),
    [(exponentiate, np.exp), (logistic, expit), (softplus, lambda x: np.logaddexp(0, x))],
)
@given(st.lists(st.floats(-40, 40) | st.floats(allow_nan=False), min_size=LANES, max_size=LANES))
def test_functions_of_logits(function, twin, values):
    values = -np.abs(values) if function is exponentiate else np.array(values)
    expected = twin(values)
    function(values)
    np.testing.assert_allclose(values, expected, rtol=2e-15, atol=1e-307)

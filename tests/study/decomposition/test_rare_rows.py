"""Intervals of a term that comes from a few test rows."""

import numpy as np
import pytest
from scipy import stats

from fastlearn import decompose


def bias_interval(n_biased, n_rows):
    predictions = np.tile(np.arange(n_rows) < n_biased, (8, 1))
    return decompose(predictions, np.zeros(n_rows, bool), loss="zero_one").interval("bias")


def test_no_biased_row_does_not_prove_no_bias():
    assert bias_interval(0, 100) == pytest.approx((0, 3 / 100), abs=0.002)
    assert bias_interval(100, 100) == pytest.approx((1 - 3 / 100, 1), abs=0.002)


def test_exact_coverage_of_a_rare_bias():
    n_rows, counts = 400, np.arange(60)
    lows, highs = np.transpose([bias_interval(count, n_rows) for count in counts])
    rates = np.linspace(0.0005, 0.06, 200)[:, None]
    is_covered = (lows <= rates) & (rates <= highs)
    coverage = (stats.binom.pmf(counts, n_rows, rates) * is_covered).sum(axis=1)
    assert coverage.min() > 0.92
    assert 0.945 < coverage.mean() < 0.965

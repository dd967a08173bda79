"""Entropy and information gain."""

import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import mutual_info_score

from fastlearn.tree import entropy, information_gain
from tests.tree.tables import play_tennis


def test_the_textbook_figures():
    X, y = play_tennis()
    assert entropy(y) == pytest.approx(0.940, abs=5e-4)
    gains = [information_gain(X[name], y) for name in X]
    assert gains == pytest.approx([0.247, 0.029, 0.152, 0.048], abs=5e-4)


def test_the_gain_is_mutual_information_and_weights_are_repeats():
    attribute, labels, weights = np.random.default_rng(0).integers(5, size=(3, 200))
    expected = mutual_info_score(attribute.repeat(weights), labels.repeat(weights)) / math.log(2)
    assert information_gain(attribute, labels, sample_weight=weights) == pytest.approx(expected)
    assert entropy(labels, sample_weight=weights) == pytest.approx(entropy(labels.repeat(weights)))


@pytest.mark.parametrize("kind", [list, tuple, pd.Series, pd.Categorical, pl.Series, pd.DataFrame])
def test_missing_values_discount_the_gain(kind):
    attribute, labels = ["a", "a", "b", "b", None], ["x", "x", "y", "y", "x"]
    assert information_gain(kind(attribute), kind(labels)) == pytest.approx(0.8)


def test_edges():
    assert str(entropy(["a", "a"])) == "0.0"
    assert entropy([1, "1"]) == 1
    assert information_gain([np.nan, None], [0, 1]) == 0
    assert information_gain([7] * 3, [0, 1, 2]) == 0
    assert information_gain(np.arange(2**17), np.arange(2**17)) == pytest.approx(17)


@pytest.mark.parametrize(
    ("attribute", "labels", "weights", "message"),
    [
        ([], [], None, "some rows"),
        ("ab", [0, 1], None, "attribute must be one column"),
        ([0, 1], np.eye(2), None, "labels must be one column"),
        ([0, 1], [0, 1, 1], None, "attribute has 2 rows"),
        ([0, 1], ["a", np.nan], None, "missing value, at position 1"),
        ([0, 1], [0, 1], [0, 0], "non-zero"),
        ([0, 1], [0, 1], [1, -1], "Negative"),
    ],
)
def test_bad_input(attribute, labels, weights, message):
    with pytest.raises(ValueError, match=message):
        information_gain(attribute, labels, sample_weight=weights)

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastlearn import decompose

seeds, sizes = st.integers(0, 2**32), st.integers(1, 9)


def domingos(votes, truth):
    """One example's terms, straight from the definitions."""
    shares = {label: count / len(votes) for label, count in Counter(votes).items()}
    main = max(sorted(shares), key=shares.get)
    variance, right = 1 - shares[main], shares.get(truth, 0)
    k = 1 if main == truth else -right / variance if variance else 0
    return {
        "loss": 1 - right,
        "bias": float(main != truth),
        "variance": variance,
        "net_variance": k * variance,
        "unbiased_variance": variance * (main == truth),
        "biased_variance": right * (main != truth),
    }


@given(seeds, sizes, sizes)
def test_zero_one(seed, n_replicates, n_rows):
    rng = np.random.default_rng(seed)
    predictions = rng.choice(list("abcd"), (n_replicates, n_rows))
    y = rng.choice(list("abce"), n_rows)
    result = decompose(predictions, y, loss="zero_one")
    expected = [domingos(votes, truth) for votes, truth in zip(predictions.T, y, strict=True)]
    examples, classes = result.per_example(), result.per_class()
    for term in expected[0]:
        by_row = np.array([each[term] for each in expected])
        np.testing.assert_allclose(examples[term], by_row, atol=1e-15)
        assert getattr(result, term) == pytest.approx(by_row.mean())
        by_class = [by_row[y == label].mean() for label in classes.index]
        np.testing.assert_allclose(classes[term], by_class, atol=1e-15)
    for frame in (examples, classes):
        np.testing.assert_allclose(frame.loss, frame.bias + frame.net_variance, atol=1e-15)
    assert classes.share @ classes.loss == pytest.approx(result.loss)
    assert result.noise is result.bayes_error is None


@given(seeds, sizes, sizes, st.sampled_from([(), (3,)]), st.sampled_from([0, 2.0**30]))
def test_squared_error(seed, n_replicates, n_rows, outputs, offset):
    rng = np.random.default_rng(seed)
    predictions = rng.integers(-999, 999, (n_replicates, n_rows, *outputs)) / 1024
    y = rng.integers(-999, 999, (n_rows, *outputs)) / 1024
    result = decompose(predictions + offset, y + offset, loss="squared_error")
    assert result.loss == pytest.approx(np.mean((predictions - y) ** 2), rel=1e-12)
    assert result.bias == pytest.approx(np.mean((predictions.mean(axis=0) - y) ** 2), rel=1e-12)
    assert result.variance == result.net_variance == pytest.approx(predictions.var(axis=0).mean())
    assert result.unbiased_variance is result.biased_variance is None
    assert result.per_example().loss.mean() == pytest.approx(result.loss)


def test_probabilities_vote_for_their_likeliest_class():
    probabilities = [[[0.9, 0.1], [0.5, 0.5]], [[0.6, 0.4], [0.2, 0.8]]]
    result = decompose(probabilities, ["z", "z"], loss="zero_one", classes=["z", "a"])
    assert result.predictions.tolist() == [["z", "a"], ["z", "a"]]
    assert (result.loss, result.variance) == (0.5, 0)


def test_several_label_outputs_are_averaged():
    rng = np.random.default_rng(0)
    predictions, y = rng.integers(3, size=(7, 20, 2)), rng.integers(3, size=(20, 2))
    alone = [decompose(predictions[..., k], y[:, k], loss="zero_one").bias for k in range(2)]
    assert decompose(predictions, y, loss="zero_one").bias == pytest.approx(np.mean(alone))


@pytest.mark.parametrize(
    ("predictions", "y", "options", "message"),
    [
        ([0, 1], [0, 1], {}, "a row per model"),
        ([[0, 1, 1]], [0, 1], {}, "y_true has shape"),
        ([[0, np.nan]], [0, 1], {}, "predictions contains NaN"),
        ([["a", np.nan]], ["a", "b"], {}, "predictions contains missing"),
        (np.ma.masked_equal([[9, 9]], 9), [0, 1], {}, "masked"),
        ([[0, 1]], [0, None], {}, "y_true contains missing"),
        ([["0", "1"]], [0, 1], {}, "all text or all numbers"),
        ([[0.2, 0.7]], [0, 1], {}, "continuous"),
        ([[[0.2, 0.3, 0.5]] * 2], [0, 1], {}, "3 columns of probabilities"),
        ([[0, 2]], [0, 1], {"classes": [0, 1]}, "not among the given classes"),
        ([["a"]], ["a"], {"loss": "squared_error"}, "needs numbers"),
        ([[0]], [0], {"loss": "hinge"}, "loss must be"),
    ],
)
def test_bad_input(predictions, y, options, message):
    with pytest.raises(ValueError, match=message):
        decompose(predictions, y, **{"loss": "zero_one"} | options)


def test_what_does_not_apply_says_so():
    result = decompose([[1.5]], [1], loss="squared_error")
    with pytest.raises(ValueError, match="classification loss"):
        result.per_class()
    with pytest.raises(ValueError, match="no replicates"):
        result.train_indices(0)

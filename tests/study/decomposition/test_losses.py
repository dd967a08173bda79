import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.metrics import brier_score_loss, log_loss

from fastlearn import bias_variance, decompose
from fastlearn.naive_bayes import GaussianNB
from fastlearn.study import KohaviWolpert, LogLoss
from fastlearn.study._decompose import decompose_encoded
from fastlearn.study.decomposition._losses import LOSSES
from fastlearn.study.decomposition._tally import N_GROUPS, LossSums
from fastlearn.study.design._truth import Truth
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier
from tests.reference import losses as twin

X, y = load_wine(return_X_y=True)


@given(st.integers(0, 2**32), st.sampled_from(list(LOSSES)[:4]), st.booleans(), st.booleans())
def test_each_row_follows_the_definition(seed, name, is_known, is_partial):
    rng = np.random.default_rng(seed)
    n_replicates, n_rows, n_classes = rng.choice([1, 3, 20]), 6, rng.choice([2, 4])
    shares = rng.dirichlet(np.ones(n_classes), (n_replicates, n_rows))
    predictions = shares if name in ("brier", "log_loss") else shares.argmax(axis=2)
    observed = rng.integers(n_classes, size=n_rows)
    q = rng.dirichlet(np.ones(n_classes), n_rows) if is_known else np.eye(n_classes)[observed]
    is_tested = rng.random((n_replicates, n_rows)) < (0.6 if is_partial else 1)
    is_tested[0, 0] = True
    truth = Truth(observed, np.arange(n_classes), probabilities=q if is_known else None)
    result = decompose_encoded(
        predictions, truth, LOSSES[name](), is_tested if is_partial else None
    )
    table = result.per_example()
    assert (result.noise is None, len(table) + result.n_untested) == (not is_known, n_rows)
    for row, found in table.iterrows():
        expected = getattr(twin, name)(predictions[is_tested[:, row], row], q[row])
        terms = [*found[["loss", "bias", "variance", "net_variance"]], found.get("noise", 0)]
        np.testing.assert_allclose(terms, expected, atol=1e-12)
        assert terms[0] == pytest.approx(terms[1] + terms[3] + terms[4])


def test_the_correction_moves_the_excess_of_few_replicates_into_the_variance():
    votes = np.random.default_rng(0).random((4, 20_000)) < 0.3
    plain, corrected = (
        decompose(votes, np.zeros(20_000, bool), loss=KohaviWolpert(each)) for each in (False, True)
    )
    assert plain.loss == pytest.approx(corrected.bias + corrected.variance)
    assert plain.bias > 0.13
    assert (corrected.bias, corrected.variance) == pytest.approx((0.09, 0.21), abs=0.004)


@pytest.mark.parametrize(("name", "metric"), [("brier", brier_score_loss), ("log_loss", log_loss)])
def test_losses_of_probabilities_are_scikit_learns(name, metric):
    options = {
        "sampler": "bootstrap",
        "n_replicates": 5,
        "keep_predictions": True,
        "random_state": 0,
    }
    result = bias_variance(GaussianNB(var_smoothing=1e-3), X, y, loss=name, **options)
    truth = y[result.test_indices]
    assert result.loss == pytest.approx(
        np.mean([metric(truth, each) for each in result.predictions])
    )
    shuffled = decompose(result.predictions[..., [2, 0, 1]], truth, loss=name, classes=[2, 0, 1])
    assert (shuffled.bias, shuffled.variance) == (result.bias, result.variance)


def test_a_clip_that_matters_is_named():
    options = {"sampler": "bootstrap", "n_replicates": 5, "random_state": 0}
    with pytest.warns(UserWarning, match="clip=1e-15"):
        fine = bias_variance(DecisionTreeClassifier(), X, y, loss="log_loss", **options)
    with pytest.warns(UserWarning, match="clip=0.001"):
        coarse = bias_variance(DecisionTreeClassifier(), X, y, loss=LogLoss(1e-3), **options)
    assert fine.loss > 4 * coarse.loss


def test_votes_do_not_overflow():
    collector = LossSums(LOSSES["zero_one"](), Truth(np.zeros(1, int), np.arange(2)))
    sums, n_replicates = collector.start(), N_GROUPS * (2**16 - 1)
    sums["sums"][:, 0] = 2**16 - 1
    collector.merge(sums, n_replicates, (None, np.zeros(1, int)))
    assert sums["sums"].sum() == n_replicates + 1


def test_refusals():
    with pytest.raises(ValueError, match="needs predict_proba"):
        bias_variance(SVC(), X, y, loss="brier")
    with pytest.raises(ValueError, match="needs probabilities"):
        decompose([[0, 1]], [0, 1], loss="brier")
    with pytest.raises(ValueError, match="sum to 1"):
        decompose([[[0.2, 0.2], [0.5, 0.5]]], [0, 1], loss="log_loss")
    with pytest.raises(ValueError, match="clip"):
        LogLoss(0)

"""Several losses from the same fits."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

from fastlearn import bias_variance, run_study
from fastlearn.study import LogLoss
from fastlearn.tree import DecisionTreeClassifier

pytestmark = pytest.mark.filterwarnings("ignore:.*log loss")
X, y = load_wine(return_X_y=True)
LOSSES = ["zero_one", "brier", LogLoss(1e-3), "kohavi_wolpert"]
OPTIONS = {
    "n_replicates": 40,
    "keep_predictions": True,
    "return_train_loss": True,
    "random_state": 0,
}


class Counted(GaussianNB):
    n_fits = 0

    def fit(self, X, y):
        Counted.n_fits += 1
        return super().fit(X, y)


LEARNERS = {"tree": DecisionTreeClassifier(max_depth=2), "bayes": Counted()}


@pytest.fixture(scope="module")
def study():
    Counted.n_fits = 0
    study = run_study(LEARNERS, X, y, loss=LOSSES, n_jobs=1, **OPTIONS)
    assert Counted.n_fits == study[0].n_replicates
    return study


def test_each_result_is_that_of_its_loss_alone(study):
    assert len(study) == 8
    for loss, (name, part) in zip(LOSSES, study.by_loss().items(), strict=True):
        alone = run_study(LEARNERS, X, y, loss=loss, **OPTIONS)
        times = ["fit_time", "predict_time"]
        pd.testing.assert_frame_equal(
            *(each.to_frame(0.9).drop(columns=times) for each in (part, alone))
        )
        for result in (study[f"tree: {name}"], pickle.loads(pickle.dumps(study[f"tree: {name}"]))):
            assert (result.name, result.loss_name) == (f"tree: {name}", name)
            assert (result.bias, result.train_loss) == (alone[0].bias, alone[0].train_loss)
            np.testing.assert_array_equal(result.predictions, alone[0].predictions)


def test_the_frame_the_picture_and_the_page(study, tmp_path):
    frame = study.to_frame(0.9)
    assert frame["loss_name"].tolist() == [each.loss_name for each in study]
    assert frame["biased_variance_low"].notna().tolist() == [True, False, False, False] * 2
    assert "0/1" in study.plot().get_xlabel()
    study.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.count("<h2>Bias and variance: ") == study._repr_html_().count("<table>") == 4


def test_refusals(study):
    with pytest.raises(ValueError, match="different losses"):
        study.compare(0, 1)
    for losses, message in [
        ([], "one or more"),
        (["brier"] * 2, "each once"),
        (["brier", "squared_error"], "all for"),
    ]:
        with pytest.raises(ValueError, match=message):
            run_study(LEARNERS, X, y, loss=losses)
    with pytest.raises(TypeError, match="run_study takes several"):
        bias_variance(GaussianNB(), X, y, loss=LOSSES)

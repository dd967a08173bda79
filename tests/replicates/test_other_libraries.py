"""Studies of LightGBM, XGBoost and scikit-learn's binned boosting, with the real libraries."""

import numpy as np
import pytest
import threadpoolctl
from lightgbm import LGBMClassifier
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

from fastlearn import bias_variance

X, y = make_classification(300, 6, n_informative=4, n_classes=3, random_state=0)
X_test, y_test, X, y = X[200:], y[200:], X[:200], y[:200]


def study(estimator, labels=y, test_labels=y_test, **options):
    options = {"sampler": "bootstrap", "n_replicates": 4, "n_jobs": 1, **options}
    test_set = {"X_test": X_test, "y_test": test_labels}
    return bias_variance(
        estimator, X, labels, **test_set, keep_predictions=True, random_state=0, **options
    )


@pytest.mark.parametrize(
    "estimator",
    [
        LGBMClassifier(n_estimators=5, colsample_bytree=0.5, verbose=-1),
        XGBClassifier(n_estimators=5, subsample=0.5),
        HistGradientBoostingClassifier(max_iter=5, max_features=0.5),
    ],
    ids=lambda each: type(each).__name__,
)
def test_a_replicate_is_a_plain_fit_also_in_processes(estimator):
    result = study(estimator, n_jobs=2)
    assert result.path == "refit"
    for number, predictions in enumerate(result.predictions):
        rows = result.train_indices(number)
        plain = result.replicate_estimator(number).fit(X[rows], y[rows])
        np.testing.assert_array_equal(predictions, plain.predict(X_test))


@pytest.mark.parametrize(
    ("kind", "params"),
    [(LGBMClassifier, {"n_estimators": 2, "verbose": -1}), (XGBClassifier, {"n_estimators": 2})],
)
def test_each_fit_asks_for_one_thread(kind, params, monkeypatch):
    counts, fit = set(), kind.fit
    monkeypatch.setattr(
        kind, "fit", lambda self, *data: counts.add(self.n_jobs) or fit(self, *data)
    )
    study(kind(**params))
    assert counts == {1}


def test_openmp_has_one_thread(monkeypatch):
    counts, fit = set(), HistGradientBoostingClassifier.fit

    def watched(self, *data):
        counts.update(each["num_threads"] for each in threadpoolctl.threadpool_info())
        return fit(self, *data)

    monkeypatch.setattr(HistGradientBoostingClassifier, "fit", watched)
    study(HistGradientBoostingClassifier(max_iter=2))
    assert counts == {1}


@pytest.mark.parametrize("loss", ["zero_one", "brier"])
@pytest.mark.parametrize(
    "wrap", [lambda each: each, lambda each: make_pipeline(StandardScaler(), each)]
)
def test_xgboost_takes_any_labels(loss, wrap):
    names, model = np.array(["ash", "elm", "oak"]), wrap(XGBClassifier(n_estimators=3))
    named = study(model, names[y], names[y_test], loss=loss)
    assert named.loss == study(model, loss=loss).loss


@pytest.mark.parametrize("objective", [None, "multi:softprob", "multi:softmax"])
def test_xgboost_takes_a_replicate_that_lacks_a_class(objective):
    params = {"objective": objective, "num_class": 3} if objective else {}
    model = XGBClassifier(n_estimators=3, **params)
    labels = np.where(y == 1, 2, y)
    labels[0] = 1
    assert 0 < study(model, labels, n_replicates=8, loss="brier").loss < 2
    result = study(model, labels, n_replicates=8)
    lacking = [each for each in range(8) if 0 not in result.train_indices(each)]
    assert set(result.predictions[lacking].flat) == {0, 2}

import numpy as np
import pytest
import sklearn.ensemble
import sklearn.naive_bayes
from sklearn.datasets import load_diabetes, load_iris, make_classification
from sklearn.linear_model import LinearRegression

from fastlearn.ensemble import AdaBoostClassifier, AdaBoostRegressor
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.tree import DecisionTreeClassifier


def classification(n_classes, n_rows=600):
    X, y = make_classification(n_rows, 8, n_informative=5, n_classes=n_classes, random_state=0)
    return X.astype(np.float32), np.array(["a", "b", "c", "d"])[y]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("base", [None, sklearn.naive_bayes.GaussianNB()])
def test_samme_is_scikit_learns(n_classes, base):
    X, y = classification(n_classes)
    weights = np.random.default_rng(0).uniform(size=len(y))
    ours, theirs = (
        learner(base, n_estimators=12, learning_rate=0.7).fit(X, y, weights)
        for learner in (AdaBoostClassifier, sklearn.ensemble.AdaBoostClassifier)
    )
    np.testing.assert_allclose(ours.estimator_weights_, theirs.estimator_weights_, rtol=1e-5)
    np.testing.assert_allclose(ours.estimator_errors_, theirs.estimator_errors_, rtol=1e-5)
    for name in ("decision_function", "predict_proba", "predict_log_proba"):
        np.testing.assert_allclose(getattr(ours, name)(X), getattr(theirs, name)(X), atol=1e-5)
    for name in ("staged_decision_function", "staged_predict_proba"):
        stages = [list(getattr(each, name)(X)) for each in (ours, theirs)]
        np.testing.assert_allclose(*stages, atol=1e-5)
    assert list(ours.staged_score(X, y)) == list(theirs.staged_score(X, y))


def test_m1_follows_freund_and_schapire():
    X, y = classification(3)
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=8, algorithm="M1")
    weights, votes = np.full(len(y), 1 / len(y)), 0
    for member, found in zip(model.fit(X, y), model.estimator_weights_, strict=True):
        right = member.predict(X) == y
        beta = weights[~right].sum() / weights[right].sum()
        assert found == pytest.approx(np.log(1 / beta))
        weights[right] *= beta
        votes += found * (member.predict(X)[:, None] == model.classes_)
    np.testing.assert_array_equal(model.predict(X), model.classes_[votes.argmax(axis=1)])
    with pytest.raises(ValueError, match="worse than random"):
        AdaBoostClassifier(algorithm="M1").fit(*classification(4))


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_follows_drucker(loss):
    X, y = load_diabetes(return_X_y=True)
    model = AdaBoostRegressor(n_estimators=8, loss=loss, learning_rate=0.5, random_state=0).fit(
        X, y
    )
    weights = np.full(len(y), 1 / len(y))
    for member, found in zip(model, model.estimator_weights_, strict=True):
        errors = abs(member.predict(X) - y) / abs(member.predict(X) - y).max()
        losses = {"linear": errors, "square": errors**2, "exponential": 1 - np.exp(-errors)}[loss]
        beta = (weights @ losses) / (1 - weights @ losses)
        assert found == pytest.approx(0.5 * np.log(1 / beta))
        weights *= beta ** (0.5 * (1 - losses))
        weights /= weights.sum()
    theirs = sklearn.ensemble.AdaBoostRegressor()
    vars(theirs).update({name: value for name, value in vars(model).items() if name.endswith("_")})
    np.testing.assert_array_equal(list(model.staged_predict(X)), list(theirs.staged_predict(X)))


def test_a_learner_without_weights_gets_rows_drawn_by_them():
    X, y = classification(2)
    model = AdaBoostClassifier(KNeighborsClassifier(15), n_estimators=30, random_state=0).fit(X, y)
    missed = {row.tobytes() for row in X[model[0].predict(X) != y]}
    assert np.mean([row.tobytes() in missed for row in model[1]._fit_X]) == pytest.approx(
        0.5, abs=0.07
    )
    assert model.score(X, y) > model[0].score(X, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("algorithm", ["SAMME", "M1"])
@pytest.mark.parametrize("learning_rate", [1e-9, 1, 25, 1e308])
@pytest.mark.parametrize("depth", [1, 3, None])
def test_boosting_stays_finite(algorithm, learning_rate, depth):
    X, y = load_iris(return_X_y=True)
    weights = 10.0 ** np.random.default_rng(0).uniform(-300, 300, len(y))
    model = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=depth), learning_rate=learning_rate, algorithm=algorithm
    )
    for sample_weight in (None, weights):
        model.fit(X, y, sample_weight)
        assert np.isfinite(model.estimator_weights_).all()
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
        regressor = AdaBoostRegressor(
            LinearRegression(), learning_rate=learning_rate, n_estimators=5
        )
        assert np.isfinite(regressor.fit(X, y, sample_weight).predict(X)).all()


def test_a_perfect_member_of_m1_decides_alone():
    X, y = load_iris(return_X_y=True)
    base = DecisionTreeClassifier(max_depth=4)
    model = AdaBoostClassifier(base, algorithm="M1", random_state=0).fit(X, y)
    assert 1 < len(model) < 50
    np.testing.assert_array_equal(model.predict(X + 0.2), model[-1].predict(X + 0.2))


def test_threads_change_no_bit():
    X, y = classification(2, 40_000)
    one, two = (
        AdaBoostClassifier(n_estimators=5, n_jobs=n, random_state=0).fit(X, y) for n in (1, 2)
    )
    np.testing.assert_array_equal(one.decision_function(X), two.decision_function(X))

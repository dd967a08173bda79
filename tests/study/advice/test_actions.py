"""Each action's gain, against what carrying it out gains."""

import numpy as np
import pytest
from sklearn import tree as sklearn_tree
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import Lasso
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fastlearn import bias_variance, decompose, run_study, sources
from fastlearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    BaggingRegressor,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from fastlearn.linear_model import LinearRegression, LogisticRegression, Ridge
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastlearn.study import LogLoss
from fastlearn.study.advice._gains import Gains
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

pytestmark = pytest.mark.filterwarnings("ignore:.*clip:UserWarning")


def split(source, n_train, n_test=2000):
    X, y = source.sample(n_train + n_test, np.random.default_rng(0))
    return {"X": X[n_test:], "y": y[n_test:], "X_test": X[:n_test], "y_test": y[:n_test]}


NORMALS, FRIEDMAN = split(sources.GaussianMixture(), 600), split(sources.Friedman1(), 400)
QUICK = {"random_state": 0, "n_replicates": 30}


def error_of(model, data):
    predicted = model.fit(data["X"], data["y"]).predict(data["X_test"])
    is_label = data["y"].dtype.kind != "f"
    return np.mean(predicted != data["y_test"] if is_label else (predicted - data["y_test"]) ** 2)


def gains(advice):
    return advice.set_index("action")["gain"]


@pytest.mark.parametrize(
    "data", [NORMALS, {"source": sources.GaussianMixture(), "test_size": 2000}]
)
def test_a_full_tree_on_noisy_classes_needs_to_be_far_shallower(data):
    advice = bias_variance(DecisionTreeClassifier(), **data, random_state=0).advice()
    assert list(advice) == ["action", "gain", "gain_low", "gain_high", "evidence"]
    assert list(advice.action) == ["simplify", "average", "more_data"]
    assert advice.attrs["changes"]["simplify"]["max_depth"] <= 4
    assert ((advice.gain_low <= advice.gain) & (advice.gain <= advice.gain_high)).all()


@pytest.mark.parametrize(
    ("model", "data", "action"),
    [
        (DecisionTreeRegressor(max_depth=1), FRIEDMAN, "enrich"),
        (DecisionTreeRegressor(ccp_alpha=3.0), FRIEDMAN, "enrich"),
        (DecisionTreeRegressor(max_leaf_nodes=2), FRIEDMAN, "enrich"),
        (DecisionTreeRegressor(min_samples_leaf=100), FRIEDMAN, "enrich"),
        (Ridge(1e4), FRIEDMAN, "enrich"),
        (KNeighborsClassifier(1), NORMALS, "simplify"),
        (make_pipeline(StandardScaler(), KNeighborsClassifier(1)), NORMALS, "simplify"),
        (
            make_pipeline(FunctionTransformer(np.arcsinh), make_pipeline(DecisionTreeClassifier())),
            NORMALS,
            "simplify",
        ),
    ],
)
def test_the_advised_setting_gains_what_was_said(model, data, action):
    result = bias_variance(model, **data, random_state=0, n_replicates=30, advice=True)
    advice, own = result.advice(), result.replicate_estimator(0)
    changed = clone(own).set_params(**advice.attrs["changes"][action])
    gained = error_of(own, data) - error_of(changed, data)
    assert advice.action[0] == action
    # The folds may choose a neighbouring value.
    assert advice.gain[0] == pytest.approx(gained, rel=0.15)


@pytest.mark.parametrize(
    ("model", "parameter"),
    [
        (SVC(), "C"),
        (LogisticRegression(C=0.5), "C"),
        (LogisticRegression(alpha=2.0), "alpha"),
        (RandomForestClassifier(3, max_depth=3), "max_depth"),
        (AdaBoostClassifier(n_estimators=4), "n_estimators"),
        (GradientBoostingClassifier(n_estimators=4), "n_estimators"),
        (BaggingClassifier(KNeighborsClassifier(), 2), "estimator__n_neighbors"),
    ],
)
def test_each_learner_is_tried_both_ways_along_its_capacity(model, parameter):
    changes = bias_variance(model, **NORMALS, **QUICK).advice().attrs["changes"]
    own = model.get_params()[parameter]
    assert (changes["simplify"][parameter] - own) * (changes["enrich"][parameter] - own) < 0


@pytest.mark.parametrize("options", [{}, {"sampler": "bootstrap", "n_replicates": 50}])
@pytest.mark.parametrize(
    "model",
    [DecisionTreeRegressor(), KNeighborsRegressor(1), KNeighborsRegressor(), LinearRegression()],
)
def test_average_is_what_bagging_this_pool_gains_and_not_the_variance(model, options):
    result = bias_variance(model, **FRIEDMAN, random_state=0, **options)
    bagging = BaggingRegressor(model, 50, random_state=0)
    gained = error_of(result.replicate_estimator(0), FRIEDMAN) - error_of(bagging, FRIEDMAN)
    assert gains(result.advice())["average"] == pytest.approx(gained, abs=0.04 * result.loss)


def test_bagging_a_smaller_training_set_gains_nothing_from_the_rest_of_the_pool():
    data = split(sources.Friedman1(), 1600)
    result = bias_variance(KNeighborsRegressor(), **data, train_size=100, random_state=0)
    assert abs(gains(result.advice())["average"]) < result.variance / 3


@pytest.mark.parametrize(
    "loss", ["zero_one", "balanced_zero_one", "kohavi_wolpert", "brier", "log_loss", LogLoss(1e-3)]
)
def test_every_loss_of_classes_sees_that_a_full_tree_overfits(loss):
    result = bias_variance(DecisionTreeClassifier(), **NORMALS, loss=loss, random_state=0)
    advice = result.advice()
    assert {"simplify", "average"} <= set(advice.attrs["clear"])
    assert (advice.gain < result.loss).all()


def test_under_the_poisson_loss_bagging_averages_the_rates_and_not_their_logarithms():
    rng = np.random.default_rng(0)
    X = rng.random((1500, 2))
    result = bias_variance(
        DecisionTreeRegressor(), X, rng.poisson(1 + X[:, 0]), loss="poisson", random_state=0
    )
    assert result.loss - gains(result.advice())["average"] < result.bias / 2


def test_more_data_is_the_forecast_and_none_is_advised_where_nothing_is_left_to_gain():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 40))
    y = X.sum(axis=1) + rng.normal(size=4000)
    few = bias_variance(
        LinearRegression(), X[:120], y[:120], X_test=X[120:], y_test=y[120:], random_state=0
    )
    advice = few.advice()
    assert advice.action[0] == "more_data"
    assert advice.gain[0] == pytest.approx(few.loss - few.forecast([240]).loss.iloc[0])
    many = bias_variance(
        LinearRegression(), X[:, :1], X[:, 0] + rng.normal(size=4000), random_state=0
    )
    assert many.advice().iloc[0].tolist()[:4] == ["none", 0, 0, 0]


def test_the_best_of_many_equal_alternatives_gains_nothing():
    rng = np.random.default_rng(0)
    noise = [Gains(rng.normal(size=(1, 30, 40)), np.ones((1, 40))) for _ in range(200)]
    assert np.mean([each.sums.mean(axis=2).max() for each in noise]) > 0.3
    assert abs(np.mean([each.best(0.95)[1].value for each in noise])) < 0.05


def test_switch_names_the_best_other_model_and_a_study_advises_its_best():
    models = {
        "guess": DummyClassifier(),
        "tree": DecisionTreeClassifier(),
        "line": LogisticRegression(),
    }
    study = run_study(models, **NORMALS, **QUICK)
    advice = study["guess"].advice()
    assert (advice.action[0], advice.attrs["changes"]["switch"]) == ("switch", {"name": "line"})
    assert advice.gain[0] == pytest.approx(study["guess"].loss - study["line"].loss)
    assert study.advice().attrs["subject"] == "line"
    assert study.advice().equals(study["line"].advice())
    assert gains(study.advice())["switch"] < 0


def test_other_estimators_use_the_grid_and_say_so_if_there_is_none():
    grid = {"max_depth": [1, 3, None]}
    study = run_study(sklearn_tree.DecisionTreeRegressor(), **FRIEDMAN, param_grid=grid, **QUICK)
    changes = study[1].advice().attrs["changes"]
    assert (changes["simplify"], changes["enrich"]) == ({"max_depth": 1}, {"max_depth": None})

    study = run_study(Lasso(), **FRIEDMAN, param_grid={"alpha": [0.01, 5.0]}, **QUICK)
    advice = study[1].advice()
    assert (advice.action[0], advice.attrs["changes"]["enrich"]) == ("enrich", {"alpha": 0.01})
    assert "the grid has no simpler setting" in advice.evidence.iloc[-1]

    alone = bias_variance(Lasso(), **FRIEDMAN, **QUICK).advice().tail(2)
    assert alone.gain.isna().all()
    assert alone.evidence.str.contains("no grid").all()


def test_given_predictions_can_only_be_averaged():
    rng = np.random.default_rng(0)
    y = rng.normal(size=300)
    result = decompose(y + rng.normal(size=(10, 300)), y, loss="squared_error")
    found = gains(result.advice())
    assert found.dropna().to_dict() == {"average": pytest.approx(result.variance)}
    assert len(found) == 4


def test_a_named_sampler_says_what_it_lacks_unless_the_fits_are_asked_for():
    options = NORMALS | QUICK | {"sampler": "bootstrap"}
    advice = bias_variance(DecisionTreeClassifier(), **options).advice().set_index("action")
    assert "advice=True" in advice.evidence["simplify"]
    assert "default sampler" in advice.evidence["more_data"]
    refitted = bias_variance(sklearn_tree.DecisionTreeClassifier(), **options).advice()
    assert "upper bound" in refitted.evidence[1]
    assert refitted.action[0] == "none"
    for sampler in ("bootstrap", "out_of_bag"):
        data = {"X": NORMALS["X_test"], "y": NORMALS["y_test"], "sampler": sampler}
        asked = bias_variance(DecisionTreeClassifier(), **data, **QUICK, advice=True)
        assert asked.advice().action[0] == "simplify"


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="advice must be 'auto', True or False"):
        bias_variance(Ridge(), **FRIEDMAN, advice="yes")
    result = bias_variance(Ridge(), **FRIEDMAN, **QUICK)
    with pytest.raises(ValueError, match="confidence"):
        result.advice(95)
    for part in (result.measured, result.measured[0]):
        with pytest.raises(ValueError, match="measured has none"):
            part.advice()


def test_bagging_a_shallow_tree_of_many_classes_averages_its_probabilities():
    data, model = split(sources.LED(), 600), DecisionTreeClassifier(max_depth=2)
    result = bias_variance(model, **data, random_state=0)
    soft, hard = (
        error_of(BaggingClassifier(model, 50, voting=voting, random_state=0), data)
        for voting in ("soft", "hard")
    )
    said = result.loss - gains(result.advice())["average"]
    assert abs(said - soft) < abs(said - hard)


def test_more_data_is_not_advised_where_it_leads_to_the_peak_of_double_descent():
    X = np.random.default_rng(0).normal(size=(1100, 201))
    X, y = X[:, 1:], X[:, 0] + X[:, 1:].sum(axis=1) * 0.2
    rows = {"X": X[:100], "y": y[:100], "X_test": X[100:], "y_test": y[100:]}
    advice = bias_variance(LinearRegression(), **rows, random_state=0).advice()
    assert "more_data" not in advice.attrs["clear"]
    assert advice.evidence.str.contains("may peak").any()

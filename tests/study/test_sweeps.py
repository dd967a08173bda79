import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from fastlearn import bias_variance, ensemble, run_study
from fastlearn.linear_model import Ridge
from fastlearn.naive_bayes import CategoricalNB, GaussianNB
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, MultiwayTreeClassifier

X, y = load_wine(return_X_y=True)
SCALED = StandardScaler().fit_transform(X)
OPTIONS = {
    "sampler": "bootstrap",
    "n_replicates": 3,
    "keep_predictions": True,
    "return_train_loss": True,
    "random_state": 0,
}
SIZES = {"n_estimators": [4, 1, 2]}
SWEEPS = [
    (DecisionTreeClassifier(), {"max_depth": [2, None, 1, 40], "ccp_alpha": [0, 0.03]}),
    (DecisionTreeRegressor(max_features=3), {"max_depth": [1, 3, 4], "max_leaf_nodes": [None, 4]}),
    (DecisionTreeClassifier(), {"max_features": [1, 1.0], "max_depth": [3, 2]}),
    (MultiwayTreeClassifier(), {"max_depth": [1, None], "prune": [True, False]}),
    (
        KNeighborsClassifier(),
        {"n_neighbors": [9, 2, 4], "weights": ["uniform", "distance"], "p": [1, 2]},
    ),
    (KNeighborsRegressor(), {"n_neighbors": [2, 7], "metric": ["euclidean", "gower"]}),
    (SVC(tol=1e-8), {"C": [0.1, 10], "gamma": ["scale", 0.5], "kernel": ["rbf", "sigmoid"]}),
    (GaussianNB(), {"var_smoothing": [1e-9, 1]}),
    (Ridge(), {"alpha": [0.1, 100]}),
    (ensemble.RandomForestClassifier(), SIZES | {"max_depth": [1, None]}),
    (ensemble.BaggingRegressor(), SIZES),
    (
        ensemble.AdaBoostClassifier(DecisionTreeClassifier()),
        SIZES | {"estimator__max_depth": [1, 9]},
    ),
    (ensemble.AdaBoostRegressor(), SIZES | {"loss": ["linear", "square"]}),
]


@pytest.mark.parametrize(("estimator", "grid"), SWEEPS, ids=lambda each: type(each).__name__)
def test_each_row_is_the_study_of_that_setting_alone(estimator, grid):
    for loss in ("auto", "brier")[: 1 + hasattr(estimator, "predict_proba")]:
        study = run_study(
            estimator, SCALED, y, param_grid=grid, train_sizes=[0.5, 100], loss=loss, **OPTIONS
        )
        assert (
            len(study)
            == len(study.to_frame())
            == 2 * np.prod([len(each) for each in grid.values()])
        )
        for row in study:
            setting = type(estimator)(**row.params)
            alone = bias_variance(
                setting, SCALED, y, train_size=row.train_size, loss=loss, **OPTIONS
            )
            np.testing.assert_allclose(
                row.predictions, alone.predictions, atol=1e-12, err_msg=row.name
            )
            assert (row.path, row.model_size) == (alone.path, alone.model_size), row.name
            assert (row.bias, row.train_loss) == pytest.approx((alone.bias, alone.train_loss))


def test_the_frame_compares_learners():
    learners = {"tree": DecisionTreeClassifier(), "svm": SVC(), "logistic": LogisticRegression()}
    study = run_study(learners, SCALED, y, param_grid={"tree": {"max_depth": [1, None]}}, **OPTIONS)
    frame = study.to_frame(confidence=0.9)
    assert [each.name for each in study] == [
        "tree(max_depth=1)",
        "tree(max_depth=None)",
        "svm",
        "logistic",
    ]
    assert frame["max_depth"].tolist() == [1, None, pd.NA, pd.NA]
    assert frame["path"].tolist() == ["shared"] * 3 + ["refit"]
    rows = study["svm"].train_indices(0)
    assert all(np.array_equal(each.train_indices(0), rows) for each in study)
    assert frame["model_size"][[0, 3]].tolist() == [2, 3 * 13]
    assert 10 < frame["model_size"][2] < len(rows)
    assert frame["train_gap"][1] == frame["loss"][1]
    assert (frame[["fit_time", "predict_time"]] > 0).all(axis=None)
    assert (frame["loss_low"][0], frame["loss_high"][0]) == study[0].interval("loss", 0.9)
    assert "logistic" in repr(study)
    with pytest.raises(KeyError, match="several configurations"):
        study["tree"]


def test_a_parameter_named_like_a_term_keeps_its_own_column():
    study = run_study(
        ensemble.AdaBoostRegressor(n_estimators=2), X, y, param_grid={"loss": ["square"]}, **OPTIONS
    )
    assert study.to_frame()[["param_loss", "loss"]].to_numpy().tolist() == [
        ["square", study[0].loss]
    ]


@pytest.mark.parametrize(("sampler", "narrower"), [("bootstrap", 4), ("auto", 2)])
def test_a_comparison_is_paired(sampler, narrower):
    rows, labels = load_breast_cancer(return_X_y=True)
    grid = {"max_depth": [4, 5, 5, 1]}
    study = run_study(
        DecisionTreeClassifier(), rows, labels, param_grid=grid, sampler=sampler, random_state=0
    )
    difference, low, high = study.compare(0, "DecisionTreeClassifier(max_depth=5)").loc["loss"]
    assert low < difference == study[0].loss - study[1].loss < high
    assert high - low < np.ptp(study[0].interval("loss")) / narrower
    assert not study.compare(1, 2).to_numpy().any()


def test_preprocessing_is_fitted_once_on_the_pool_and_keeps_the_fast_path():
    frame, before = load_wine(as_frame=True).data, X.copy()
    select = make_column_transformer((StandardScaler(), ["proline", "hue"]))
    learners = {"raw": KNeighborsClassifier(), "scaled": KNeighborsClassifier()}
    raw, scaled = run_study(learners, frame, y, preprocess={"scaled": select}, **OPTIONS)
    rows = select.fit(frame.drop(scaled.test_indices)).transform(frame)
    refitted = KNeighborsClassifier().fit(rows[scaled.train_indices(1)], y[scaled.train_indices(1)])
    np.testing.assert_array_equal(
        scaled.predictions[1], refitted.predict(rows[scaled.test_indices])
    )
    assert (scaled.path, scaled.loss < raw.loss) == ("shared", True)
    bias_variance(
        GaussianNB(), X, y, X_test=X, y_test=y, preprocess=StandardScaler(copy=False), **OPTIONS
    )
    np.testing.assert_array_equal(X, before)


def test_an_error_names_the_configuration_and_the_replicate():
    grid = {"knn": {"n_neighbors": [50]}}
    # Two threads may fit the first two replicates at once.
    with pytest.raises(ValueError, match=r"replicate [01] of the study of knn\(n_neighbors=50\)"):
        run_study(
            {"nb": GaussianNB(), "knn": KNeighborsClassifier()},
            X,
            y,
            param_grid=grid,
            train_size=20,
        )


def test_a_category_that_a_replicate_lacks_never_ends_a_study():
    codes = np.append(np.arange(59) % 2, 7)[:, None]
    labels = np.arange(60) % 2
    learners = {
        "shared": CategoricalNB(),
        "refit": make_pipeline(FunctionTransformer(), CategoricalNB()),
    }
    shared, refit = run_study(
        learners, codes, labels, X_test=codes, y_test=labels, random_state=0, n_replicates=9
    )
    assert shared.loss == refit.loss

"""What a study of Pipelines shares, what it tells the user, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn import ensemble as their_ensemble
from sklearn import tree as their_tree
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import SGDClassifier
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from fastlearn import bias_variance, load_study, run_study
from fastlearn.ensemble import RandomForestClassifier
from fastlearn.linear_model import LogisticRegression, Ridge
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.replicates import DegenerateError, Pool, prepare_pool
from fastlearn.sources import Waveform
from fastlearn.svm import SVC
from fastlearn.tree import DecisionTreeClassifier
from tests.replicates.pipelines.tables import FRAME, GAPS, GRID, NUMBERS, TEXT, Y, encoding

OPTIONS = {
    "sampler": "bootstrap",
    "n_replicates": 4,
    "keep_predictions": True,
    "n_jobs": 1,
    "random_state": 0,
}
TREE = DecisionTreeClassifier(max_features=2)


class OwnScaler(StandardScaler):
    pass


class OwnTree(DecisionTreeClassifier):
    pass


class Unfittable(GaussianNB):
    def fit(self, X, y):
        raise DegenerateError


class OwnPipeline(Pipeline):
    pass


class Counted(TransformerMixin, BaseEstimator):
    n_fits = 0

    def fit(self, X, y=None):
        Counted.n_fits += 1
        return self

    def transform(self, X):
        X += 1  # a step may overwrite what it is given
        return X


def assert_keeps_the_law(result, X):
    def rows(positions):
        return X.iloc[positions] if hasattr(X, "iloc") else X[positions]

    for number, predictions in enumerate(result.predictions):
        train = result.train_indices(number)
        plain = result.replicate_estimator(number).fit(rows(train), Y[train])
        np.testing.assert_array_equal(predictions, plain.predict(rows(result.test_indices)))


@pytest.mark.parametrize(
    ("estimator", "X", "reason"),
    [
        (their_tree.DecisionTreeClassifier(), NUMBERS, "fastlearn.accelerate swaps it"),
        (SGDClassifier(), NUMBERS, "SGDClassifier has no fast path"),
        (OwnTree(), NUMBERS, "OwnTree is a subclass of DecisionTreeClassifier"),
        (SVC(max_iter=9999), GRID, "max_iter"),
        (KNeighborsClassifier(metric="gower"), NUMBERS, "depends on the other training rows"),
        (OwnPipeline([("model", TREE)]), NUMBERS, "subclass of Pipeline"),
        (make_pipeline(OwnScaler(), TREE), NUMBERS, "OwnScaler is refitted"),
        (make_pipeline(make_column_transformer((PCA(), [0, 1])), TREE), NUMBERS, "PCA is refitted"),
        (make_pipeline(StandardScaler(with_mean=False), TREE), sparse.csr_array(GRID), "dense"),
        (make_pipeline(SimpleImputer(add_indicator=True), TREE), GAPS, "adds indicators"),
        (
            make_pipeline(make_column_transformer((StandardScaler(), lambda X: X[0] > 0)), TREE),
            GRID,
            "a function chooses",
        ),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_result_says_why_it_was_refitted(estimator, X, reason):
    result = bias_variance(estimator, X, Y, **OPTIONS)
    assert result.path == "refit"
    assert reason in result.path_reason
    assert_keeps_the_law(result, X)


def test_the_reason_is_saved(tmp_path):
    study = run_study(make_pipeline(StandardScaler(), SVC()), NUMBERS, Y, **OPTIONS)
    study.save(tmp_path / "study.zip")
    (loaded,) = load_study(tmp_path / "study.zip")
    assert (loaded.path, loaded.path_reason) == ("partly shared", study[0].path_reason)
    assert "SVC shares no work" in loaded.path_reason


def test_a_refitted_step_is_fitted_once_for_all_the_settings_after_it():
    pipeline = Pipeline([("first", Counted()), ("second", Counted()), ("model", TREE)])
    grid = {"second": [Counted(), None], "model": [TREE, GaussianNB(), SGDClassifier()]}
    Counted.n_fits, X = 0, GRID.copy()
    study = run_study(pipeline, X, Y, param_grid=grid, **OPTIONS)
    # The three classes of learner are refitted for one reason, and so together.
    assert Counted.n_fits == 2 * OPTIONS["n_replicates"]
    np.testing.assert_array_equal(X, GRID)
    for result in study:
        assert_keeps_the_law(result, GRID)


@pytest.mark.parametrize(
    ("first", "refits"),
    [(encoding("constant"), False), (make_pipeline(encoding(), Counted()), True)],
)
def test_a_sweep_of_depths_is_one_shared_fit(first, refits):
    settings = [
        sklearn.clone(make_pipeline(first, DecisionTreeClassifier(max_depth=depth)))
        for depth in (1, 2)
    ]
    (shared_fit,) = prepare_pool(settings, Pool(FRAME, Y, None, {"test": FRAME}, np.unique(Y)))
    assert list(shared_fit.positions) == [0, 1]
    assert getattr(shared_fit, "refits", False) == refits


@pytest.mark.parametrize("kind", [Pipeline, OwnPipeline, "preprocess"])
def test_a_step_that_overwrites_its_input_leaves_a_frame_alone(kind):
    X, X_test = pd.DataFrame(NUMBERS), pd.DataFrame(NUMBERS[::-1].copy())
    options = OPTIONS | {"X_test": X_test, "y_test": Y[::-1]}
    steps = [("scale", OwnScaler(copy=False)), ("model", TREE)]
    if kind == "preprocess":
        bias_variance(TREE, X, Y, preprocess=steps[0][1], **options)
    else:
        bias_variance(kind(steps), X, Y, **options)
    np.testing.assert_array_equal(X, NUMBERS)
    np.testing.assert_array_equal(X_test, NUMBERS[::-1])


def test_frozen_steps_with_equal_parameters_are_told_apart():
    frozen = [FrozenEstimator(StandardScaler().fit(each)) for each in (GRID, GRID**2)]
    pipeline = Pipeline([("scale", None), ("model", KNeighborsClassifier())])
    for result in run_study(pipeline, GRID, Y, param_grid={"scale": frozen}, **OPTIONS):
        assert_keeps_the_law(result, GRID)


def test_a_setting_that_cannot_be_fitted_leaves_the_others_alone():
    pipeline = Pipeline([("first", Counted()), ("model", TREE)])
    grid = {"model": [Unfittable(), GaussianNB(priors=[0, 0, 1])]}
    with pytest.warns(UserWarning, match="predict their commonest class"):
        unfitted, bayes = run_study(pipeline, GRID, Y, param_grid=grid, **OPTIONS)
    assert (unfitted.n_degenerate, bayes.n_degenerate) == (OPTIONS["n_replicates"], 0)
    assert set(bayes.predictions.ravel()) == {"c"}


@pytest.mark.parametrize("learner", [TREE, LogisticRegression(), KNeighborsClassifier()], ids=repr)
def test_threads_and_the_default_sampler_change_no_bit(learner):
    options = OPTIONS | {"sampler": "auto", "n_replicates": 30}
    one, two = (
        bias_variance(make_pipeline(encoding(), learner), FRAME, Y, **options | {"n_jobs": n_jobs})
        for n_jobs in (1, 2)
    )
    np.testing.assert_array_equal(one.predictions, two.predictions)
    assert (one.loss, one.path, one.path_reason) == (two.loss, two.path, two.path_reason)


def test_a_front_goes_to_worker_processes():
    pipeline = make_pipeline(encoding(), SGDClassifier())
    assert_keeps_the_law(bias_variance(pipeline, FRAME, Y, **OPTIONS | {"n_jobs": 2}), FRAME)


def test_an_unknown_category_raises_the_encoders_own_error():
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), TEXT)), TREE)
    known = FRAME["town"] != "Suva"
    with pytest.raises(ValueError, match=r"Found unknown categories \[.*'Suva'"):
        bias_variance(pipeline, FRAME[known], Y[known], X_test=FRAME, y_test=Y, **OPTIONS)


@pytest.mark.parametrize(
    ("X", "message"), [(GAPS, "contains NaN"), (np.where(GRID == 3, np.inf, GRID), "infinity")]
)
def test_bad_values_raise_a_plain_fits_error(X, message):
    with pytest.raises(ValueError, match=message):
        bias_variance(make_pipeline(StandardScaler(), LogisticRegression()), X, Y, **OPTIONS)


def test_routed_weights_reach_the_steps_that_ask_for_them():
    with sklearn.config_context(enable_metadata_routing=True):
        steps = (
            each.set_fit_request(sample_weight=True) for each in (StandardScaler(), GaussianNB())
        )
        result = bias_variance(
            make_pipeline(*steps), NUMBERS, Y, sample_weight=GRID[:, 0], **OPTIONS
        )
    assert (result.path, result.path_reason) == (
        "refit",
        "Metadata routing decides which steps get the weights.",
    )


@pytest.mark.parametrize(("first", "path"), [(StandardScaler(), "shared"), (PCA(), "refit")])
def test_memory_keeps_only_steps_that_are_refitted(first, path, tmp_path):
    result = bias_variance(make_pipeline(first, TREE, memory=str(tmp_path)), GRID, Y, **OPTIONS)
    assert result.path == path
    assert any(tmp_path.rglob("*.pkl")) == (path == "refit")


def with_own_fit(pipeline):
    """Return the same Pipeline, as a class that a study refits whole."""
    return OwnPipeline(pipeline.steps)


@pytest.mark.parametrize(
    ("learner", "names"),
    [
        (Ridge(alpha=20), ["coef_", "intercept_"]),
        (LogisticRegression(tol=1e-9), ["coef_", "intercept_"]),
        (TREE, ["feature_importances_"]),
        (SGDClassifier(), ["coef_"]),
    ],
    ids=repr,
)
def test_statistics_are_in_the_replicates_units(learner, names):
    pipeline, y = make_pipeline(StandardScaler(), learner), (Y == "a").astype(int)
    fast, plain = (
        bias_variance(each, NUMBERS, y, statistics=names, **OPTIONS)
        for each in (pipeline, with_own_fit(pipeline))
    )
    for name in names:
        np.testing.assert_allclose(fast.statistics[name], plain.statistics[name], atol=1e-6)


@pytest.mark.parametrize(
    "forest", [RandomForestClassifier(), their_ensemble.RandomForestClassifier()]
)
def test_each_ensemble_after_shared_steps_has_its_own_diversity(forest):
    pipeline = Pipeline([("scale", StandardScaler()), ("model", forest)])
    options = OPTIONS | {"param_grid": {"model__max_depth": [1, 4], "model__n_estimators": [2, 3]}}
    fast, plain = (
        [
            result.diversity.diversity
            for result in run_study(each, GRID, Y, diversity=True, **options)
        ]
        for each in (pipeline, with_own_fit(pipeline))
    )
    assert fast == pytest.approx(plain)
    assert len(set(fast)) == 4


def test_a_sources_fresh_samples_are_transformed_plainly():
    pipeline = Pipeline([("scale", StandardScaler()), ("model", TREE)])
    options = {
        "source": Waveform(),
        "test_size": 50,
        "n_replicates": 3,
        "n_jobs": 1,
        "random_state": 0,
    }
    fast, plain = (
        run_study(each, param_grid={"model__max_depth": [1, 3]}, **options)
        for each in (pipeline, with_own_fit(pipeline))
    )
    assert [each.loss for each in fast] == [each.loss for each in plain]
    assert "fresh sample" in fast[0].path_reason


@pytest.mark.filterwarnings("error::FutureWarning", "ignore:.*cross-validates inside")
@pytest.mark.parametrize("learner", [Ridge(), GaussianNB()])
@pytest.mark.parametrize("is_nested", [False, True])
def test_a_target_encoders_folds_follow_the_studys_seed(learner, is_nested):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 9, (120, 2))
    y = X[:, 0] + 3 * rng.normal(size=120)
    y = y if isinstance(learner, Ridge) else y > 4
    encoder = make_column_transformer((TargetEncoder(), [0, 1])) if is_nested else TargetEncoder()
    grid = {"model__alpha" if isinstance(learner, Ridge) else "model__var_smoothing": [1e-3, 1]}
    pipeline = Pipeline([("encode", encoder), ("model", learner)])
    result = run_study(pipeline, X, y, param_grid=grid, **OPTIONS)[0]
    rows, plain = result.train_indices(2), result.replicate_estimator(2)
    expected = plain.fit(X[rows], y[rows]).predict(X[result.test_indices])
    np.testing.assert_allclose(result.predictions[2], expected)

    encoder = plain[0].transformers[0][1] if is_nested else plain[0]
    kind = KFold if isinstance(learner, Ridge) else StratifiedKFold
    theirs = TargetEncoder(cv=kind(5, shuffle=True, random_state=encoder.cv.random_state))
    assert (encoder.fit_transform(X, y) == theirs.fit_transform(X, y)).all()

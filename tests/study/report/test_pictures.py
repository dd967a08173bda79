from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_moons
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import HuberRegressor, SGDRegressor
from sklearn.pipeline import make_pipeline

from fastlearn import bias_variance, decompose, load_study, run_study
from fastlearn.study._boundaries import plot_boundaries
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.plots.drawn import curves, cut_off, legend, spans, texts

X, y = load_iris(return_X_y=True)
TREE, GUESS = DecisionTreeClassifier(), DummyClassifier()
BOTH = {"tree": TREE, "guess": GUESS}
DEPTHS = {"max_depth": [1, 2, None]}


def study_of(estimators=TREE, grid=None, **options):
    options = {"n_replicates": 4, "random_state": 0} | options
    return run_study(estimators, X, y, param_grid=grid, **options)


def kind_of(axes):
    ax = np.ravel(axes)[0]
    if ax.get_title():
        return f"heat map of {ax.get_xlabel()} and {ax.get_ylabel()}"
    if ax.containers:
        return "classes" if ax.get_ylabel() else "bars"
    named = f" for {'; '.join(legend(axes[-1]))}" if np.ndim(axes) else ""
    return f"curves by {ax.get_xlabel()}{named}"


@pytest.mark.parametrize(
    ("estimators", "grid", "sizes", "expected"),
    [
        (TREE, None, None, "classes"),
        (TREE, DEPTHS, None, "curves by max_depth"),
        (TREE, DEPTHS | {"criterion": ["gini"]}, None, "curves by max_depth"),
        (TREE, None, [20, 40], "curves by train_size"),
        (TREE, {"criterion": ["gini", "entropy"]}, None, "bars"),
        (TREE, {"max_depth": [1, 2, 2]}, None, "bars"),
        (TREE, DEPTHS | {"max_features": [1, 2]}, None, "heat map of max_depth and max_features"),
        (TREE, [{"max_depth": [1, 2]}, {"max_features": [1, 2]}], None, "bars"),
        (
            TREE,
            {"max_depth": [1, None]},
            [20, 40],
            "curves by train_size for max_depth=1; max_depth=None",
        ),
        (TREE, {"max_depth": range(1, 10)}, [20, 40], "heat map of max_depth and train_size"),
        (BOTH, None, None, "bars"),
        (BOTH, {"tree": DEPTHS}, None, "bars"),
        (BOTH, None, [20, 40], "curves by train_size for tree; guess"),
        ({"a": TREE, "b": TREE}, DEPTHS, None, "curves by max_depth for a; b"),
    ],
)
def test_the_picture_fits_the_study(estimators, grid, sizes, expected):
    assert kind_of(study_of(estimators, grid, train_sizes=sizes).plot(ax=Figure())) == expected


def test_curves_show_the_terms_and_intervals_also_after_loading(tmp_path):
    study = study_of(grid={"max_depth": [3, 1, 2]}, sampler="out_of_bag")
    study.save(tmp_path / "study")
    ax = Figure().subplots()
    assert load_study(tmp_path / "study").plot(ax=ax, confidence=0.8) is ax
    assert_allclose(curves(ax)[1].get_ydata(), [study[at].bias for at in (1, 2, 0)])
    ends = {end for result in study for end in result.interval("bias", 0.8)}
    assert set(ax.collections[1].get_paths()[0].vertices[:, 1]) == ends
    assert (ax.get_ylabel(), legend(ax)[1]) == ("0/1 loss", "bias (includes noise)")


def test_no_bands_for_one_replicate_or_no_confidence():
    assert (
        not study_of(grid=DEPTHS, n_replicates=1, sampler="bootstrap").plot(ax=Figure()).collections
    )
    assert not study_of(grid=DEPTHS).plot(confidence=None, ax=Figure()).collections


@pytest.fixture(scope="module")
def mixed():
    return study_of(BOTH, {"tree": DEPTHS | {"criterion": ["gini", "entropy"]}})


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"where": {"model": "tree"}}, "heat map of criterion and max_depth"),
        ({"where": {"criterion": "gini"}}, "curves by max_depth"),
        ({"where": {"criterion": "gini", "max_depth": None}}, "classes"),
        ({"where": {"criterion": "gini"}, "kind": "bars"}, "bars"),
        ({"x": "max_depth"}, "curves by max_depth for criterion=gini; criterion=entropy"),
        ({"y": "criterion"}, "heat map of max_depth and criterion"),
    ],
)
def test_choices(mixed, options, expected):
    assert kind_of(mixed.plot(**options, ax=Figure())) == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "pie"}, "kind must be one of"),
        ({"kind": "boundaries"}, "plot_boundaries"),
        ({"kind": "classes"}, "one configuration, not 7"),
        ({"kind": "curves"}, "varies in every configuration"),
        ({"kind": "heat_map"}, "needs two things that vary"),
        ({"kind": "bars", "x": "max_depth"}, "no use for x"),
        ({"x": "depth"}, "no 'depth', only model, criterion, max_depth"),
        ({"where": {"max_depth": 5}}, "No configuration has max_depth=5, only 1, 2, None"),
    ],
)
def test_bad_choices(mixed, options, message):
    with pytest.raises(ValueError, match=message):
        mixed.plot(**options, ax=Figure())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_parameter_named_like_a_term():
    study = study_of(SGDRegressor(max_iter=5), {"loss": ["huber", "squared_error"]})
    ax = study.plot(x="param_loss", ax=Figure())
    assert texts(ax.get_xticklabels()) == ["huber", "squared_error"]
    assert_allclose(curves(ax)[1].get_ydata(), [result.loss for result in study])


def test_a_classification_shows_its_classes():
    labels = np.array([f"class {at}" for at in range(26)])
    predictions = np.random.default_rng(0).choice(labels, (5, 52))
    result = decompose(predictions, np.tile(labels, 2), loss="zero_one")
    ax = result.plot(ax=Figure())
    assert texts(ax.get_yticklabels()) == [f"{label} (2)" for label in sorted(labels)]
    assert_allclose(spans(ax.containers[0])[:, 1], result.per_class()["bias"])
    assert not cut_off(ax)


def test_a_regression_of_several_outputs_shows_its_terms():
    result = bias_variance(DecisionTreeRegressor(), X[:, :2], X[:, 2:], n_replicates=4)
    ax = result.plot(ax=Figure())
    assert legend(ax) == ["loss", "bias (includes noise)", "variance"]
    widths = [bars[0].get_width() for bars in ax.containers]
    assert_allclose(widths, [result.loss, result.bias, result.variance])
    with pytest.raises(ValueError, match="needs a classification loss"):
        result.plot("classes")


@dataclass(frozen=True)
class Step:
    """The likelier class is "right" where the first feature passes 1."""

    classes = np.array(["left", "right"])

    def class_probabilities(self, X):
        return np.where(X[:, :1] > 1, [0.1, 0.9], [0.9, 0.1])

    def sample(self, n, rng):
        X = rng.uniform([0, 10], [4, 11], (n, 2))
        return X, self.classes[(rng.random(n) < self.class_probabilities(X)[:, 1]).astype(int)]


@dataclass(frozen=True)
class Slope:
    def mean(self, X):
        return X[:, 1]

    def variance(self, X):
        return np.full(len(X), 0.01)

    def sample(self, n, rng):
        X = rng.uniform(-1, 1, (n, 2))
        return X, rng.normal(self.mean(X), 0.1)


def boundaries(*args, **options):
    usual = {"n_replicates": 10, "resolution": 20, "random_state": 0, "ax": Figure()}
    return plot_boundaries(*args, **usual | options)


def centres(ax):
    """Return the two features at each cell of a map."""
    (left, right, bottom, top), size = ax.images[0].get_extent(), len(ax.images[0].get_array())
    steps = (np.arange(size) + 0.5) / size
    return np.meshgrid(left + steps * (right - left), bottom + steps * (top - bottom))


def test_a_sources_noise_is_its_own_term():
    study = run_study(TREE, source=Step(), param_grid=DEPTHS, n_replicates=3, test_size=50)
    assert legend(study.plot(ax=Figure())) == ["loss", "bias", "variance", "net variance", "noise"]


@pytest.mark.parametrize("train_size", [None, 20 * 20])
def test_a_learner_that_always_says_right_is_biased_on_the_left(train_size):
    lines, bias, variance = boundaries(GUESS, source=Step(), train_size=train_size)
    assert bias.get_title() == "bias"
    assert_array_equal(bias.images[0].get_array(), centres(bias)[0] <= 1)
    assert not variance.images[0].get_array().any()
    (optimal,) = (each for each in lines.collections if isinstance(each, ContourSet))
    assert_allclose(optimal.allsegs[0][0][:, 0], 1, atol=4.4 / 19 / 2)


def test_a_regression_source():
    mean, bias, _ = boundaries(DummyRegressor(strategy="constant", constant=0.5), source=Slope())
    assert_allclose(mean.images[0].get_array(), 0.5)
    assert_allclose(bias.images[0].get_array(), (centres(bias)[1] - 0.5) ** 2, atol=1e-9)


def test_with_data_the_maps_are_those_of_the_out_of_bag_replicates():
    points, labels = make_moons(60, noise=0.3, random_state=0)
    axes = _, bias, variance = boundaries(TREE, points, labels)
    result = bias_variance(
        TREE, points, labels, sampler="out_of_bag", n_replicates=10, random_state=0
    )
    dots = bias.collections[0]
    biased = points[result.per_example().query("bias == 1").index]
    assert sorted(dots.get_offsets()[dots.get_array() == 1].tolist()) == sorted(biased.tolist())
    grid = np.column_stack([each.ravel() for each in centres(variance)])
    samples = [result.train_indices(b) for b in range(10)]
    fits = [
        result.replicate_estimator(b).fit(points[at], labels[at]) for b, at in enumerate(samples)
    ]
    share = np.mean([fit.predict(grid) for fit in fits], axis=0)
    assert_allclose(variance.images[0].get_array().ravel(), np.minimum(share, 1 - share))
    assert not cut_off(axes)


def test_a_frame_reaches_the_estimator_and_names_the_axes():
    frame = pd.DataFrame(X[:, :2], columns=["$ paid", "width $"], index=range(500, 650))
    by_name = make_pipeline(make_column_transformer(("passthrough", ["width $"])), TREE)
    axes = boundaries(by_name, frame, pd.Categorical.from_codes(y, ["z", "y", "x"]))
    assert (axes[2].get_xlabel(), axes[2].get_ylabel()) == ("$ paid", "width $")
    assert legend(axes[0]) == ["x", "y", "z", "replicate"]
    assert not np.ptp(axes[2].images[0].get_array(), axis=1).any()


@pytest.mark.parametrize(
    ("args", "options", "message"),
    [
        ((TREE, X, y), {}, "two features, but the data has 4"),
        ((TREE, X[:, :2]), {}, "either X and y, or a source"),
        ((TREE, X[:, :2], y), {"source": Step()}, "either X and y, or a source"),
        ((TREE, X[:, :2], np.c_[y, y]), {}, "one target for each"),
        ((TREE, [["a", "b"]] * 2, [0, 1]), {}, "numeric features"),
        ((TREE, X[:, :2], y), {"resolution": 1}, "resolution"),
        ((HuberRegressor(),), {"source": Step()}, r"Step\(\) draws classes"),
    ],
)
def test_bad_boundaries(args, options, message):
    with pytest.raises(ValueError, match=message):
        boundaries(*args, **options)

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.ensemble import VotingRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlearn import ensemble, to_sklearn
from fastlearn.linear_model import LogisticRegression, Ridge
from fastlearn.naive_bayes import GaussianNB
from fastlearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors
from fastlearn.svm import SVC, SVR
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tests.conversion.models import QUERIES, VALUES, X, every_twin, fitted, labels, short, with_gaps
from tests.tools.libraries import lagging_library

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")
OF_TREES = [
    pair
    for pair in every_twin()
    if type(pair[0]).__module__ in ("fastlearn.tree", "fastlearn.ensemble")
]


@pytest.fixture(scope="module", autouse=True)
def _library():
    lagging_library("skl2onnx")


def exported(model, rows, **arguments):
    """Return what onnxruntime gives for the rows."""
    import onnxruntime
    import skl2onnx

    rows = rows.astype(np.float32) if rows.dtype.kind == "f" else rows
    if is_classifier(model):
        arguments.setdefault("options", {"zipmap": False})
    file = skl2onnx.to_onnx(model, rows[:1], **arguments).SerializeToString()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(file, settings).run(None, {"X": rows})


def assert_exports(model, rows, tolerance=1e-4, **arguments):
    outputs, expected = exported(model, rows, **arguments), model.predict(rows)
    if not is_classifier(model):
        assert_allclose(outputs[0].reshape(expected.shape), expected, atol=tolerance)
        return
    is_clear = np.ones(len(rows), bool)
    if hasattr(model, "predict_proba"):
        shares = model.predict_proba(rows)
        assert_allclose(outputs[1], shares, atol=tolerance)
        is_clear = np.diff(np.sort(shares))[:, -1] > 1e-6  # float32 may break a tie either way
    assert_array_equal(outputs[0].ravel()[is_clear], expected[is_clear])


@pytest.mark.parametrize(("model", "n_classes"), list(every_twin()), ids=short)
def test_every_twin(model, n_classes):
    assert_exports(*fitted(model, n_classes))


@pytest.mark.parametrize(("model", "n_classes"), OF_TREES, ids=short)
def test_missing_values_and_values_on_a_grid_go_our_way(model, n_classes):
    assert_exports(*fitted(model, n_classes, with_gaps(X), with_gaps(QUERIES)))
    assert_exports(*fitted(model, n_classes, X, with_gaps(QUERIES)))
    assert_exports(*fitted(model, n_classes, X.round(1), X.round(1)))


def test_a_tree_with_several_outputs():
    rows, targets = with_gaps(X.round(1)), np.c_[VALUES > 0, X[:, 3] > 0].astype(int)
    for model in (DecisionTreeClassifier(random_state=0), DecisionTreeRegressor(random_state=0)):
        assert_allclose(exported(model.fit(rows, targets), rows)[0], model.predict(rows))


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        SVC(kernel="poly", degree=2, coef0=1, decision_function_shape="ovo"),
        SVC(kernel="linear"),
        KNeighborsClassifier(weights="distance", p=1),
        KNeighborsRegressor(p=3, weights="distance"),
        KNeighborsRegressor(metric="cosine"),
        ensemble.BaggingClassifier(GaussianNB(), 3, max_features=2, random_state=0),
        ensemble.BaggingClassifier(n_estimators=9, max_samples=3, random_state=0),
        ensemble.BaggingRegressor(Ridge(), 3, max_features=2, random_state=0),
        ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=9), random_state=0),
        ensemble.AdaBoostClassifier(GaussianNB(), n_estimators=3),
        ensemble.AdaBoostRegressor(Ridge(), n_estimators=30, random_state=0),
        ensemble.GradientBoostingRegressor(n_estimators=3, loss="quantile"),
        ensemble.RandomForestClassifier(5, max_depth=2, class_weight="balanced", random_state=0),
        make_pipeline(StandardScaler(), LogisticRegression()),
        GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 1]}, cv=2),
        VotingRegressor([("a", SVR()), ("b", Ridge())]),
    ],
    ids=short,
)
def test_options_and_wrappers(model, n_classes):
    assert_exports(*fitted(model, n_classes))


def test_probabilities_neighbours_and_the_exponential_loss():
    assert_exports(*fitted(SVC(probability=True, random_state=0)), tolerance=5e-3)
    assert_exports(
        *fitted(ensemble.GradientBoostingClassifier(n_estimators=3, loss="exponential"), 2)
    )
    search = NearestNeighbors(radius=None).fit(X)
    assert_allclose(exported(search, QUERIES), search.kneighbors(QUERIES)[::-1], atol=1e-5)
    assert_exports(*fitted(KNeighborsRegressor(weights="distance"), queries=X))


def test_an_option_finds_its_estimator_by_id_by_class_and_by_name():
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, labels(3))
    for key in (id(model[-1]), LogisticRegression, "logisticregression"):
        scores = exported(model, X, options={key: {"zipmap": False, "raw_scores": True}})[1]
        assert_allclose(scores, model.decision_function(X), atol=1e-4)


@pytest.mark.parametrize(
    ("model", "rows", "cause"),
    [
        (DecisionTreeClassifier(categorical_features=[0]), abs(X).round(), "categorical"),
        (DecisionTreeClassifier(), 1.7e9 + 30 * X, "float32"),
        (KNeighborsClassifier(feature_weights=[1, 2, 3, 4]), X, "feature_weights"),
        (KNeighborsClassifier(p=None, metric_params={"p": 3}), X, "metric_params"),
        (SVC(break_ties=True), X, "break_ties"),
        (ensemble.BaggingClassifier(SVC(), 2), X, "votes"),
        (ensemble.GradientBoostingClassifier(n_estimators=2, init="zero"), X, "init='zero'"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_the_file_would_get_wrong_is_refused(model, rows, cause):
    with pytest.raises(ValueError, match=cause):
        exported(make_pipeline(model).fit(rows, labels(3)), rows)


def test_a_converted_tree_keeps_its_missing_values_too():
    model, rows = fitted(DecisionTreeRegressor(random_state=0), 0, with_gaps(X), with_gaps(QUERIES))
    assert_exports(to_sklearn(model), rows)


def test_a_split_of_missing_values_from_the_rest_is_written_for_doubles():
    import skl2onnx

    rows = np.array([[1.0], [np.nan]])
    file = skl2onnx.to_onnx(DecisionTreeRegressor().fit(rows, [0, 1]), rows)
    assert "inf" in str(file.graph.node[0])

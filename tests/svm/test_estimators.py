import itertools
import os
import pickle

import numpy as np
import pytest
import sklearn.svm
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import parametrize_with_checks

from fastlearn.svm import SVC, SVR
from tests.processes import interrupt

X, Y = make_classification(700, 6, n_informative=4, n_classes=4, random_state=0)
X_IRIS, Y_IRIS = load_iris(return_X_y=True)


def unequal_by_design(estimator):
    reason = "as in scikit-learn, gamma='scale' ignores the weights, and tol is above the check's tolerance"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names, reason) if estimator.gamma == "scale" else {}


@parametrize_with_checks(
    [
        SVC(),
        SVR(),
        SVC(kernel="linear", gamma=1, tol=1e-11),
        SVR(kernel="linear", gamma=1, tol=1e-11),
    ],
    expected_failed_checks=unequal_by_design,
)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("learner", [SVC, SVR])
def test_parameters_and_defaults(learner):
    theirs = getattr(sklearn.svm, learner.__name__)().get_params()
    changed = {"probability": False} if learner is SVC else {}
    assert learner().get_params() == theirs | changed | {"n_jobs": None}
    assert not hasattr(learner(**theirs).fit(X, Y), "predict_proba")


def fit_both(learner, X, y, weights=None, **params):
    return [
        each(tol=1e-7, **params).fit(X, y, weights)
        for each in (learner, getattr(sklearn.svm, learner.__name__))
    ]


def dense(values):
    return values.toarray() if sparse.issparse(values) else values


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"gamma": "auto", "C": 5},
        {"kernel": "linear", "C": 0.1},
        {"kernel": "poly", "degree": 2, "coef0": 1},
        {"kernel": "sigmoid", "gamma": 0.003},
    ],
    ids=str,
)
@pytest.mark.parametrize(
    ("learner", "y"),
    [(SVC, Y), (SVC, Y > 1), (SVR, X[:, 0] * X[:, 1])],
    ids=["four", "two", "real"],
)
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_same_model(params, learner, y, container):
    ours, theirs = fit_both(learner, container(X), y, np.resize([1, 0.5, 2], len(y)), **params)
    for name in (
        "support_",
        "n_support_",
        "support_vectors_",
        "dual_coef_",
        "intercept_",
        "coef_",
        "shape_fit_",
    ):
        assert hasattr(ours, name) == hasattr(theirs, name)
        mine, expected = getattr(ours, name, 0), getattr(theirs, name, 0)
        assert type(mine) is type(expected)
        np.testing.assert_allclose(dense(mine), dense(expected), atol=2e-3, err_msg=name)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    np.testing.assert_allclose(
        ours.predict(container(X + 0.1)), theirs.predict(container(X + 0.1)), atol=1e-3
    )


@pytest.mark.parametrize(
    "params",
    [
        {"decision_function_shape": "ovo"},
        {"break_ties": True, "C": 10},
        {"class_weight": "balanced"},
        {"class_weight": {0: 5, 3: 0.2}},
    ],
    ids=str,
)
def test_several_classes(params):
    ours, theirs = fit_both(SVC, X[:300], Y[:300] * (X[:300, 0] < 1), **params)
    np.testing.assert_allclose(ours.class_weight_, theirs.class_weight_)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    if ours.break_ties:
        assert (ours.predict(X) != ours.set_params(break_ties=False).predict(X)).any()


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(
    "sizes", [[3] * 40, [40] * 28, [300, 4, 4, 280, 1, 250, 9]], ids=["tiny", "batches", "uneven"]
)
def test_many_classes(sizes, kernel):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    rows = rng.normal(rng.normal(size=(len(sizes), 19))[labels], 2)
    ours, theirs = fit_both(SVC, rows, labels, kernel=kernel, C=0.3, cache_size=0.1)
    np.testing.assert_array_equal(ours.predict(rows), theirs.predict(rows))
    for shape, n_queries in itertools.product(("ovr", "ovo"), (1, 30, 200)):
        ours.decision_function_shape = theirs.decision_function_shape = shape
        np.testing.assert_allclose(
            *(each.decision_function(rows[:n_queries]) for each in (ours, theirs)), atol=1e-4
        )
    # Whole batches, and all but one class of others, are then absent.
    is_kept = np.isin(labels, [1, len(sizes) - 2, len(sizes) - 1])
    weighted = clone(ours).fit(rows, labels, is_kept).decision_function(rows)
    expected = theirs.fit(rows[is_kept], labels[is_kept]).decision_function(rows)
    np.testing.assert_allclose(weighted, expected, atol=1e-4)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("n_queries", [1, 50])
def test_predictions_follow_an_edit_of_the_support_vectors(kernel, n_queries):
    models = fit_both(SVC, X[:99], Y[:99] > 1, kernel=kernel)
    for model in models:
        model.predict(X[:n_queries])
        model.support_vectors_[:, 0] *= 2
    np.testing.assert_allclose(
        *(each.decision_function(X[:n_queries]) for each in models), atol=1e-3
    )


def test_really_sparse_input():
    rows = sparse.random_array((400, 5000), density=0.01, format="csr", rng=0)
    for kernel in ("rbf", "linear"):
        ours, theirs = fit_both(SVC, rows, Y[:400], kernel=kernel, decision_function_shape="ovo")
        for queries in (rows, rows[:3], rows[:3].toarray()):
            np.testing.assert_allclose(
                ours.decision_function(queries), theirs.decision_function(queries), atol=1e-4
            )


def test_precomputed_and_callable_kernels():
    expected = SVC(kernel="linear", tol=1e-7).fit(X, Y).decision_function(X[:50])
    precomputed = SVC(kernel="precomputed", tol=1e-7).fit(X @ X.T, Y)
    np.testing.assert_allclose(precomputed.decision_function(X[:50] @ X.T), expected, atol=1e-4)
    by_callable = SVC(kernel=lambda one, other: one @ other.T, tol=1e-7).fit(X, Y)
    np.testing.assert_allclose(by_callable.decision_function(X[:50]), expected, atol=1e-4)
    words = SVC(kernel=lambda ones, others: [[len(a) * len(b) for b in others] for a in ones])
    assert words.fit(["a", "be", "seven", "eleven"], [0, 0, 1, 1]).predict(
        ["I", "twelve"]
    ).tolist() == [0, 1]


def test_the_documented_example():
    model = SVC(gamma="auto").fit([[-1, -1], [-2, -1], [1, 1], [2, 1]], [1, 1, 2, 2])
    assert pickle.loads(pickle.dumps(model)).predict([[-0.8, -1]]).tolist() == [1]


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("y", [Y, Y > 1], ids=["four", "two"])
def test_probabilities(y):
    ours, theirs = fit_both(SVC, X, y, probability=True, random_state=0)
    np.testing.assert_allclose(ours.probA_, theirs.probA_, rtol=0.25)
    assert np.abs(ours.predict_proba(X) - theirs.predict_proba(X)).mean() < 0.015
    # With libsvm's own sigmoids, only the coupling is left to differ; libsvm stops it at 0.005 / k.
    ours.probA_, ours.probB_ = theirs.probA_, theirs.probB_
    np.testing.assert_allclose(
        np.exp(ours.predict_log_proba(X)), theirs.predict_proba(X), atol=6e-3
    )
    assert CalibratedClassifierCV(SVC(), ensemble=False).fit(X, y).score(X, y) > 0.7


@pytest.mark.parametrize("learner", [SVC, SVR])
def test_threads_and_the_cache_do_not_change_a_bit(learner):
    rows, labels = make_classification(5000, 8, flip_y=0.2, random_state=0)
    results = [
        learner(n_jobs=n_jobs, cache_size=size).fit(rows, labels).dual_coef_
        for n_jobs, size in [(1, 200), (3, 200), (2, 1)]
    ]
    assert results[0].tolist() == results[1].tolist() == results[2].tolist()


def test_threads_do_not_change_several_classes():
    rows, labels = load_digits(return_X_y=True)
    models = [
        SVC(probability=True, random_state=0, n_jobs=n).fit(rows[:700], labels[:700])
        for n in (1, 3)
    ]
    np.testing.assert_array_equal(*(model.predict_proba(rows) for model in models))


@pytest.mark.parametrize(
    "is_kept", [Y_IRIS != 1, np.arange(150) % 3 != 0], ids=["a class", "every third"]
)
@pytest.mark.parametrize("learner", [SVC, SVR])
def test_rows_of_weight_zero_are_absent(learner, is_kept):
    params = {"class_weight": "balanced"} if learner is SVC else {}
    weighted = learner(tol=1e-8, **params).fit(X_IRIS, Y_IRIS, is_kept.astype(float))
    absent = learner(tol=1e-8, **params).fit(X_IRIS[is_kept], Y_IRIS[is_kept])
    method = "decision_function" if learner is SVC else "predict"
    np.testing.assert_allclose(
        getattr(weighted, method)(X_IRIS), getattr(absent, method)(X_IRIS), atol=1e-5
    )
    np.testing.assert_array_equal(X_IRIS[weighted.support_], weighted.support_vectors_)
    assert is_kept[weighted.support_].all()


@pytest.mark.parametrize(("offset", "scale"), [(1e8, 1), (0, 1e-30), (0, 1e30)])
def test_the_rbf_kernel_ignores_offset_and_scale(offset, scale):
    rows = X.round(2) * 128 // 1 / 128
    plain, moved = (
        SVC(tol=1e-6).fit(each, Y > 1).decision_function(each)
        for each in (rows, rows * scale + offset)
    )
    np.testing.assert_allclose(moved, plain, atol=1e-4)


@pytest.mark.parametrize(("gamma", "weight"), [(0.5, 1), ("scale", 0), (1e40, 1)])
def test_one_huge_value_does_not_disturb_the_other_rows(gamma, weight):
    rows, weights = X[:300].copy(), np.append(weight, np.ones(299))
    results = []
    for rows[0, 0] in (1e3, 1e22):
        results.append(
            SVC(gamma=gamma, tol=1e-6).fit(rows, Y[:300] > 1, weights).decision_function(X[1:])
        )
    np.testing.assert_allclose(*results, atol=1e-4)


def test_huge_kernel_values_end_promptly(recwarn):
    model = SVC(kernel="poly", degree=2, gamma="auto").fit([[1, 99999], [2, 99999]], [0, 1])
    warned = any("scaling" in str(each.message) for each in recwarn)
    assert warned == bool(model.fit_status_)
    assert model.n_iter_[0] < 10**6


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"max_iter": 5}, "max_iter=5"),
        ({"tol": 1e-300}, "no progress"),
        ({"C": np.inf, "kernel": "linear"}, "limit of 1,000,000 steps"),
    ],
    ids=["limit", "unreachable tol", "inseparable"],
)
def test_a_solver_that_cannot_finish_warns(params, reason, monkeypatch):
    monkeypatch.setattr("fastlearn.svm._solver._MOST_STEPS", 10**6)
    with pytest.warns(ConvergenceWarning, match=f"{reason}.*scaling"):
        model = SVC(**params).fit(X[:30, :2], Y[:30] > 1)
    assert model.fit_status_ == 1


@pytest.mark.filterwarnings("error")
def test_a_linear_kernel_converges_on_unscaled_features():
    X, y = load_breast_cancer(return_X_y=True)
    model = SVC(kernel="linear", C=10).fit(X, y)
    assert model.fit_status_ == 0
    assert model.score(X, y) > 0.96


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_ends_a_long_fit():
    setup = """
        import numpy as np
        from fastlearn.svm import SVC
        X = np.random.default_rng(0).normal(size=(200_000, 30))
        y = np.arange(len(X)) % 3
        SVC().fit(X[:900], y[:900])
    """
    assert "KeyboardInterrupt" in interrupt(setup, "SVC(n_jobs=2).fit(X, y)")


@pytest.mark.parametrize(
    ("model", "rows", "y", "weights", "message"),
    [
        (SVC(), X_IRIS, np.zeros(150), None, "greater than one"),
        (SVC(), X_IRIS, Y_IRIS, Y_IRIS == 0, "greater than one"),
        (SVR(), X_IRIS, Y_IRIS, np.zeros(150), "zero or negative weights"),
        (SVC(), X_IRIS, Y_IRIS, -np.ones(150), "zero or negative weights"),
        (SVC(class_weight="balanced"), X_IRIS, Y_IRIS, np.zeros(150), "zero or negative weights"),
        (SVC(), X_IRIS, Y_IRIS, np.full(150, -np.inf), "infinity"),
        (SVC(class_weight={0: -1}), X_IRIS, Y_IRIS, None, "class_weight"),
        (SVC(), X_IRIS * 1e200, Y_IRIS, None, "large values"),
        (SVC(kernel="poly", gamma=1e200), X_IRIS, Y_IRIS, None, "large values"),
        (SVC(kernel="precomputed"), X_IRIS, Y_IRIS, None, "square"),
        (SVC(kernel=lambda one, other: one), X_IRIS, Y_IRIS, None, "must return shape"),
        (SVR(), X_IRIS, X_IRIS, None, "1d array"),
    ],
)
def test_bad_input(model, rows, y, weights, message):
    with pytest.raises(ValueError, match=message):
        model.fit(rows, y, weights)


@pytest.mark.parametrize("learner", [SVC, SVR])
def test_a_negative_weight_leaves_the_row_out(learner):
    weights = np.random.default_rng(0).uniform(-1, 2, 150)
    given, kept = weights.copy(), weights > 0
    model = learner(tol=1e-9).fit(X_IRIS, Y_IRIS, given)
    without = learner(tol=1e-9).fit(X_IRIS[kept], Y_IRIS[kept], weights[kept])
    np.testing.assert_allclose(model.predict(X_IRIS), without.predict(X_IRIS), atol=1e-5)
    assert kept[model.support_].all()
    np.testing.assert_array_equal(given, weights)


def test_the_attributes_that_exporters_read():
    ours, theirs = SVC().fit(X_IRIS, Y_IRIS), sklearn.svm.SVC().fit(X_IRIS, Y_IRIS)
    assert ours._gamma == pytest.approx(theirs._gamma)
    np.testing.assert_array_equal(ours._n_support, np.bincount(Y_IRIS[ours.support_]))


def test_a_subclass_has_its_own_parameters():
    class Narrow(SVC):
        def __init__(self, C=1.0):
            super().__init__(C=C)

    assert "kernel" in SVC().get_params()
    assert Narrow().get_params() == {"C": 1.0}


def test_a_damaged_model_is_refused():
    model = SVC().fit(X_IRIS, Y_IRIS)
    model.n_support_[0] = 10**6
    with pytest.raises(ValueError, match="altered"):
        model.predict(X_IRIS)

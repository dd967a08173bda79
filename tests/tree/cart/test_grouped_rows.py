"""A large pool stores its rows in another order, which must change no result."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from fastlearn import bias_variance
from fastlearn.ensemble import AdaBoostClassifier, BaggingClassifier
from fastlearn.tree import DecisionTreeClassifier
from fastlearn.tree.cart import _pool
from tests.problems import problems, tree_parameters

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.normal(size=(1500, 2)), RNG.integers(2, size=(1500, 6))])
y = np.digitize(X.sum(axis=1) + RNG.normal(size=1500), [2, 5])


def compare(estimator, X, y, **options):
    """Return how often the rows were reordered."""
    options |= {"sampler": "bootstrap", "n_replicates": 3, "keep_predictions": True}
    options |= {"X_test": X, "y_test": y, "random_state": 0}
    expected, orders = bias_variance(estimator, X, y, **options), []
    reorder_rows = _pool.reorder_rows

    def noted(features, order):
        orders.append(order)
        return reorder_rows(features, order)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_pool, "_LEAST_GROUPED_ROWS", 0)
        patch.setattr(_pool, "reorder_rows", noted)
        found = bias_variance(estimator, X, y, **options)
    np.testing.assert_array_equal(found.predictions, expected.predictions)
    return len(orders)


@given(problems(criteria=("gini", "entropy", "squared_error", "absolute_error")), st.data())
def test_any_tree(problem, data):
    assume(len(problem.y) > 4)
    tree = problem.tree(**data.draw(tree_parameters(problem)))
    compare(tree, problem.X, problem.y, sample_weight=problem.weights)


@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(class_weight="balanced", min_weight_fraction_leaf=0.01),
        DecisionTreeClassifier(categorical_features=[2]),
        make_pipeline(StandardScaler(), DecisionTreeClassifier()),
        AdaBoostClassifier(DecisionTreeClassifier(min_samples_leaf=20), n_estimators=3),
        BaggingClassifier(DecisionTreeClassifier(min_samples_leaf=3), n_estimators=3),
    ],
)
def test_weights_categories_scalers_and_ensembles(estimator):
    assert compare(estimator, X, y) == 1


def test_a_sparse_matrix_is_grouped_unless_it_has_sparse_columns():
    assert compare(DecisionTreeClassifier(), sparse.csr_array(X), y) == 1
    rare = sparse.random_array((len(y), 20), density=0.05, format="csr", rng=0)
    assert compare(DecisionTreeClassifier(), rare, y) == 0

import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from sklearn.base import is_classifier
from sklearn.datasets import load_diabetes, load_iris, load_wine

from fastlearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, MultiwayTreeClassifier

X, y = load_wine(return_X_y=True, as_frame=True)
X = X.mask(np.random.default_rng(0).random(X.shape) < 0.05)
MODELS = [
    DecisionTreeClassifier(random_state=0),
    DecisionTreeRegressor(max_leaf_nodes=6, random_state=0),
    RandomForestClassifier(8, random_state=0),
    ExtraTreesRegressor(8, random_state=0),
]


def answers(model, rows):
    return model.predict_proba(rows) if is_classifier(model) else model.predict(rows)


@pytest.mark.parametrize("model", MODELS)
def test_the_twin_is_scikit_learns_own_and_shap_explains_it(model):
    import shap

    saved = pickle.dumps(model.fit(X, y).to_sklearn())
    assert b"fastlearn" not in saved
    twin = pickle.loads(saved)
    assert type(twin).__name__ == type(model).__name__
    np.testing.assert_allclose(answers(twin, X), answers(model, X))
    np.testing.assert_array_equal(twin.apply(X), model.apply(X))
    explanation = shap.TreeExplainer(twin)(X)
    totals = explanation.values.sum(axis=1) + explanation.base_values
    np.testing.assert_allclose(totals, answers(model, X), atol=1e-6)


def test_a_split_finer_than_float32_is_refused_by_name():
    times = pd.DataFrame({"time": [1.7e9, 1.7e9 + 30]})
    model = DecisionTreeClassifier().fit(times, [0, 1])
    with pytest.raises(ValueError, match=r"'time'.*float32"):
        model.to_sklearn()
    assert model.to_sklearn(approximate=True).get_n_leaves() == 2


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("n_categories", [12, 300])
def test_categories_convert_where_scikit_learn_has_them(model, n_categories):
    rng = np.random.default_rng(0)
    codes = rng.integers(n_categories, size=3000)
    table = pd.DataFrame(
        {"noise": rng.integers(5, size=3000), "town": [f"t{each}" for each in codes]}
    )
    model = sklearn.clone(model).set_params(categorical_features=["town"]).fit(table, codes % 3)
    if "categorical_features" not in sklearn.tree.DecisionTreeClassifier().get_params():
        with pytest.raises(ValueError, match="cannot express categorical"):
            model.to_sklearn()
    elif n_categories > 255:
        with pytest.raises(ValueError, match="'town' has 300 categories"):
            model.to_sklearn()
    else:
        table.loc[:5, "town"] = "unseen"
        np.testing.assert_allclose(answers(model.to_sklearn(), table), answers(model, table))


@pytest.mark.parametrize("load", [load_diabetes, load_iris])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_values_on_a_grid_stay_on_their_side_of_a_midpoint(load, dtype):
    rows, targets = load(return_X_y=True)
    forest = RandomForestRegressor(30, random_state=0).fit(rows.astype(dtype), targets)
    np.testing.assert_array_equal(
        *(each.apply(rows.astype(dtype)) for each in (forest, forest.to_sklearn()))
    )


def test_a_multiway_tree_is_refused():
    with pytest.raises(ValueError, match="only binary"):
        MultiwayTreeClassifier().fit(X, y).to_sklearn()

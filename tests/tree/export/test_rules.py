"""Rules say what the tree predicts, both as objects and as text."""

import ast
import pickle
import re

import numpy as np
import pandas as pd
import pytest
import sklearn.tree
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

from fastlearn.ensemble import RandomForestClassifier
from fastlearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    MultiwayTreeClassifier,
    export_rules,
)
from tests.tree.tables import as_frame, coded_table, multiway_parameters, play_tennis, row_weights

generators = st.integers(0, 2**32).map(np.random.default_rng)
# From the words of a rule to Python's, in which a missing value is NaN.
TRANSLATION = {
    r"\((.*?)(f\d)([^()]*) or missing\)": r"(\1\2\3 or \2 != \2)",
    r"(f\d) is not missing": r"\1 == \1",
    r"(f\d) is missing": r"\1 != \1",
    r" = ": " == ",
    r"c-?\d+": r"'\g<0>'",
}


def satisfied(rule, X):
    """Mark the rows that a rule's conditions admit. X has no unseen categories."""
    marks = np.ones(len(X), bool)
    for condition in rule.conditions:
        column = X.iloc[:, condition.feature]
        if condition.categories is None:
            holds = (condition.lower < column) & (column <= condition.upper)
        else:
            holds = column.isin(condition.categories)
        marks &= np.where(column.isna(), condition.missing, holds)
    return marks


def read_as_text(rule, X):
    """Mark the rows that the printed rule admits."""
    premise = str(rule).partition(" then ")[0][3:] if rule.conditions else "True"
    for words, python in TRANSLATION.items():
        premise = re.sub(words, python, premise)
    test = compile(premise, "rule", "eval")
    return [eval(test, row) for row in X.astype(object).where(X.notna(), np.nan).to_dict("records")]


def assert_rules_predict(model, X):
    rules, predictions = export_rules(model, show_missing=True), model.predict(X)
    marks = np.array([satisfied(rule, X) for rule in rules])
    assert (marks.sum(axis=0) == 1).all()
    np.testing.assert_array_equal(
        [rules[at].prediction for at in marks.argmax(axis=0)], predictions
    )
    assert sum(rule.support for rule in rules) == pytest.approx(1)
    for rule, expected in zip(rules, marks, strict=True):
        assert len({each.feature for each in rule.conditions}) == len(rule.conditions)
        np.testing.assert_array_equal(read_as_text(rule, X), expected, str(rule))
    return [rules[at] for at in marks.argmax(axis=0)]


@given(generators)
@settings(max_examples=settings.default.max_examples // 2)
def test_binary_trees(rng):
    X, y, is_categorical = coded_table(rng, 40)
    X[:, ~is_categorical] *= rng.choice([0.1, 1e-9 / 3])
    X = as_frame(X, is_categorical)
    y = np.column_stack([y, y[::-1] % 2]) if rng.random() < 0.3 else y
    learner = rng.choice([DecisionTreeClassifier, DecisionTreeRegressor])
    model = learner(max_depth=4, categorical_features=is_categorical, random_state=0)
    model.fit(X, y, row_weights(rng, 40))
    queries = X.apply(rng.permutation).mask(rng.random(X.shape) < 0.1)
    for feature, threshold in zip(model.tree_.feature, model.tree_.threshold, strict=True):
        if feature >= 0 and np.isfinite(threshold):
            queries.iloc[rng.choice(40, 2, False), feature] = threshold, np.nextafter(threshold, 99)
    rules = assert_rules_predict(model, queries)
    assert [rule.node for rule in rules] == model.apply(queries).tolist()


@given(generators)
@settings(max_examples=settings.default.max_examples // 2)
def test_multiway_trees(rng):
    X, y, is_categorical = coded_table(rng, 50)
    X = as_frame(X, is_categorical)
    model = MultiwayTreeClassifier(**multiway_parameters(rng)).fit(X, y)
    queries = pd.DataFrame({name: rng.choice(X[name].dropna(), 30) for name in X})
    confidences = [rule.confidence for rule in assert_rules_predict(model, queries)]
    np.testing.assert_allclose(confidences, model.predict_proba(queries).max(axis=1))


def test_members_of_a_forest():
    X, y = play_tennis()
    forest = RandomForestClassifier(5, categorical_features=list(X), random_state=0).fit(X, y)
    for tree in forest:
        rules = export_rules(tree, class_names=forest.classes_, feature_names=X.columns)
        for rule in rules:
            codes = tree.predict(X[satisfied(rule, X)].to_numpy()).astype(int)
            assert set(forest.classes_[codes]) == {rule.prediction}


def test_names_and_max_depth():
    model = MultiwayTreeClassifier().fit(*play_tennis())
    rules = export_rules(model, feature_names=list("abcd"), class_names=["in", "out"], max_depth=1)
    assert str(rules).splitlines() == [
        "if a = Overcast then out  [support 28.6% (4 rows), confidence 100%]",
        "if a = Rain then out  [support 35.7% (5 rows), confidence 60%]",
        "if a = Sunny then 'in'  [support 35.7% (5 rows), confidence 60%]",
    ]
    assert str(rules[1:2]) == str(pickle.loads(pickle.dumps(rules))[1])
    assert str(export_rules(model, max_depth=0)).startswith("always Yes  [support 100% (14 rows)")


def test_categories_that_never_reached_a_node_get_its_answer():
    X = [["a", "x"], ["a", "x"], ["a", "y"], ["b", "z"], *[["b", "x"]] * 9]
    model = MultiwayTreeClassifier(criterion="information_gain", prune=False)
    rules = export_rules(model.fit(X, [1, 1, 0] + [2] * 10))
    assert str(rules[2]) == "if x[0] = a and x[1] = z then 1  [no training rows]"


def test_the_text_says_where_missing_values_go():
    X = np.array([1, 2, 3, 4, 5, np.nan])[:, None]
    learnt = export_rules(DecisionTreeClassifier().fit(X, [0, 1, 1, 1, 1, 0]))
    assert [str(rule.conditions[0]) for rule in learnt] == [
        "(x[0] <= 1.5 or missing)",
        "x[0] > 1.5",
    ]
    usual = DecisionTreeClassifier().fit(X, [0, 1, 1, 1, 1, 1])
    assert "more training rows" in str(export_rules(usual)).splitlines()[-1]
    assert "missing" not in str(export_rules(usual, show_missing=False))
    assert "every branch" in str(export_rules(MultiwayTreeClassifier().fit(X, [0, 0, 1, 1, 1, 1])))
    assert "missing" not in str(export_rules(MultiwayTreeClassifier().fit(*play_tennis())))


def test_awkward_categories_are_quoted():
    names = ["", "1", "a, b", "line\nbreak", "missing", 1, 2.5]
    X = [[name] for name in names for _ in range(3)]
    rules = export_rules(MultiwayTreeClassifier().fit(X, np.arange(7).repeat(3)))
    printed = [ast.literal_eval(str(rule.conditions[0]).removeprefix("x[0] = ")) for rule in rules]
    assert printed == [1, 2.5, *names[:5]]


@pytest.mark.parametrize("y", [(0, 1e-9), (1e8, 1e8 + 1e-4), (-3.5, 2e20)])
def test_predicted_numbers_can_be_told_apart(y):
    rules = export_rules(DecisionTreeRegressor().fit([[0], [1]], y))
    assert [float(re.search(r"then (\S+)", str(rule))[1]) for rule in rules] == list(y)


def test_nearly_certain_is_not_printed_as_certain():
    model = DecisionTreeClassifier().fit([[0], [0]], [0, 1], sample_weight=[1, 1e-6])
    assert str(export_rules(model)).endswith("confidence >99.9%]")


@pytest.mark.parametrize(
    "model",
    [DecisionTreeClassifier(), MultiwayTreeClassifier(criterion="information_gain", prune=False)],
)
def test_a_deep_tree(model):
    rules = export_rules(model.fit(np.arange(1500.0)[:, None], np.arange(1500) % 2))
    assert [(len(rule.conditions), rule.prediction) for rule in rules] == [(1, 0), (1, 1)] * 750
    assert len(str(rules)) < 150_000


def test_bad_input():
    model = DecisionTreeClassifier().fit([[0, 0], [1, 1]], [0, 1])
    with pytest.raises(NotFittedError):
        export_rules(DecisionTreeClassifier())
    with pytest.raises(TypeError, match="Expected a tree from fastlearn"):
        export_rules(sklearn.tree.DecisionTreeClassifier())
    with pytest.raises(ValueError, match="feature_names has 1 entries, but there are 2"):
        export_rules(model, feature_names=["a"])
    with pytest.raises(TypeError, match="class_names must be a list"):
        export_rules(model, class_names="ab")
    with pytest.raises(ValueError, match="max_depth"):
        export_rules(model, max_depth=-1)
    with pytest.raises(ValueError, match="regressor"):
        export_rules(DecisionTreeRegressor().fit([[0]], [0]), class_names=["a"])

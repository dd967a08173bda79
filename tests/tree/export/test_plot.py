"""Pictures of trees: what they say, and that nothing in them overlaps."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgba
from sklearn.datasets import load_iris

from fastlearn.tree import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    MultiwayTreeClassifier,
    plot_tree,
)
from tests.tree.tables import as_frame, coded_table, play_tennis


@pytest.fixture(autouse=True)
def close_figures():
    plt.close("all")
    yield
    plt.close("all")


def said(ax):
    return [text.get_text() for text in ax.texts]


def assert_tidy(texts):
    """Each text lies in its box, and no two boxes or labels meet."""
    ax = texts[0].axes
    ax.figure.canvas.draw()
    frames = [path.get_extents(ax.transData) for path in ax.collections[1].get_paths()]
    for frame, text in zip(frames, texts, strict=True):
        assert frame.padded(1).count_contains(text.get_window_extent().corners()) == 4
    areas = frames + [text.get_window_extent() for text in ax.texts if text not in texts]
    assert [area.count_overlaps(areas) for area in areas] == [1] * len(areas)


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(
            max_leaf_nodes=12, categorical_features="from_dtype", random_state=0
        ),
        DecisionTreeRegressor(max_depth=3, categorical_features="from_dtype", random_state=0),
        MultiwayTreeClassifier(criterion="information_gain", prune=False, max_depth=2),
    ],
)
def test_nothing_overlaps_even_after_a_resize(model):
    X, y, is_categorical = coded_table(np.random.default_rng(7), 120)
    X = as_frame(X, is_categorical)
    model.fit(X.astype(dict.fromkeys(X.columns[is_categorical], "category")), y)
    texts = plot_tree(model, filled=True, rounded=True, node_ids=True)
    assert len(texts) >= model.tree_.node_count > 10
    assert_tidy(texts)
    figure = texts[0].figure
    figure.set_size_inches(figure.get_size_inches() * [0.7, 1.2])
    assert_tidy(texts)


def test_play_tennis():
    _, ax = plt.subplots()
    ax.text(0, 0, "old")
    texts = plot_tree(MultiwayTreeClassifier().fit(*play_tennis()), ax=ax, max_depth=1)
    assert texts[0].get_text().splitlines() == [
        "Outlook?",
        "entropy = 0.94",
        "samples = 14",
        "value = [5, 9]",
        "class = Yes",
    ]
    assert {"Sunny", "Overcast", "Rain", "(...)"} < set(said(ax))
    assert {"old", "High"}.isdisjoint(said(ax))


def test_options():
    model = DecisionTreeClassifier(max_depth=1).fit([[0], [1], [1], [1]], [0, 1, 1, 0])
    texts = plot_tree(
        model,
        feature_names=["size"],
        class_names=["small", "big"],
        label="root",
        impurity=False,
        node_ids=True,
        proportion=True,
        precision=1,
        fontsize=11,
        filled=True,
        fill_colors=["red", "blue"],
        show_missing=True,
    )
    ax = texts[0].axes
    assert texts[0].get_text().startswith("size?\nnode = #0\nsamples = 100%")
    assert said(ax)[1:] == [
        "#1\n25%\n[1, 0]\nsmall",
        "≤ 0.5",
        "#2\n75%\n[0.3, 0.7]\nbig",
        "> 0.5\nor missing",
    ]
    assert {text.get_fontsize() for text in ax.texts} == {11}
    expected = [to_rgba("white"), to_rgba("red"), (0.5, 0.5, 1, 1)]
    np.testing.assert_allclose(ax.collections[1].get_facecolor(), expected)
    with pytest.raises(ValueError, match="fill_colors has 1 colours, not 2"):
        plot_tree(model, filled=True, fill_colors=["red"])


@pytest.mark.parametrize("learner", [DecisionTreeClassifier, DecisionTreeRegressor])
def test_several_outputs(learner):
    texts = plot_tree(learner().fit([[0], [1]], [[0, 5], [1, 5]]), filled=True)
    assert texts[2].get_text().endswith("= [1, 5]")
    assert_tidy(texts)


def test_close_thresholds_are_told_apart():
    X = 1 + np.arange(4.0)[:, None] * 1e-7
    ax = plot_tree(DecisionTreeClassifier().fit(X, [0, 1, 2, 3]))[0].axes
    assert {"≤ 1.00000005", "≤ 1.00000015", "≤ 1.00000025"} < set(said(ax))


def test_names_are_not_mathematics():
    X = pd.DataFrame({r"$\nonsense_$": ["$1_$", "$1_$", "$^$", "$^$"]})
    assert_tidy(plot_tree(MultiwayTreeClassifier().fit(X, [r"$\a$", r"$\a$", "%", "%"])))


def test_a_font_that_does_not_fit_spills_over():
    model = DecisionTreeClassifier(random_state=0).fit(*load_iris(return_X_y=True))
    with pytest.warns(UserWarning, match="spills") as caught:
        texts = plot_tree(model, ax=plt.subplots(figsize=(3, 3))[1], fontsize=12)
    assert (caught[0].filename, texts[0].get_fontsize()) == (__file__, 12)
    assert_tidy(texts)


def test_a_deep_tree_shows_its_text_when_zoomed():
    model = DecisionTreeClassifier().fit(np.arange(1500.0)[:, None], np.arange(1500) % 2)
    assert model.get_depth() > sys.getrecursionlimit()
    with pytest.warns(UserWarning, match="too large"):
        texts = plot_tree(model, ax=plt.gca())
    assert (len(texts), texts[0].get_visible()) == (2999, False)
    texts[0].axes.set(xlim=(-30, 30), ylim=(40, 0))
    texts[0].axes.artists[0].resize()
    assert texts[0].get_visible()
    assert texts[0].get_fontsize() > 5

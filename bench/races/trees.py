"""Decision trees."""

from bench.contenders import (
    OURS,
    Race,
    fit,
    fit_and_predict,
    learner,
    mlxtend_study,
    study,
    weighted_loop,
)
from bench.workloads import FLOAT32, THE_SIX

our_tree = learner("fastlearn.tree", "DecisionTree", random_state=0)
their_tree = learner("sklearn.tree", "DecisionTree", random_state=0)


RACES = [
    Race(
        "Tree study",
        "loss",
        (*THE_SIX, "mixed", "iris"),
        {
            OURS: study(our_tree),
            "mlxtend": mlxtend_study(their_tree, 4),
            "weighted loop": weighted_loop(their_tree, 8),
        },
        {
            ("mlxtend",): "130× on synth, 25× on each, and 40× in the mean of the five real sets",
            ("weighted loop",): "10× on synth",
        },
    ),
    Race(
        "Tree fit",
        "score",
        (*THE_SIX, FLOAT32),
        {OURS: fit(our_tree), "scikit-learn": fit(their_tree)},
        {("scikit-learn",): "15× on synth, mean 8×, none under 3×"},
    ),
    Race(
        "Tree fit, integer columns",
        "score",
        ("mixed", "small", "small_36"),
        {OURS: fit(our_tree), "scikit-learn": fit(their_tree)},
        {("scikit-learn",): "12×"},
    ),
    Race(
        "Tree",
        "loss",
        ("iris",),
        {OURS: fit_and_predict(our_tree), "scikit-learn": fit_and_predict(their_tree)},
        {("scikit-learn",): "1×"},
    ),
]

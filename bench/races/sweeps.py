"""A sweep against its own dearest setting. Here a ratio of 0.67× means 1.5 times the time."""

from bench.contenders import OURS, REPLICATES, Entry, Race, learner
from bench.races.svm import on_first, our_svm
from fastlearn import run_study


def sweep(make, grid, n_replicates, sampler):
    def enter(data):
        options = {"X_test": data.X_test, "y_test": data.y_test, "n_replicates": n_replicates}
        options |= {"sampler": sampler, "random_state": 0}
        model = make(data)
        return Entry(lambda: run_study(model, data.X, data.y, param_grid=grid, **options)[-1].loss)

    return enter


def race(work, make, grid, n_replicates=None, target="0.67×", limit=lambda enter: enter):
    """The last point of the grid is the dearest. Without `n_replicates`, it is the default study."""
    dearest = {name: values[-1:] for name, values in grid.items()}
    contenders = {OURS: grid, "the dearest alone": dearest}
    design = (n_replicates, "bootstrap") if n_replicates else (REPLICATES, "auto")
    entries = {name: limit(sweep(make, each, *design)) for name, each in contenders.items()}
    work = f"{work}, B={n_replicates}" if n_replicates else f"{work}, default study"
    return Race(work, "loss", ("synth",), entries, {("the dearest alone",): target})


TREE, KNN = learner("fastlearn.tree", "DecisionTree"), learner("fastlearn.neighbors", "KNeighbors")
RACES = [
    race("Sweep of 20 depths", TREE, {"max_depth": range(1, 21)}),
    race("Sweep of 20 depths", TREE, {"max_depth": range(1, 21)}, 50),
    race("Sweep of 25 values of k", KNN, {"n_neighbors": range(1, 26)}),
    race("Sweep of 25 values of k", KNN, {"n_neighbors": range(1, 26)}, REPLICATES),
    race(
        "Sweep of 10 forest sizes",
        learner("fastlearn.ensemble", "RandomForest"),
        {"n_estimators": range(5, 51, 5)},
        4,
    ),
    race(
        "Sweep of 3 × 3 values of C and gamma, 10,000 rows",
        our_svm,
        {"C": [0.1, 1, 10], "gamma": [0.005, 0.02, 0.08]},
        10,
        "none; nine separate solves would give about 0.11×",
        lambda enter: on_first(10_000, enter),
    ),
]

"""A sweep against its own dearest setting. Here a ratio of 0.67× means 1.5 times the time."""

from bench.contenders import OURS, REPLICATES, Entry, Race, learner
from bench.races.svm import on_first, our_svm
from fastlearn import run_study


def sweep(make, grid, n_replicates):
    def enter(data):
        options = {"X_test": data.X_test, "y_test": data.y_test, "n_replicates": n_replicates}
        options |= {"sampler": "bootstrap", "random_state": 0}
        model = make(data)
        return Entry(lambda: run_study(model, data.X, data.y, param_grid=grid, **options)[-1].loss)

    return enter


def race(work, make, grid, n_replicates=REPLICATES, target="0.67×", limit=lambda enter: enter):
    """The last point of the grid is the dearest."""
    dearest = {name: values[-1:] for name, values in grid.items()}
    contenders = {OURS: grid, "the dearest alone": dearest}
    entries = {name: limit(sweep(make, each, n_replicates)) for name, each in contenders.items()}
    return Race(
        f"{work}, B={n_replicates}", "loss", ("synth",), entries, {("the dearest alone",): target}
    )


RACES = [
    race(
        "Sweep of 20 depths",
        learner("fastlearn.tree", "DecisionTree"),
        {"max_depth": range(1, 21)},
        50,
    ),
    race(
        "Sweep of 25 values of k",
        learner("fastlearn.neighbors", "KNeighbors"),
        {"n_neighbors": range(1, 26)},
    ),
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

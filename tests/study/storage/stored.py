"""The studies that a release stores for later ones to open.

`python -m tests.study.storage.stored` writes them to the fixtures of the installed version. Those of
a release are never written again. Only public names are used here, so that any release can run it.
"""

import json
import lzma
import pickle
import sys
import warnings
from pathlib import Path
from unittest import mock

import numpy as np
from click.testing import CliRunner
from sklearn.datasets import load_wine
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fastlearn
from fastlearn import bias_variance, decompose, load_study, run_study
from fastlearn.cli import main
from fastlearn.neighbors import KNeighborsClassifier
from fastlearn.sources import Sine
from fastlearn.study import LogLoss, RepeatedCV
from fastlearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

FIXTURES = Path(__file__).parents[2] / "fixtures"
WINE = load_wine(as_frame=True).frame[::2]
X, NAMES = WINE.to_numpy()[:, :6], np.array(["=a", "b", "ç"], object)[WINE["target"]]
COMMAND = ["--model", "tree:max_depth=1,None", "--model", "knn", "--model", "naive-bayes"]
COMMAND += ["--replicates", "12", "--json"]


def library_study(**options):
    learners = {
        "tree": DecisionTreeClassifier(),
        "knn": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    }
    usual = {"n_replicates": 12, "keep_predictions": True, "return_train_loss": True}
    grid = {"tree": {"max_depth": [1, None]}}
    return run_study(learners, X, NAMES, param_grid=grid, **(usual | options))


def run_command(folder, *flags):
    return CliRunner().invoke(
        main, ["study", str(folder / "table.csv"), *COMMAND, *map(str, flags)]
    )


def facts_of(result):
    """Return all that a result tells, as plain values."""
    names = ["loss", "bias", "variance", "net_variance", "noise", "name", "model", "loss_name"]
    names += ["n_replicates", "n_untested", "train_size", "train_loss", "model_size", "path"]
    facts = {name: getattr(result, name) for name in [*names, "random_state", "varied"]}
    facts["params"] = sorted(result.params)
    facts["interval"] = result.interval("bias", 0.9)
    frame = result.per_example().reset_index()
    facts |= {f"per_example {name}": column.tolist() for name, column in frame.items()}
    if result.predictions is not None:
        facts["predictions"] = result.predictions.ravel().tolist()
    if result.test_features is not None:
        facts["test_features"] = result.test_features.ravel().tolist()
    elif result.path is not None:
        facts["train_indices"] = result.train_indices(-1).tolist()
    return facts


def results_to_pickle(folder):
    tree, small = DecisionTreeClassifier(), {"n_replicates": 9, "random_state": 2}
    unsaved = KNeighborsClassifier(weights=lambda distances: 1 / (1 + distances))
    run_study(unsaved, X, NAMES, **small).save(folder / "unsaved.zip")
    loaded = load_study(folder / "unsaved.zip")
    (folder / "unsaved.zip").unlink()
    votes = np.ma.masked_array([["a", "b", "a"], ["b", "b", "a"], ["a", "a", "a"]])
    votes[0, 1] = votes[:, 2] = np.ma.masked
    return {
        "plain": [bias_variance(tree, X, NAMES, **small)],
        "study": library_study(sampler="out_of_bag", loss=LogLoss(1e-3), random_state=1),
        "folds": [
            bias_variance(tree, X, NAMES, sampler=RepeatedCV(3), groups=np.arange(89) // 2, **small)
        ],
        "splitter": [bias_variance(tree, X, NAMES, sampler=ShuffleSplit(9), **small)],
        "source": [bias_variance(DecisionTreeRegressor(), source=Sine(), test_size=20, **small)],
        "loaded": loaded,
        "numbers": [decompose([[2.0, 3.5], [2.4, 3.1]], [2.0, 3.0], loss="squared_error")],
        "votes": [decompose(votes, ["a", "b", "a"], loss="zero_one")],
    }


def interrupted_after(n_fits):
    """Press Ctrl-C through the progress bar, which a notebook always shows."""
    counts = []

    def update(_, count):
        counts.append(count)
        if sum(counts) >= n_fits:
            raise KeyboardInterrupt

    return mock.patch("tqdm.tqdm.update", update)


def study_of_many_classes():
    rng, y = np.random.default_rng(0), np.arange(520) % 130
    X = rng.normal(rng.normal(size=(130, 3))[y], 0.2)
    options = {"sampler": "bootstrap", "n_replicates": 12, "random_state": 0}
    return run_study(
        KNeighborsClassifier(1), X[:390], y[:390], X_test=X[390:], y_test=y[390:], **options
    )


def write_many_classes(folder):
    (study := study_of_many_classes()).save(folder / "many_classes.zip")
    (folder / "many_classes.pickle.xz").write_bytes(lzma.compress(pickle.dumps(study, protocol=5)))


def write(folder):
    (folder / "expected.json").touch(exist_ok=False)
    write_many_classes(folder)
    results = results_to_pickle(folder)
    results["saved"] = library_study(sampler="stratified", train_sizes=[30, 1.0], random_state=1)
    results["saved"].notes = ["a note"]
    results["checkpoint"] = library_study(loss="brier", random_state=5)
    expected = {name: [facts_of(result) for result in each] for name, each in results.items()}
    results.pop("saved").save(folder / "study.zip")
    del results["checkpoint"]
    (folder / "results.pickle").write_bytes(pickle.dumps(results, protocol=5))

    table = WINE[["alcohol", "ash", "hue"]].assign(colour=np.array(list("rgb"))[np.arange(89) % 3])
    table.loc[::7, ["ash", "colour"]] = None
    table.assign(kind=WINE["target"]).to_csv(folder / "table.csv", index=False)
    expected["command"] = json.loads(run_command(folder, "--seed", 3).stdout)["results"]
    with mock.patch.dict(sys.modules, ipykernel=sys):
        with interrupted_after(29):
            run_command(folder, "--seed", 3, "--checkpoint", folder / "command.checkpoint")
        try:
            with interrupted_after(13):
                library_study(
                    loss="brier", random_state=5, checkpoint=folder / "library.checkpoint"
                )
        except KeyboardInterrupt:
            (folder / "expected.json").write_text(json.dumps(expected))


if __name__ == "__main__":
    target = FIXTURES / fastlearn.__version__
    target.mkdir(exist_ok=True)
    with warnings.catch_warnings(action="ignore"):
        write(target)

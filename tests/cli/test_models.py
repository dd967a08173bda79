"""The default models, and models by import path."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from fastlearn.cli import _defaults, main
from tests.cli.test_runs import MIXED, results

WORDS = MIXED.replace(",0\n", ",ash\n").replace(",1\n", ",elm\n").replace(",2\n", ",oak\n")


def names(outcome):
    return [row["model"] for row in results(outcome)]


def test_the_default_models_of_a_regression(run):
    outcome = run(MIXED, "--json", "--task", "regression", model=None)
    assert names(outcome) == ["tree", "knn", "ridge", "boosting", "baseline"]


def test_the_baseline_predicts_the_commonest_class(run):
    rows = "".join(f"{n % 7},{'pq'[n % 4 == 0]}\n" for n in range(800))
    (row,) = results(run("x,y\n" + rows, "--json", model="baseline"))
    assert (row["loss"], row["variance"]) == (pytest.approx(0.25, abs=0.01), 0)


def test_logistic_regression_takes_every_penalty(run):
    l2, l1 = results(run(WORDS, "--json", "--loss=brier", model="logistic:alpha=30:l1_ratio=0,1"))
    assert l2["loss"] != l1["loss"]


def test_boosting_is_left_out_where_it_would_take_long(run, monkeypatch):
    monkeypatch.setattr(_defaults, "_MOST_BOOSTED_CELLS", 500)  # 120 rows, 2 columns, 3 classes
    outcome = run(WORDS, "--json", model=None)
    assert "boosting" not in names(outcome)
    assert "--model boosting runs it" in outcome.stderr


@pytest.mark.parametrize(
    ("flags", "may_stop"),
    [
        ([], True),
        (["--ordered"], True),
        (["--replicates", "30"], False),
        (["--sampler", "disjoint"], False),
        (["--model", "boosting:n_estimators=2"], False),
    ],
)
def test_a_long_default_comparison_stops_once_it_has_settled(
    monkeypatch, tmp_path, flags, may_stop
):
    monkeypatch.setattr(_defaults, "_MANY_BOOSTED_CELLS", 500)
    monkeypatch.setattr(_defaults, "_PRECISION", 0.9)
    (path := tmp_path / "table.csv").write_text(WORDS)
    outcome = CliRunner().invoke(main, ["study", str(path), "--json", "--seed", "0", *flags])
    assert ("settled to 90%" in outcome.stderr) == may_stop
    assert not may_stop or results(outcome)[0]["n_replicates"] < 200
    assert outcome.exit_code == 0


def test_a_checkpoint_keeps_the_default_models_that_it_was_begun_with(run):
    flags = ["--json", "--checkpoint", "kept"]
    earlier = results(run(WORDS, *flags, *(f"--model={n}" for n in ("tree", "knn")), model=None))
    assert results(run(WORDS, *flags, model=None)) == earlier


@pytest.mark.parametrize(
    "model",
    [
        "lightgbm.LGBMClassifier:n_estimators=20:min_child_samples=2:num_leaves=2,8",
        "xgboost.XGBClassifier:n_estimators=10:max_depth=1,3",
        "sklearn.linear_model.LogisticRegression:C=0.0001,1",
        "fastlearn.tree.DecisionTreeClassifier:max_depth=1,None",
    ],
)
def test_any_estimator_by_its_import_path(run, model):
    simple, rich = results(run(WORDS, "--json", model=model))
    assert simple["model"] == rich["model"] == model.partition(":")[0]
    assert rich["loss"] < simple["loss"]


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ("nowhere.Model", "No module named 'nowhere'"),
        ("sklearn.svm.Nothing", "has no attribute 'Nothing'"),
        ("math.sqrt", "not the class of a scikit-learn estimator"),
        ("sklearn.cluster.KMeans", "neither a classifier nor a regressor"),
        ("sklearn.ensemble.VotingClassifier", "needs arguments"),
        ("sklearn.semi_supervised.SelfTrainingClassifier", "needs arguments"),
        ("sklearn.svm.LinearSVR", "is for regression"),
        ("sklearn.svm.LinearSVC:depth=1", "Invalid parameter 'depth'"),
    ],
)
def test_a_bad_import_path_is_refused(run, model, cause):
    outcome = run(WORDS, model=model)
    assert outcome.exit_code == 1
    assert cause in outcome.stderr.splitlines()[-1]


def test_a_parameter_that_cannot_be_checked_is_named(run):
    outcome = run(WORDS, model="lightgbm.LGBMClassifier:n_estimators=2:num_leafs=4")
    assert outcome.exit_code == 0
    assert "does not list 'num_leafs'" in outcome.stderr


def test_the_users_own_module_is_found_and_may_print(tmp_path):
    Path(tmp_path, "data.csv").write_text(WORDS)
    Path(tmp_path, "mine.py").write_text(
        "from sklearn.naive_bayes import GaussianNB\n"
        "class Chatty(GaussianNB):\n"
        "    def fit(self, X, y):\n"
        "        print('fitting', flush=True)\n"
        "        return super().fit(X, y)\n"
    )
    words = "study data.csv --model mine.Chatty --replicates 30 --jobs 2 --json"
    command = [sys.executable, "-P", "-m", "fastlearn", *words.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert json.loads(done.stdout)["results"][0]["model"] == "mine.Chatty"
    assert "fitting" in done.stderr

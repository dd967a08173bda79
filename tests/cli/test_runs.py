import errno
import json
import socket
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from fastlearn import Study, load_study
from fastlearn.cli import main
from fastlearn.cli._encoding import table_encoder
from fastlearn.cli._models import ModelSpec, models_for
from fastlearn.cli._options import SAMPLERS, TASK_OF_LOSS
from tests.cli.files import CLEAN

MIXED = "size,colour,y\n" + "".join(
    f"{'?' if n % 11 == 0 else n % 17},{'rgb?'[n % 4]},{(n % 17 > 8) + (n % 4 == 0)}\n"
    for n in range(120)
)


def results(outcome):
    assert outcome.exit_code == 0, outcome.stderr
    return json.loads(outcome.stdout)["results"]


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_every_model_shares_work_on_categories_and_gaps(run, task):
    ensembles = ("forest", "extra-trees", "bagging", "adaboost", "boosting")
    names = [name + ":n_estimators=3" * (name in ensembles) for name in models_for(task)]
    flags = [part for name in names for part in ("--model", name)]
    found = results(run(MIXED, "--json", "--task", task, *flags))
    # These three do not follow each replicate's own scales, or its own values in the gaps.
    paths = dict.fromkeys(("svm", "linear", "ridge"), "partly shared") | {"baseline": "refit"}
    paths["logistic"] = "partly shared"  # A tiny part may lack a class or be separable.
    assert [(row["model"], row["path"]) for row in found] == [
        (name, paths.get(name, "shared")) for name in models_for(task)
    ]


def test_each_replicate_standardises_its_own_rows(run):
    run(MIXED, "--model", "knn:n_neighbors=1,3", "--out", "out")
    result = load_study("out/study.zip")[-1]
    assert result.varied == {"n_neighbors": 3}
    assert [name for name, _ in result.replicate_estimator(0).steps] == ["preprocess", "model"]


def test_boosting_keeps_categories_that_look_like_numbers():
    X = pd.DataFrame({"code": pd.Categorical(["1", "2", "3"] * 2), "size": range(6)})
    model = ModelSpec("boosting", {"n_estimators": 1}).estimator("regression").fit(X, range(6))
    assert model.is_categorical_.tolist() == [True, False]


def test_results_keep_their_order_and_do_not_depend_on_their_company(run):
    names = ["tree:max_features=1", "knn:metric=gower", "tree:max_features=1.0", "knn", "knn"]
    names.append("bagging:estimator=knn:estimator__n_neighbors=1")
    together = results(run(MIXED, "--json", *(part for n in names for part in ("--model", n))))
    assert together == [results(run(MIXED, "--json", "--model", name))[0] for name in names]


def test_the_default_models(run):
    found = results(run(CLEAN, "--json", model=None))
    assert [row["model"] for row in found] == [
        "tree",
        "knn",
        "naive-bayes",
        "logistic",
        "boosting",
        "baseline",
    ]


def test_row_weights_weigh_the_fits_and_the_loss(run):
    top = "@relation r\n@attribute x real\n@attribute y {p,q}\n@data\n"
    rows = "".join(f"{n % 2},{'q,{1000}' if n % 5 == 0 else 'p'}\n" for n in range(200))
    found = results(run(top + rows, "--json", "--sampler", "bootstrap", name="a.arff", model=None))
    assert [row["model"] for row in found] == [
        "tree",
        "naive-bayes",
        "logistic",
        "boosting",
        "baseline",
    ]
    assert all(row["loss"] < 0.01 for row in found)  # without the weights, it is 0.2


def test_the_rarest_of_many_categories_share_a_column():
    X = pd.DataFrame({"c": pd.Categorical([*map(str, range(1100)), *["1099"] * 5, None])})
    encoded = table_encoder(X, "one-hot").fit_transform(X)
    assert encoded.shape == (1106, 1001)
    assert sorted(encoded.sum(axis=0))[-3:] == [1, 6, 100]


def test_a_test_file_with_other_labels_is_refused(run):
    Path("test.csv").write_text("size,colour,y\n1,r,elm\n2,g,elm\n")
    outcome = run(MIXED, "--test", "test.csv", "--task", "classification")
    assert outcome.exit_code == 1
    assert "'elm'" in outcome.stderr.splitlines()[-1]


@pytest.mark.parametrize("loss", TASK_OF_LOSS)
def test_losses(run, loss):
    assert results(run(MIXED, "--json", "--loss", loss))[0]["loss_name"] == loss


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_samplers(run, sampler):
    size = ("--train-size", "9") if sampler == "disjoint" else ()
    expected = "over 30 replicates" if sampler == "auto" else f"10 {sampler} replicates"
    assert expected in run(CLEAN, "--sampler", sampler, *size).stdout


def test_out_saves_the_study_and_keeps_text_as_text(run):
    content = CLEAN.replace("kind", "=1+").replace("5.1,3.5,1.4,0.2,=1+ 0", "5.1,3.5,1.4,0.2,")
    (row,) = results(run(content, "--json", "--out", "out"))
    saved = load_study("out/study.zip")
    assert saved[0].loss == row["loss"]
    assert "'species'" in saved.notes[0]
    assert pd.read_csv("out/results.csv")["loss"].item() == pytest.approx(row["loss"])
    assert list(pd.read_csv("out/classes.csv")["class"]) == ["'=1+ 0", "'=1+ 1", "'=1+ 2"]
    assert list(pd.read_csv("out/examples.csv")["row"]) == list(saved[0].test_indices + 2)
    assert CliRunner().invoke(main, ["report", "out"]).exit_code == 0
    assert all("<html" in Path("out", name).read_text() for name in ("report.html", "study.html"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--out", "."), "exists already"),
        (("--out", "results.csv/inner"), "Cannot write"),
        (("--checkpoint", "results.csv"), "results.csv"),
        (("--target", "specie"), "Did you mean 'species'?"),
        (("--model", "ridge"), "is for regression"),
        (("--replicates", "0"), "--replicates"),
    ],
    ids=range(6),
)
def test_a_refusal_changes_no_file(run, flags, message):
    Path("results.csv").write_text("mine")
    result = run(CLEAN, *flags)
    assert result.exit_code != 0
    assert result.stdout == ""
    assert message in result.stderr.splitlines()[-1]
    assert "Usage" not in result.stderr
    assert Path("results.csv").read_text() == "mine"


def test_a_full_disk_loses_no_result(run, monkeypatch):
    def save(self, path):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Study, "save", save)
    result = run(CLEAN, "--out", "out")
    assert (result.exit_code, result.stdout) == (1, run(CLEAN).stdout)
    assert "No space left" in result.stderr.splitlines()[-1]
    assert not list(Path("out").iterdir())


def test_ctrl_c(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("fastlearn.cli._running.run_study", interrupt)
    result = run(CLEAN, "--checkpoint", "progress")
    assert result.exit_code == 130
    assert result.stderr.endswith("Interrupted. The same command resumes from the checkpoint.\n")


def test_a_checkpoint_is_extended(run):
    run(MIXED, "--checkpoint", "progress", "--replicates", "31", model=None)
    assert load_study("progress")[0].n_replicates == 31
    resumed = run(MIXED, "--json", "--checkpoint", "progress", "--replicates", "40", model=None)
    assert results(resumed) == results(run(MIXED, "--json", "--replicates", "40", model=None))


def test_a_file_sorted_by_date_is_tested_on_its_latest_rows(run):
    walk = np.random.default_rng(0).normal(size=(200, 2)).cumsum(axis=0)
    days = pd.date_range("2021-03-01", periods=200)
    content = pd.DataFrame({"day": days, "x": walk[:, 0], "y": walk[:, 1]}).to_csv(index=False)
    ordered, shuffled = (
        run(content, "--json", "--out", "out"),
        run(content, "--json", "--no-ordered"),
    )
    assert pd.read_csv("out/examples.csv")["row"].tolist() == [*range(151, 201)]
    assert ordered.stderr.count("--no-ordered treats them as independent") == 1
    assert "time order" in " ".join(json.loads(ordered.stdout)["notes"])
    assert "time order" in Path("out/report.html").read_text(encoding="utf-8")
    assert results(ordered)[0]["loss"] > 3 * results(shuffled)[0]["loss"]


def test_precision_stops_the_command_early(run):
    assert (
        results(run(MIXED, "--json", "--replicates", "200", "--precision", "0.5"))[0][
            "n_replicates"
        ]
        < 200
    )


def test_a_cluster_gives_the_local_result(run):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=1, processes=False, **settings) as cluster:
        remote = run(MIXED, "--json", "--scheduler", cluster.scheduler_address, model=None)
    assert results(remote) == results(run(MIXED, "--json", model=None))


def test_a_cluster_with_no_worker_yet_is_waited_for(run):
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    with distributed.LocalCluster(n_workers=0, processes=False, **settings) as cluster:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        remote = run(CLEAN, "--json", "--scheduler", cluster.scheduler_address)
    assert "has no worker yet" in remote.stderr
    assert results(remote) == results(run(CLEAN, "--json"))


def test_no_scheduler_and_no_dask(run, monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr("fastlearn.cli._scheduler._CONNECT_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        (line,) = run(CLEAN, "--scheduler", address).stderr.splitlines()
        assert "Cannot reach --scheduler" in line
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "fastlearn[dask]" in run(CLEAN, "--scheduler", address).stderr


def test_warmup_reports_each_step():
    result = CliRunner().invoke(main, ["warmup", "--model", "ridge"])
    assert result.exit_code == 0
    assert "[1/1] ridge, regression" in result.stderr

import json
import re
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from bench.workloads import data_file
from fastlearn import bias_variance
from fastlearn.cli import main
from fastlearn.study import load_study
from fastlearn.tree import DecisionTreeClassifier
from tests.cli.files import CLEAN, ROWS, X, Y
from tests.processes import run_python


def test_json_holds_the_librarys_result(run):
    document = json.loads(run(CLEAN, "--json", "--model", "tree:max_depth=1,None").stdout)
    assert document["data"] == {
        "rows": 150,
        "features": 4,
        "target": "species",
        "task": "classification",
    }
    for row, depth in zip(document["results"], (1, None), strict=True):
        expected = bias_variance(
            DecisionTreeClassifier(max_depth=depth), X, Y, n_replicates=10, random_state=0
        )
        assert (row["model"], row["params"]) == ("tree", {"max_depth": depth})
        for term in ("loss", "bias", "variance", "net_variance", "noise"):
            assert row[term] == getattr(expected, term)


def test_the_table_and_the_notes(run):
    result = run(CLEAN)
    decision, table, _ = result.stdout.split("\n\n")
    assert re.findall(r"^\w+", decision, re.MULTILINE) == ["Best", "Next", "Rows"]
    assert decision.isascii()
    assert table.split()[:4] == ["model", "loss", "bias", "variance"]
    assert "'species': classification" in result.stderr


def test_the_decision_is_in_the_json_and_the_files(run):
    document = json.loads(run(CLEAN, "--json", "--out", "out", model="tree:max_depth=1,3").stdout)
    study = load_study("out/study.zip")
    assert document["results"][document["best"]]["loss"] == study[1].loss < study[0].loss
    assert document["baseline_loss"] == pytest.approx(2 / 3, abs=0.03)
    advice = study[1].advice()
    pd.testing.assert_frame_equal(pd.DataFrame(document["advice"]), advice, check_dtype=False)
    saved = pd.read_csv("out/advice.csv")
    assert set(saved.pop("model")) == {study[1].name}
    pd.testing.assert_frame_equal(saved, advice, check_dtype=False)
    printed = CliRunner().invoke(main, ["report", "out"]).stdout
    assert " ".join(printed.split()).startswith(f"Best The best is {study[1].name}")


def test_a_label_cannot_command_the_terminal(run):
    printed = run(CLEAN.replace("kind", "\x1b[2J木"), "--task", "classification").stdout
    assert "\\x1b[2J木" in printed


def test_notes_are_said_once_and_kept_everywhere(run):
    rows = [f"{at},{row}" for at, row in enumerate(ROWS)]
    result = run("\n".join(["id,a,b,c,d,species", *rows]), "--json", "--out", "out")
    notes = json.loads(result.stdout)["notes"]
    (note,) = [each for each in notes if "identifier: id" in each]
    assert result.stderr.count(note) == 1
    saved = load_study("out/study.zip")
    assert saved.notes + saved[0].remarks == notes
    assert note in Path("out/report.html").read_text(encoding="utf-8")


def test_a_test_file_as_uci_writes_it(run):
    Path("data.test").write_text("|1x3 Cross validator\n" + ".\n".join(ROWS[1::2]) + ".\n")
    result = run("\n".join(ROWS[::2]), "--test", "data.test", "--json")
    test = {"X_test": X[1::2], "y_test": Y[1::2], "n_replicates": 10, "random_state": 0}
    expected = bias_variance(DecisionTreeClassifier(), X[::2], Y[::2], **test)
    assert json.loads(result.stdout)["results"][0]["loss"] == expected.loss


def test_counts_are_of_the_file(run):
    rows = [
        f"{'?' if n % 9 == 0 else n % 20},{'xyz'[n % 3]},{'' if n == 5 else n % 2}"
        for n in range(60)
    ]
    result = run("\n".join(["number,text,y", *rows]), "--json")
    assert json.loads(result.stdout)["data"] == {
        "rows": 60,
        "features": 2,
        "target": "y",
        "task": "classification",
    }
    assert "left out: 1." in result.stderr
    assert "one-hot encoded: text." in result.stderr


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("", (), "no data"),
        (CLEAN.replace("4.9,3.0", "4.9,3.O"), (), "has '3.O' in data row 2 of data.csv"),
        (CLEAN, ("--test", "data.csv"), "very rows of the training file"),
        (CLEAN, ("--task", "regression"), "Regression needs numbers"),
        (CLEAN, ("--model", "shrub"), "Unknown model 'shrub'"),
        (CLEAN, ("--model", "tree:max_depth"), "Cannot read 'max_depth'"),
        (CLEAN, ("--model", "tree:depth=2"), "Invalid parameter 'depth'"),
        (CLEAN, ("--model", "tree:max_depth=0"), "'max_depth' parameter"),
    ],
    ids=range(8),
)
def test_a_mistake_is_one_line(run, content, flags, message):
    result = run(content, *flags)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("model", ["knn:n_neighbors=3", "svm:C=10"])
def test_distances_get_scaled_numbers_without_gaps(run, model):
    def loss(factor):
        rows = [
            f"{'?' if n == 7 else n % 10},{n * 37 % 101 * factor},{n % 10 > 4}" for n in range(300)
        ]
        result = run("\n".join(["signal,noise,y", *rows]), "--json", "--model", model)
        assert "standardised" in result.stderr
        return json.loads(result.stdout)["results"][0]["loss"]

    assert loss(1) == loss(1024) < 0.1


def test_demo():
    assert "tree:max_depth=None" in CliRunner().invoke(main, ["demo"]).stdout


def test_help_does_not_import_the_heavy_libraries():
    code = "import sys, fastlearn.cli; print({'numba', 'sklearn', 'pandas'} & set(sys.modules))"
    assert run_python(code) == "set()"


@pytest.mark.parametrize(
    ("name", "rows", "features", "task", "loss"),
    [
        ("letter", 20_000, 16, "classification", 0.155),
        ("adult", 48_842, 14, "classification", 0.19),
        ("casp", 45_730, 9, "regression", 28.5),
    ],
)
def test_real_data(name, rows, features, task, loss):
    arguments = ["study", str(data_file(name)), "--replicates", "10", "--seed", "0", "--json"]
    arguments += ["--sampler", "bootstrap"]
    document = json.loads(CliRunner().invoke(main, [*arguments, "--model", "tree"]).stdout)
    assert [document["data"][key] for key in ("rows", "features", "task")] == [rows, features, task]
    assert document["results"][0]["loss"] == pytest.approx(loss, rel=0.06)


def test_a_failure_in_the_study_names_its_model(run):
    result = run(CLEAN, "--model", "tree", "--model", "knn:n_neighbors=500")
    assert result.exit_code == 1
    assert "of the study of knn(n_neighbors=500)" in result.stderr.splitlines()[-1]


def test_an_infinite_parameter_is_valid_json(run):
    document = json.loads(
        run(CLEAN, "--json", model="knn:p=inf").stdout, parse_constant=pytest.fail
    )
    assert document["results"][0]["params"] == {"p": "inf"}

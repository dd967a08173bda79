import gzip
import json

import pytest
from click.testing import CliRunner

from bench.workloads import data_file
from fastlearn import bias_variance
from fastlearn.cli import main
from fastlearn.tree import DecisionTreeClassifier
from tests.cli.files import CLEAN, X, Y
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
    assert result.stdout.split()[:4] == ["model", "loss", "bias", "variance"]
    assert "'species': classification" in result.stderr


@pytest.mark.parametrize(
    ("target", "flags", "task"),
    [
        (lambda row: row % 30, (), "classification"),
        (lambda row: f"{row % 3}.0", (), "classification"),
        (lambda row: row % 31, (), "regression"),
        (lambda row: row % 3 + 0.5, (), "regression"),
        (lambda row: row % 3, ("--task", "regression"), "regression"),
        (lambda row: row % 3 + 0.5, ("--task", "classification"), "classification"),
    ],
)
def test_the_task(run, target, flags, task):
    content = "x,y\n" + "".join(f"{row},{target(row)}\n" for row in range(200))
    assert json.loads(run(content, "--json", *flags).stdout)["data"]["task"] == task


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (gzip.compress(CLEAN.encode()), "data.csv.gz"),
        (CLEAN.replace(",", "\t"), "data.tsv"),
        (CLEAN.replace(",", ";"), "data.csv"),
        (CLEAN.replace(",", ", "), "data.csv"),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), "data.csv"),
        ("Iris measurements\n\n" + CLEAN + ",,,,\n\n", "data.csv"),
        (CLEAN.replace("\n", ",\n"), "data.csv"),
        (CLEAN, "it's [1]*.csv"),
    ],
    ids=range(8),
)
def test_files_as_people_save_them(run, content, name):
    assert run(content, "--json", name=name).stdout == run(CLEAN, "--json").stdout


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("", lambda n: f"{'uv'[n % 2]},{'xyz'[n % 3]},{'pq'[n % 2]}"),
        ("0,1,2\n", lambda n: f"{n},{n % 7},{n % 2}"),
        (
            "doors,b,y\n",
            lambda n: f"{['2', '3', '4', '5more'][n % 4]},{n},{['1', '2', '3', '4+'][n % 4]}",
        ),
    ],
    ids=["text without a header", "numbered header", "numbers among categories"],
)
def test_every_row_is_read(run, header, row):
    data = json.loads(run(header + "\n".join(map(row, range(40))), "--json").stdout)["data"]
    assert (data["rows"], data["task"]) == (40, "classification")


def test_counts_are_of_the_file(run):
    rows = [
        f"{'?' if n % 9 == 0 else n},{'xyz'[n % 3]},{'' if n == 5 else n % 2}" for n in range(60)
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
        ("a,b\n", (), "no data"),
        (CLEAN + "1,2,3,4,kind 0,9\n" * 10, (), "Line 152 of data.csv has 6 fields"),
        (CLEAN + "1,2\n", (), "same number of fields"),
        (CLEAN.replace(",", " | ").replace("|", " "), (), "only one column"),
        (CLEAN.replace(",", ";").replace(".", ","), (), "Column 'a' is mostly numbers"),
        (CLEAN.replace("4.9,3.0", "4.9,3.O"), (), "data row 2 of data.csv has '3.O'"),
        (CLEAN.replace("4.9,3.0", "4.9,inf"), (), "'b' is infinite in data row 2"),
        (CLEAN.replace("kind", "espèce").encode("latin-1"), (), "UTF-8"),
        ("a,y\n1,k\n2,k\n", (), "two or more values"),
        ("a,b,y\n1,2,\n3,4,\n", (), "The target 'y'"),
        (CLEAN, ("--task", "regression"), "Regression needs numbers"),
        (CLEAN, ("--model", "shrub"), "Unknown model 'shrub'"),
        (CLEAN, ("--model", "tree:max_depth"), "Cannot read 'max_depth'"),
        (CLEAN, ("--model", "tree:depth=2"), "Invalid parameter 'depth'"),
        (CLEAN, ("--model", "tree:max_depth=0"), "'max_depth' parameter"),
    ],
    ids=range(16),
)
def test_a_mistake_is_one_line(run, content, flags, message):
    result = run(content, *flags)
    assert (result.exit_code, result.stdout) == (1, "")
    assert message in result.stderr.splitlines()[-1]


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        (CLEAN + "1,2,3,4,Kind 0.\n", "'kind 0', 'Kind 0.'"),
        (CLEAN + "876,458,563,179,Total\n", "looks like a total"),
        ("id,y\n" + "".join(f"row{n},{n % 2}\n" for n in range(40)), "like an identifier"),
    ],
    ids=range(3),
)
def test_doubtful_text_gets_a_warning(run, content, warning):
    assert warning in run(content).stderr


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

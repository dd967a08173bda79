"""Files that could be read in two ways keep their data, and say which way was taken."""

import json
from pathlib import Path

import duckdb
import pandas as pd
import pytest
import zstandard

from fastlearn.cli._dataset import make_dataset
from fastlearn.cli._options import Layout, Roles
from fastlearn.cli._reading import read_tables
from tests.cli.files import CLEAN, ROWS

N = 60


def table(c=("u", "v"), y=("yes", "no"), header="c,a,y\n"):
    """Return a file whose columns c and y repeat these cells."""
    return header + "".join(f"{c[n % len(c)]},{n % 7}.25,{y[n % len(y)]}\n" for n in range(N))


@pytest.fixture
def read(tmp_path):
    def dataset(*contents, name="data.csv", **flags):
        paths = [tmp_path / f"{at}{name}" for at in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            if callable(content):
                content(str(path))
            else:
                path.write_text(content, encoding="utf-8")
        roles = Roles(**{key: flags.pop(key) for key in Roles._fields if key in flags})
        layout = Layout(**flags)
        return make_dataset(read_tables(paths, layout), layout, roles)

    return dataset


def warnings_of(data):
    return " ".join(note for note in data.notes if note.startswith("Warning"))


def parquet(frame, metadata="{}"):
    def write(path):
        with duckdb.connect() as connection:
            connection.register("frame", frame)
            connection.execute(
                f"COPY frame TO '{path}' (FORMAT parquet, KV_METADATA {{pandas: '{metadata}'}})"
            )

    return write


def test_a_header_may_have_the_names_that_duckdb_makes_up(read):
    assert read(table(header="column1,column2,column3\n")).n_rows == N
    data = read("Title, 2020\n" + table(range(N), header="column0,column1,column2\n"))
    assert list(data.train.X) == ["column0", "column1"]
    assert "no header" not in " ".join(data.notes)


@pytest.mark.parametrize(
    "cells",
    [
        [f"{n}th" for n in range(4, 16)],
        [f"{n}A" for n in range(20)],
        *([form.format(n) for n in range(20)] for form in ("¥{}", "R${}.50", "USD {}")),
        [f"{n} {'kg' if n % 2 else 'g'}" for n in range(20)],
        ["1.5", "-", "2.5", "n.d.", "<LOD", "3.5", "4.5", "-", "-", "-"],
        ["1.5", "-", "-", "-", "2.5", "-", "-", "-"],
        ["1", "2", "3", "."],
        ["2", "3", "4", "5more"],
        ["10²", "10³", "5"],
        ["2020-01-01", "2020-01-02"],
        ["01/02/2020", "03/04/2020"],
    ],
    ids=range(13),
)
def test_numbers_and_dates_that_stay_categories_get_a_warning(read, cells):
    data = read(table(cells))
    assert set(data.train.X["c"]) == set(cells)
    assert "--categorical c" in warnings_of(data)
    assert not warnings_of(read(table(cells), categorical=("c",)))


def test_plain_categories_get_no_warning(read):
    assert not warnings_of(read(table(["A11", "A12", "kind 2", "18-24"], ["<=50K", ">50K"])))
    assert not warnings_of(read(table(header=""), header=False))


def test_recurring_dates_are_days_if_asked_or_declared(read):
    dates = ["1970-01-02", "1970-01-03"]
    assert set(read(table(dates), date_format="ISO8601").train.X["c"]) == {1, 2}
    frame = pd.DataFrame({"c": pd.to_datetime(dates * 4), "y": list("pq") * 4})
    assert set(read(parquet(frame), name=".parquet").train.X["c"]) == {1, 2}
    arff = "@relation r\n@attribute c date\n@attribute a real\n@attribute y {yes,no}\n@data\n"
    assert set(read(table(dates, header=arff), name=".arff").train.X["c"]) == {1, 2}


@pytest.mark.parametrize("cells", [["1.1", "1.10", "01"], [str(2**60), str(2**60 + 1)]])
def test_categories_and_labels_keep_their_spelling(read, cells):
    content = table(cells, cells).replace("\n", "\n?,?,?\n", 1)
    data = read(content, categorical=("c",), task="classification")
    assert list(data.train.X["c"]) == list(data.train.y) == cells * (N // len(cells))


def test_labels_that_are_one_number_stay_one(read):
    data = read(table(y=["1", "1.0", "10", "2"]), table(y=["2.00", "1"]), task="classification")
    assert (set(data.train.y), set(data.test.y)) == ({1, 2, 10}, {1, 2})


def test_parquet_integers_keep_their_digits(read):
    frame = pd.DataFrame({"c": [2**60, 2**60 + 1], "y": [2**60, 2**60 + 1]})
    data = read(parquet(frame), name=".parquet", categorical=("c",))
    assert list(data.train.X["c"]) == list(data.train.y) == [str(2**60), str(2**60 + 1)]


@pytest.mark.parametrize("header", ["C,a,y\n", ""])
def test_a_test_file_of_numbers_matches_text(read, header):
    cells = ["1.0", "02"]
    data = read(table([*cells, "x"], [*cells, "x"]), table(cells, cells, header))
    assert set(data.test.X["c"]) == set(data.test.y) == set(cells)


def test_a_stored_index_is_left_out(read):
    frame = pd.DataFrame({"a": [0.5, 1.5], "y": ["p", "q"], "customer": [7, 9]})
    write = parquet(frame, json.dumps({"index_columns": ["customer"]}))
    data = read(write, name=".parquet.gzip")
    assert (data.target, list(data.train.X)) == ("y", ["a"])
    assert "left out: customer" in " ".join(data.notes)
    assert list(read(write, name=".parquet", numeric=("customer",)).train.X) == ["a", "customer"]


@pytest.mark.parametrize("at", [0, 1, 30, N + 1])
@pytest.mark.parametrize("first", ["#N/A", "#ff0000", '"two\n# lines"'])
def test_a_comment_changes_no_row(read, at, first):
    rows = [
        "c,a,y",
        *(f"{[first, 'red'][n % 2]},{n}.5,{['C#', 'C', 'Go'][n % 3]}" for n in range(N)),
    ]
    clean = read("\n".join(rows))
    data = read("\n".join([*rows[:at], '# made, on a 5" disk', *rows[at:]]))
    pd.testing.assert_frame_equal(data.train.X, clean.train.X)
    assert list(data.train.y) == ["C#", "C", "Go"] * (N // 3)


def test_a_marked_line_as_wide_as_the_table(read):
    assert read(CLEAN.replace("a,b", "#a,b")).target == "species"
    assert read("# one, two, three, four, five\n" + CLEAN).target == "species"
    assert (
        read(CLEAN.replace("kind ", "").replace(",", " ") + "# 1 2 3 4", separator="space").n_rows
        == 150
    )


def test_a_numeric_mark_among_other_marks(read):
    data = read(table(["-999.0", "-999", " ?", "5"]), missing=("-999",))
    assert list(data.train.X["c"].dropna()) == [5] * (N // 4)


def test_a_mark_may_be_a_value(read):
    content = table(["null", "x"], ["NA", "EU", "AS"])
    assert "--not-missing NA" in " ".join(read(content).notes)
    arff = "@relation r\n@attribute c {null,x}\n@attribute a real\n@attribute y {NA,EU,AS}\n@data\n"
    frame = pd.DataFrame({"c": ["null", "x", "x"], "y": ["NA", "EU", "AS"]})
    for data in (
        read(content, not_missing=("NA", "null")),
        read(content.replace("c,a,y\n", arff), name=".arff"),
        read(parquet(frame), name=".parquet"),
    ):
        assert (set(data.train.X["c"]), set(data.train.y)) == ({"null", "x"}, {"NA", "EU", "AS"})


@pytest.mark.parametrize(
    ("contents", "flags", "warning"),
    [
        ([table([1, 2], header="2019,2020,y\n")], {}, "add --header"),
        ([table([1, 2], [n + 0.5 for n in range(N)], "400,410,420\n")], {}, "add --header"),
        ([table([1, 2], header="x,0.5,yes\n")], {}, "add --no-header"),
        ([table([1, 2], [0, 1], "x,0.5,1\n")], {}, "add --no-header"),
        ([table(), table(["U", "v"])], {}, "only the test file has, in 30 of its 60 rows: U"),
        ([table(y=[1.5, 2]) + ",,105\n"], {}, "a target and no features"),
        ([table(y=["p", "q", "", "", ""])], {}, "--target"),
        ([table([20200101, 20200102])], {"date_format": "%Y%m%d"}, "%Y%m%d is not used"),
        ([table(y=[*range(N - 1), "x"])], {"task": "classification"}, "read as labels"),
    ],
    ids=range(9),
)
def test_warnings(read, contents, flags, warning):
    assert warning in warnings_of(read(*contents, **flags))


def test_a_plain_file_without_a_header_gets_only_a_note(read):
    data = read("\n".join(ROWS))
    assert "--header" in " ".join(data.notes)
    assert not warnings_of(data)


@pytest.mark.parametrize(
    ("content", "flags", "status", "message"),
    [
        (CLEAN, "--checkpoint same --out same", 1, "another --checkpoint"),
        (CLEAN, "--checkpoint same --out same/inner", 1, "another --checkpoint"),
        (CLEAN, "--checkpoint absent/progress", 1, "no folder absent"),
        (CLEAN, "--date-format %Q", 1, "--date-format %Q"),
        (CLEAN, "--thousands .", 1, "--decimal ,"),
        (CLEAN, "--missing NA --not-missing NA", 1, "Both"),
        (CLEAN, "--quote ab", 2, "one ASCII character"),
        (CLEAN, "--test-size 25%", 2, "such as 0.25"),
        ("Iris, 1936, by, Fisher, final\n" + CLEAN, "", 1, "add --skip 1;"),
        (CLEAN.replace("a,b,", "b,"), "", 1, "--skip 1 --no-header --drop 1"),
    ],
    ids=range(10),
)
def test_a_refusal_comes_before_any_work(run, content, flags, status, message):
    result = run(content, *flags.split())
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, [path.name for path in Path().iterdir()]) == (status, ["data.csv"])
    assert message in line


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sampler out_of_bag --test data.csv", "takes no --test."),
        ("--test-size 500", "--test-size 500 leaves"),
        ("--sampler disjoint --train-size 50", "Lower --replicates or --train-size."),
    ],
)
def test_the_librarys_errors_name_flags(run, flags, message):
    assert message in run(CLEAN, *flags.split()).stderr.splitlines()[-1]


def test_examples_have_the_files_row_and_the_pages_position(run):
    run(CLEAN.replace("kind 0", "NA", 3), "--out", "out")
    examples = pd.read_csv("out/examples.csv")
    assert set(examples["row"] - examples["position"]) == {4}
    assert "examples.csv lists both" in Path("out/report.html").read_text(encoding="utf-8")


def test_zstandard(run):
    packed = run(zstandard.compress(CLEAN.encode()), name="data.csv.zst")
    assert (packed.exit_code, packed.stdout) == (0, run(CLEAN).stdout)

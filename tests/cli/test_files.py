import io
import json
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

from fastlearn import bias_variance
from fastlearn.cli._dataset import make_dataset
from fastlearn.cli._options import Layout, Roles
from fastlearn.cli._reading import read_tables
from fastlearn.tree import DecisionTreeClassifier
from tests.cli.files import CLEAN, ROWS, X, Y

FRAME = pd.read_csv(io.StringIO(CLEAN))
BODY = "\n".join(ROWS)
ARFF = "@relation iris\n" + "".join(f"@attribute {name} numeric\n" for name in "abcd")
ARFF += "@attribute species {0,1,2}\n@data\n" + BODY.replace("kind ", "")


def read(tmp_path, content, name="data.csv", roles=None, **layout):
    path = tmp_path / name
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    tables = read_tables([path], Layout(**layout))
    return make_dataset(tables, Layout(**layout), roles or Roles())


def assert_is_iris(data):
    np.testing.assert_array_equal(data.train.X, X)
    np.testing.assert_array_equal(np.unique(data.train.y, return_inverse=True)[1], Y)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.replace("\n", "\r\n", 40), {}),
        (CLEAN.replace("\n", "\n  \n", 3), {}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        (BODY.replace(",", ";").replace(".", ","), {"decimal": ",", "separator": ";"}),
        (BODY.replace("kind ", "").replace(",", "   "), {"separator": "space"}),
        ("Iris,,,,\n,,,,\n" + CLEAN, {"skip": 2}),
        ("|1x3 Cross validator\n" + BODY, {"name": "iris.data"}),
        (FRAME.to_csv(), {}),
        (CLEAN.replace("a,b,c,d", "a,a,a,d"), {}),
        (FRAME.iloc[:, [4, 0, 1, 2, 3]].to_csv(index=False), {"roles": Roles(target="1")}),
        (FRAME.assign(z="$1").to_csv(index=False), {"roles": Roles(drop=("z",))}),
        (ARFF, {"name": "iris.arff"}),
    ],
    ids=range(13),
)
def test_ways_to_write_iris(tmp_path, content, options):
    assert_is_iris(read(tmp_path, content, **options))


def test_binary_and_sparse_formats(tmp_path):
    duckdb.from_df(FRAME).write_parquet(str(tmp_path / "iris.parquet"))
    dump_svmlight_file(X, Y, str(tmp_path / "iris"), zero_based=False)
    with pd.ExcelWriter(tmp_path / "iris.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="About", index=False)
        FRAME.to_excel(book, sheet_name="Data", index=False, startrow=1, startcol=1)
    assert_is_iris(read(tmp_path, None, "iris.parquet"))
    assert_is_iris(read(tmp_path, None, "iris", format="libsvm"))
    assert_is_iris(read(tmp_path, None, "iris.xlsx", sheet="Data"))
    with pytest.raises(ValueError, match="--sheet chooses among: About, Data"):
        read(tmp_path, None, "iris.xlsx")


@pytest.mark.parametrize(
    ("cells", "layout", "expected"),
    [
        (("1970-01-02", "1970-02-01"), {}, [1, 31]),
        (("13/01/1970", "01/02/1970"), {}, [12, 31]),
        (("02/01/1970", "01/02/1970"), {"date_format": "%m/%d/%Y"}, [31, 1]),
        (("1.234,5", "−2"), {"decimal": ",", "thousands": "."}, [1234.5, -2]),
        (("-999.0", "2"), {"missing": ("-999",)}, [np.nan, 2]),
    ],
    ids=range(5),
)
def test_values(tmp_path, cells, layout, expected):
    data = read(tmp_path, "x;y\n{};p\n{};q\n".format(*cells), **layout)
    np.testing.assert_array_equal(data.train.X["x"], expected)


@pytest.mark.parametrize(
    ("content", "name", "flag"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "a.csv", "--decimal ,"),
        (BODY.replace(",", ";").replace(".", ","), "a.csv", "--decimal ,"),
        (BODY.replace(",", "  "), "a.data", "--separator"),
        ("Iris,,,,\n,,,,\n" + CLEAN, "a.csv", "--skip 2"),
        (CLEAN.encode("utf-16"), "a.csv", "--encoding"),
        ("x,y\n01/02/2024,p\n03/04/2024,q\n", "a.csv", "--date-format"),
        (CLEAN.replace("4.9,3.0", "4.9,-"), "a.csv", "--missing=-"),
        ("a,b,y\n1,'t x,p\n3,dogs',q\n3,d,q\n", "a.csv", "--quote"),
        *((CLEAN, f"a.{each}", "--format") for each in ("xlsx", "parquet", "arff", "svm", "xls")),
        (CLEAN, "a.csv.gz", "Not a gzipped file"),
    ],
    ids=range(14),
)
def test_a_refusal_is_one_line_that_names_the_remedy(run, content, name, flag):
    result = run(content, name=name)
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1
    assert flag in line


@pytest.mark.parametrize(
    "content",
    [
        FRAME.iloc[1::2, ::-1].to_csv(index=False),
        "|1x3 Cross validator\n" + ".\n".join(ROWS[1::2]) + ".\n",
    ],
    ids=["another order", "as UCI writes it"],
)
def test_a_test_file(run, content):
    Path("data.test").write_text(content)
    result = run(FRAME[::2].to_csv(index=False), "--test", "data.test", "--json")
    test = {"X_test": X[1::2], "y_test": Y[1::2], "n_replicates": 10, "random_state": 0}
    expected = bias_variance(DecisionTreeClassifier(), X[::2], Y[::2], **test)
    assert json.loads(result.stdout)["results"][0]["loss"] == expected.loss


def test_a_numbered_identifier_gets_a_warning(run):
    assert "--drop id" in run(FRAME.rename_axis("id").to_csv()).stderr

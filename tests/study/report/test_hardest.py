"""The hardest test rows, and what a study keeps of their features."""

import pickle
import zipfile

import numpy as np
import pandas as pd
import pyarrow
import pytest
from scipy import sparse
from sklearn.dummy import DummyClassifier, DummyRegressor

from fastlearn import load_study
from fastlearn.study import join_studies
from fastlearn.study.report._hardest import recorded_hardest
from tests.study.report.test_page import Page, page_of, study_of

RNG = np.random.default_rng(0)
TARGETS = RNG.normal(size=200)
TABLE = pd.DataFrame(
    {"<b>name</b>": [f"<i>person {at}.</i>" for at in range(200)], "size": np.arange(200) + 10**9}
)


def hardest(X, **options):
    (result,) = study_of(DummyRegressor(), data=(X, TARGETS), ordered=False, **options)
    record = recorded_hardest(result)
    return record, result.test_indices[record["rows"]]


def test_ties_are_a_sample_of_each_kind_of_mistake():
    labels = np.repeat([0, 1, 2], [400, 300, 100])
    study = study_of(DummyClassifier(), data=(RNG.random((800, 2)), labels), sampler="bootstrap")
    rows = study[0].test_indices[recorded_hardest(study[0])["rows"]]
    assert labels[rows].tolist() == [1, 2] * 7 + [1]
    assert rows[::2].tolist() != sorted(rows[::2])


@pytest.mark.parametrize("options", [{}, {"sampler": "out_of_bag", "n_replicates": 3}])
@pytest.mark.filterwarnings("ignore:A row is tested by only")
def test_a_loaded_study_shows_the_features_as_text(options, tmp_path):
    study_of(DummyRegressor(), data=(TABLE, TARGETS), ordered=False, **options).save(tmp_path / "s")
    page = page_of(load_study(tmp_path / "s"), tmp_path)
    headings, *rows = page.rows["hardest-examples"]
    assert headings[-2:] == list(TABLE)
    assert [row[-2:] for row in rows] == TABLE.iloc[[int(row[0]) for row in rows]].map(
        str
    ).to_numpy().tolist()
    assert not page.tags & {"b", "i"}


def test_a_study_holds_fifteen_rows_and_can_drop_them(tmp_path):
    def n_held(study):
        study.save(tmp_path / "study")
        with zipfile.ZipFile(tmp_path / "study") as file:
            return sum(file.read(each).count(b"person") for each in file.namelist())

    grid = {"strategy": ["mean", "median"]}
    study = study_of(DummyRegressor(), grid, (TABLE, TARGETS), ordered=False)
    bare = study.without_features()
    assert (n_held(bare), n_held(study)) == (0, 15)
    assert b"person" not in pickle.dumps(bare)
    assert "person" not in page_of(bare, tmp_path).html
    assert bare.to_frame().equals(study.to_frame())


def test_a_joined_study_shows_the_features_that_its_best_saw(tmp_path):
    far = DummyRegressor(strategy="constant", constant=9)
    studies = [
        study_of(model, data=(TABLE[[column]], TARGETS), ordered=False)
        for model, column in zip((far, DummyRegressor()), TABLE, strict=True)
    ]
    join_studies(studies).report(tmp_path / "page")
    assert Page((tmp_path / "page").read_text("utf-8")).rows["hardest-examples"][0][-1] == "size"


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array, sparse.coo_matrix])
def test_of_a_wide_table_the_columns_that_stand_out_are_kept(form):
    X = np.zeros((200, 500))
    X[:, 400] = np.where(abs(TARGETS) > 0.8, TARGETS, 0)
    record, rows = hardest(form(X))
    assert (len(record["columns"]), record["n_columns"]) == (16, 500)
    assert record["columns"][-1].removeprefix("x") == "400"
    assert [float(each[-1]) for each in record["cells"]] == pytest.approx(X[rows, 400], rel=1e-5)


@pytest.mark.parametrize(
    ("X", "n_columns"),
    [
        ([f"document {at} " * 100 for at in range(200)], 1),
        ([{"at": at} for at in range(200)], 1),
        ([["word"] * (at % 3 + 1) for at in range(200)], 1),
        (RNG.random((200, 5, 5)), 25),
        (pd.concat([TABLE.add_suffix(at) for at in "abcdefghij"], axis=1), 20),
        (np.full((200, 20), np.nan), 20),
    ],
    ids=["documents", "dicts", "ragged", "images", "wide text", "gaps"],
)
def test_any_kind_of_x_gives_a_small_record(X, n_columns):
    record, _ = hardest(X)
    assert record["n_columns"] == n_columns
    assert np.shape(record["cells"]) == (15, min(n_columns, 16))
    assert max(len(cell) for row in record["cells"] for cell in row) <= 80


def test_rows_that_give_no_cells_do_not_cost_the_study():
    pictures = [np.zeros((2, at + 1)) for at in range(200)]
    (result,) = study_of(DummyRegressor(), data=(pictures, TARGETS), ordered=False)
    assert recorded_hardest(result) is None
    assert result.loss > 0


def test_an_arrow_table_gives_its_names():
    test = {"X_test": pyarrow.table(TABLE[150:]), "y_test": TARGETS[150:]}
    (result,) = study_of(DummyRegressor(), data=(TABLE[:150], TARGETS[:150]), **test)
    assert recorded_hardest(result)["columns"] == list(TABLE)

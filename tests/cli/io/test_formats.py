import bz2
import datetime
import gzip
import lzma
import tempfile
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from tests.cli.io.tables import CLEAN, FRAME, N, assert_holds, csv_of, notes_of

PACKERS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zst": lambda content: pa.compress(content, "zstd", asbytes=True),
}
SVM = "1 1:0.5 3:2\n-1 2:1.5\n"


@pytest.mark.parametrize("suffix", PACKERS)
def test_compressed_files(read, suffix):
    pack, content = PACKERS[suffix], CLEAN.encode()
    assert_holds(read(pack(content[:500]) + pack(content[500:]), name=f"a.csv.{suffix}"))
    data = read(pack(SVM.encode()), name=f"a.svm.{suffix}")
    assert data.train.X.to_numpy().tolist() == [[0.5, 0, 2], [0, 1.5, 0]]


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_compressed_file_that_is_cut_off_is_refused(read, suffix):
    packed = PACKERS[suffix](csv_of(FRAME.sample(12_000, replace=True, random_state=0)).encode())
    for end in (len(packed) // 2, -1):
        with pytest.raises(ValueError, match=r"Cannot read .*(ended before|Truncated)"):
            read(packed[:end], name=f"a.csv.{suffix}")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "arff", "svm", "xls", "zip"])
def test_the_wrong_extension(read, suffix):
    with pytest.raises(ValueError, match="--format"):
        read(CLEAN, name=f"a.{suffix}")
    assert_holds(read(CLEAN, name=f"a.{suffix}", format="csv"))


def test_a_flag_of_another_format_is_refused(read):
    with pytest.raises(ValueError, match="--sheet does not apply to csv"):
        read(CLEAN, sheet="1")


def test_any_path(read, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "job=7"))
    assert_holds(read(CLEAN, name="job=7/it's [1]*.csv"))
    assert_holds(read(FRAME.to_parquet, name="job=7/it's [1]*.parquet.gzip"))


def test_libsvm_files_agree_whichever_features_they_use(read):
    data = read(SVM, "1 2:4\n-1 5:1\n", name="a.svm")
    assert data.test.X.to_numpy().tolist() == [[0, 4, 0], [0, 0, 0]]


@pytest.mark.parametrize("index", ["KIND", None])
def test_an_index_that_pandas_stored_is_left_out(read, index):
    frame = FRAME.set_axis(pd.Index(np.arange(N) ** 2, name=index))
    assert_holds(read(frame.to_parquet, name="a.parquet"))


def test_parquet_keeps_its_types(read):
    frame = pd.DataFrame(
        {
            "code": pd.Categorical([10, 20]),
            "long": [2**60, 2**60 + 1],
            "when": pd.to_datetime(["1970-01-02T13:00+01:00", None]),
            "flag": [True, False],
            "word": ["NA", ""],
            "y": pd.Categorical([7, 9]),
        }
    )
    data = read(frame.to_parquet, name="a.parquet", categorical=("long",))
    assert data.train.X.iloc[0].tolist() == ["10", str(2**60), 1.5, "true", "NA"]
    assert data.train.X.iloc[1].isna().tolist() == [False, False, True, False, True]
    assert list(data.train.y) == ["7", "9"]


def test_parquet_columns_of_any_type_can_be_dropped(read):
    odd = {"a": [b"\xff"] * N, "b": [[1, 2]] * N, "c": pd.period_range("2020", periods=N, freq="M")}
    assert_holds(read(FRAME.assign(**odd).to_parquet, name="a.parquet", drop=tuple(odd)))


def workbook(*sheets, hidden=0):
    def write(path):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for at, rows in enumerate(sheets):
            sheet = book.create_sheet(f"s{at + 1}")
            sheet.sheet_state = "hidden" if at < hidden else "visible"
            for row in rows:
                sheet.append(row)
        book.active = hidden
        book.save(path)

    return write


SHEET = [list(FRAME), *FRAME.to_numpy().tolist()]


def test_the_first_visible_sheet_is_read(read):
    data = read(workbook(SHEET[:9], SHEET, hidden=1), name="a.xlsx")
    assert_holds(data)
    assert "sheet 's2'" in notes_of(data)


def test_choosing_a_sheet(read):
    book = workbook([["About"]], [[None, "Trees"], [], *([None, *row] for row in SHEET)])
    assert_holds(read(book, name="a.xlsx", sheet="s2"))
    assert_holds(read(book, name="a.xlsx", sheet="2", skip=2))
    for flags in ({}, {"sheet": "s3"}):
        with pytest.raises(ValueError, match=r"--sheet.*: s1, s2"):
            read(book, name="a.xlsx", **flags)


def test_a_workbook_keeps_its_types(read):
    cells = [1.234, "7,5", datetime.date(1970, 1, 3), datetime.time(1, 2), datetime.timedelta(2)]
    data = read(workbook([list("abcdey"), [*cells, "p"], [*cells, "q"]]), name="a.xlsx")
    assert data.train.X.iloc[0].tolist() == [1.234, 7.5, 2, 3720, 2 * 86_400]


def test_formulas(read):
    write = workbook([["twice", *SHEET[0]], *(["=2*B2", *row] for row in SHEET[1:])])
    with pytest.raises(
        ValueError, match="'twice' has a formula with no stored value in data row 1"
    ):
        read(write, name="a.xlsx")
    assert_holds(read(write, name="a.xlsx", drop=("twice",)))
    assert_holds(read(workbook([*SHEET, ["=SUM(A2:A61)", "=SUM(B2:B61)"]]), name="a.xlsx"))

    def write_calculated(path):
        write(path + ".draft")
        with zipfile.ZipFile(path + ".draft") as draft, zipfile.ZipFile(path, "w") as book:
            for name in draft.namelist():
                content = (
                    draft.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
                )
                book.writestr(name, content.replace(b"<v></v>", b"<v>4.5</v>"))

    assert set(read(write_calculated, name="a.xlsx").train.X["twice"]) == {4.5}

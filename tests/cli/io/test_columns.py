"""A column takes the one reading that fits it. Two that differ stop the command."""

import re
import shlex

import numpy as np
import pytest

from tests.cli.io.tables import CLEAN, N, table

DAY = 19_537  # 29 June 2023


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "+2", "3.", ".5", "-1E3"], [1.5, 2, 3, 0.5, -1000]),
        (["1.234,5", "−2", "1,5e2", "\u20133"], [1234.5, -2, 150, -3]),
        (["1,234.5", "12,34,567"], [1234.5, 1234567]),
        (["1\u202f234,5", "2 000"], [1234.5, 2000]),
        (["1'234.5", "2\u2019000"], [1234.5, 2000]),
        (["1.234.567", "1.234"], [1234567, 1234]),
        (["0,123", "1,234"], [0.123, 1.234]),
        (["$1,234.50", "-$2", "($3.00)", "4-"], [1234.5, -2, -3, -4]),
        (["3,50 €", "12 €"], [3.5, 12]),
        ([f"USD {n}" for n in range(12)], range(12)),
        (["7%", "12.5 %"], [0.07, 0.125]),
        ([f"{n}.5 kg" for n in range(12)], np.arange(12) + 0.5),
        (["１２", "#DIV/0!", " ?", "NA"], [12, np.nan, np.nan, np.nan]),  # noqa: RUF001
        (["1:23:45", "0:00:01.5", "100:00:00"], [5025, 1.5, 360_000]),
        (["18.00.00", "09.30.00"], [64_800, 34_200]),
        (["12:30 AM", "12:30 pm", "1:00 PM"], [1800, 45_000, 46_800]),
        (
            ["2023-06-29", "2023-06-29 12:00", "2023-06-29T08:00:00+02:00"],
            DAY + np.r_[0, 0.5, 0.25],
        ),
        (["6/29/2023 6:00 PM", "7/1/2023"], [DAY + 0.75, DAY + 2]),
        (["29/06/23", "01/07/23", ""], [DAY, DAY + 2, np.nan]),
        (["Jan-70", "Feb-70"], [0, 31]),
        (["1/1970", "02/1970"], [0, 31]),
        (["01JAN1970:12:00:00", "NaT", "<NA>", r"\N"], [0.5, np.nan, np.nan, np.nan]),
        (["31-Dec-68", "01-Jan-70", "29-Jun-23"], [-366, 0, DAY]),
        (["1970-01", "1970-02"], [0, 31]),
        (["1 May 1970", "1 June 1970", "1 Sept 1970"], [120, 151, 243]),
    ],
    ids=range(25),
)
def test_one_reading_fits(read, cells, expected):
    X = read(table(cells, separator=";")).train.X
    np.testing.assert_array_equal(X["c"], np.resize(expected, N))


@pytest.mark.parametrize(
    "cell",
    [
        *("29-Jun-23", "Thu 29 Jun 2023", "Thursday, June 29th, 2023", "29JUN2023", "2023-Jun-29"),
        *("29.06.23", "29.6.2023", "2023/6/29", "06-29-2023", "Thu, 29 Jun 2023 00:00:00 GMT"),
    ],
)
def test_dates(read, cell):
    assert set(read(table([cell])).train.X["c"]) == {DAY}


@pytest.mark.parametrize(
    ("cells", "separator", "values"),
    [
        (["1.234", "850"], ";", {1.234, 1234}),
        (["1.234", "850"], "\t", {1.234, 1234}),
        (["1,234", "850"], ";", {1.234, 1234}),
        (["01/02/1970", "03/04/1970"], ",", {1, 31}),
        (["1-2-1970 12:00", "3-4-1970 13:00"], ",", {1.5, 31.5}),
        (["02.01.20", "10.11.12"], ",", {18_263, 7280}),
    ],
)
def test_two_readings_stop_with_flags_that_work(read, cells, separator, values):
    content = table(cells, separator=separator)
    with pytest.raises(ValueError, match=f"two readings of '{cells[0]}' in data row 1") as caught:
        read(content)
    flags = map(shlex.split, re.findall(r"\(--(.*?)\)", str(caught.value)))
    readings = [read(content, **{flag.replace("-", "_"): value}) for flag, value in flags]
    assert {data.train.X["c"][0] for data in readings} == values


@pytest.mark.parametrize(
    ("cells", "other", "expected"),
    [
        (["1.234", "850"], "2,5", 1234),
        (["1.234", "850"], "2.5", 1.234),
        (["1,234", "850"], "2.5", 1234),
        (["1.234", "850"], "1.000.000", 1234),
        (["01/02/1970", "03/04/1970"], "13/01/1970", 31),
        (["01/02/1970", "03/04/1970"], "01/13/1970", 1),
    ],
)
def test_the_other_columns_decide(read, cells, other, expected):
    content = "c;other;y\n{};{other};p\n{};{other};q\n".format(*cells, other=other)
    assert read(content).train.X["c"][0] == expected


def test_commas_between_columns_imply_a_decimal_point(read):
    assert read(table(["1.234", "850"])).train.X["c"][0] == 1.234
    assert read(table(["1,234", "850"])).train.X["c"][0] == 1234


@pytest.mark.parametrize(
    ("cells", "flags", "expected"),
    [
        (["1.234", "850"], {"thousands": "."}, [1234, 850]),
        (["1 234,5", "2"], {"decimal": ",", "thousands": "space"}, [1234.5, 2]),
        (["02/01/1970", "01/02/1970"], {"date_format": "%m/%d/%Y"}, [31, 1]),
        (["19700102", "19700201"], {"date_format": "%Y%m%d"}, [1, 31]),
        (["1970-01-02", "1970-02-01"], {"date_format": "ISO8601"}, [1, 31]),
        (["-999.0", "-999", "5"], {"missing": ("-999",)}, [np.nan, np.nan, 5]),
        (["none, refused", "5"], {"missing": ("none, refused",)}, [np.nan, 5]),
        (["1,5", "-", "x"], {"numeric": ("c",)}, [1.5, np.nan, np.nan]),
    ],
    ids=range(8),
)
def test_flags(read, cells, flags, expected):
    np.testing.assert_array_equal(read(table(cells), **flags).train.X["c"], np.resize(expected, N))


@pytest.mark.parametrize(
    "cells",
    [
        ["2", "3", "4", "5more"],
        [f"{n}th" for n in range(4, 16)],
        ["A11", "kind 2", "18-24", ">50K"],
        ["36 months", "60 months"],
        ["10²", "10³", "5"],
        ["1.2.10", "1.3.11", "10.0.0.1"],
        [*map(str, range(400, 420)), "V57", "V45", "E909"],
        [*map(str, range(2, 11)), *"JQKA"],
    ],
    ids=range(8),
)
def test_categories(read, cells):
    column = read(table(cells)).train.X["c"]
    assert list(column) == list(np.resize(cells, N))
    assert list(column.cat.categories) == sorted(cells)


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (table([*range(N - 1), "3.O"]), {}, "has '3.O' in data row 60 of data.csv"),
        (table([each for n in range(20) for each in (n, "<LOD", "<LOD")]), {}, "--missing='<LOD'"),
        (table([f"{n} {'kg' if n % 2 else 'g'}" for n in range(N)]), {}, "numbers alike"),
        (table(["1.5", "2,5"]), {}, "numbers alike"),
        (CLEAN, {"decimal": ","}, "numbers alike"),
        (table([f"2023-02-{n:02}" for n in range(1, 31)]), {}, "dates, but has '2023-02-29'"),
        (table([1.5, "inf"]), {}, "infinite in data row 2"),
        (CLEAN, {"date_format": "%Q"}, "--date-format %Q"),
    ],
    ids=range(8),
)
def test_refusals(read, content, flags, message):
    with pytest.raises(ValueError, match=message):
        read(content, **flags)


@pytest.mark.parametrize("cells", [["1.1", "1.10", "01"], [str(2**60), str(2**60 + 1)]])
def test_categories_and_labels_keep_their_spelling(read, cells):
    data = read(table(cells, cells), categorical=("c",), task="classification")
    assert list(data.train.X["c"]) == list(data.train.y) == cells * (N // len(cells))

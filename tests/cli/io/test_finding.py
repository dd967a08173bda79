"""The table is found among titles, comments, row names and totals."""

import csv

import numpy as np
import pandas as pd
import pytest

from tests.cli.io.tables import BODY, CLEAN, FRAME, HEADER, ROWS, N, assert_holds, csv_of, notes_of

NUMBERED = FRAME.set_axis(range(1, N + 1))
R_TABLE = {"index": True, "index_label": False, "quoting": csv.QUOTE_NONNUMERIC}


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (f"{HEADER},\n{BODY}", ""),
        (HEADER + "\n" + BODY.replace("\n", ",\n"), ""),
        (CLEAN.replace("\n", ",\n", 20), ""),
        ("".join(f",{line},,\n" for line in CLEAN.splitlines()) + ",,,,,,\n" * 90, ""),
        ("Trees by site,,,\n,,,\n" + CLEAN, "titles: 1."),
        ("Trees, 2020\nBy: someone\n\n" + CLEAN, "titles: 1, 2."),
        ("Survey,of,trees\n" + CLEAN, "titles: 1."),
        ("Exported:,2023-06-29,,\nRows:,60,,\n" + CLEAN, "titles: 1, 2."),
        ("Sizes,,Place,\n" + CLEAN, "titles: 1."),
        ("Trees, 1936, by, someone\n" + CLEAN, "titles: 1."),
        ("# one, two, three, four\n" + CLEAN, "titles: 1."),
        ("# a comment\n" * 300 + CLEAN, "comments: 1, 2"),
        (f"{HEADER}\n(m),(kg),,\n{BODY}", "second header: 2."),
        ("\n".join([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]), "repeats of the header: 11."),
        (CLEAN + "\nSource: a survey\n(60 rows)\n", "footnotes: 63, 64."),
        (CLEAN + "Total,1,,\nMean:,2,,\nAs of today,,,\n", "footnotes: 62, 63, 64."),
        (CLEAN + "1,2,Grand total,\n", "totals or footnotes: 62."),
        (CLEAN + "Total (n=60),1,,\nSD,2,,\nMax,3,,\nSource: a survey, 2020\n", "62, 63, 64, 65."),
        ("\n".join([HEADER, *ROWS[:9], "1,2,hill Total,", *ROWS[9:], "1,2,Total,"]), "11, 63."),
        (csv_of(FRAME.assign(**{" ": ["see this", "and this", *[""] * (N - 2)]})), "side notes"),
        (csv_of(NUMBERED, **R_TABLE), "Row names are left out"),
        (csv_of(NUMBERED.rename(index="tree {}".format), sep=" ", **R_TABLE), "Row names"),
        (csv_of(NUMBERED, index=True, sep=";", decimal=","), "Row names"),
        (csv_of(FRAME.reset_index(names="Unnamed: 0"), index=True), "column0, Unnamed: 0"),
        (csv_of(FRAME.set_axis([*range(30)] * 2), index=True), "Row names"),
    ],
    ids=range(25),
)
def test_what_surrounds_a_table(read, content, note):
    data = read(content)
    assert_holds(data)
    assert note in notes_of(data)


def test_flags_say_where_the_table_starts(read):
    assert_holds(read("1,2,3,4\n" * 3 + CLEAN, skip=3))
    assert_holds(read(CLEAN, skip=1, header=False), names=False)
    assert read(BODY, header=True).n_rows == N - 1


@pytest.mark.parametrize("at", [0, 1, 30, N + 1])
@pytest.mark.parametrize("first", ["#N/A", "#ff0000"])
def test_a_comment_changes_no_row(read, at, first):
    rows = ["c,a,y", *(f"{[first, 'red'][n % 2]},{n}.5,{['C#', 'Go'][n % 2]}" for n in range(N))]
    data = read("\n".join([*rows[:at], '# made, on a 5" disk', *rows[at:]]))
    pd.testing.assert_frame_equal(data.train.X, read("\n".join(rows)).train.X)
    assert list(data.train.y) == ["C#", "Go"] * (N // 2)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("NA,null,?,kind", ["NA", "null", "?"]),
        ("a,a,A,kind", ["a", "a_1", "A_2"]),
        ("#a,b,c,kind", ["#a", "b", "c"]),
        ("a,,,kind", ["a", "column1", "column2"]),
        (",b,c,kind", ["column0", "b", "c"]),
        ("2019,2020,site,kind", ["2019", "2020", "site"]),
        ("400,410,site,kind", ["400", "410", "site"]),
        ("0,1,2,3", ["0", "1", "2"]),
    ],
)
def test_names(read, header, names):
    data = read(f"{header}\n{BODY}")
    assert_holds(data, names=False)
    assert list(data.train.X) == names


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("values", [list("uvw"), [0, 1, 2], [0.5, 7.25, -3.5], ["2", "4", "more"]])
def test_a_header_is_told_from_data(read, header, values):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.choice(values, (N, 5)), columns=list("abcdy"))
    assert read(csv_of(frame, header=header)).n_rows == N


@pytest.mark.parametrize("first", ["?,?,hill,ash", ",,,ash", "1,2,hill,elm", "7.5,,,"])
def test_an_odd_first_row_is_data(read, first):
    assert read(f"{first}\n{BODY}").n_rows == read(f"{HEADER}\n{first}\n{BODY}").n_rows == N + 1


def test_a_title_above_rows_without_a_header(read):
    data = read("|1x3 Cross validator\n" + BODY)
    assert_holds(data, names=False)
    assert "--header" in notes_of(data)


def test_a_category_called_total_is_data(read):
    frame = FRAME.replace(FRAME["site"].iloc[-1], "total")
    assert_holds(read(csv_of(frame)), frame)


def test_a_short_header_above_no_row_names_is_refused(read):
    with pytest.raises(ValueError, match=r"line 1 of data.csv has 3"):
        read("mass,site,kind\n" + BODY)

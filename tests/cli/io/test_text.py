"""Separators and quotes are recognised, and a stray quote loses no row."""

import csv

import pytest

from tests.cli.io.tables import BODY, CLEAN, FRAME, HEADER, ROWS, N, assert_holds, csv_of, notes_of


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " "])
def test_separators(read, separator, decimal, header):
    assert_holds(read(csv_of(sep=separator, decimal=decimal, header=header)), names=header)


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("\ufeff" + CLEAN.replace("\n", "\r\n", 40), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace(",", " , "), {}),
        ("sep=;\n" + CLEAN.replace(",", ";") + "\x1a", {}),
        (csv_of(quoting=csv.QUOTE_ALL).replace(",", ", "), {}),
        (csv_of(quoting=csv.QUOTE_NONNUMERIC, quotechar="'"), {}),
        (FRAME.to_string(index=False), {}),
        (FRAME.to_string(index=False, decimal=","), {}),
        (FRAME.to_string(), {"separator": "space"}),
        ("# one two three\n" + csv_of(sep=" ") + "# 1 2 3", {}),
        (CLEAN.replace(",", "::"), {"separator": "::"}),
        (CLEAN.replace(",", "\t"), {"separator": "tab"}),
        (CLEAN.replace(",", "\t").replace("\thill", "\t\thill", 1), {}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    ],
    ids=range(14),
)
def test_dialects(read, content, flags):
    assert_holds(read(content, **flags))


@pytest.mark.parametrize("text", ["a b", "a, b", "1; 2", '5"', 'a "b" c', "it's", "C#", "a|b"])
@pytest.mark.parametrize("separator", ",;\t ")
def test_text_that_holds_separators_and_quotes(read, text, separator):
    frame = FRAME.replace("hill", text)
    assert_holds(read(csv_of(frame, sep=separator)), frame)


def test_quotes_that_are_bare_or_escaped(read):
    assert_holds(read(CLEAN.replace("hill", '5"')), FRAME.replace("hill", '5"'))
    assert_holds(read(CLEAN.replace("hill", r'"a \"b\", c"')), FRAME.replace("hill", 'a "b", c'))


def test_aligned_columns_whose_cells_hold_spaces(read):
    frame = FRAME.replace("hill", "high hill").rename(columns={"mass": "dry mass"})
    assert_holds(read(csv_of(frame).replace(",", "   ")), frame)
    quoted = "".join(f'{a:<8}{b:<9}{d}\t"{c}"\n' for a, b, c, d in frame.to_numpy())
    assert_holds(read(quoted), frame.iloc[:, [0, 1, 3, 2]], names=False)


def test_a_line_of_three_megabytes(read):
    frame = FRAME.copy()
    frame.loc[3, "site"] = "x" * 3_000_000
    assert_holds(read(csv_of(frame)), frame)


def with_cells(cells, column=2):
    """Return the table with some cells changed, by their line's number."""
    rows = [row.split(",") for row in [HEADER, *ROWS]]
    for line, cell in cells.items():
        rows[line - 1][column] = cell
    return "\n".join(map(",".join, rows))


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (with_cells({7: '"big', 52: '5"'}), 7),
        (with_cells({7: '"big', 20: "one,too many", 52: '5"'}), 7),
        (with_cells({7: '"', 8: '"'}).replace(",", ";"), 7),
        (with_cells({7: '"ash', 32: 'ash"'}, column=3), 7),
        (with_cells({3: '"two\nlines"', 7: '"big', 12: '5"'}), 8),
        (with_cells({1: '"site', 11: '5"'}), 1),
        ("Trees\n\n" + with_cells({7: '"big'}), 9),
        (with_cells({N + 1: '"as'}, column=3), N + 1),
    ],
    ids=range(8),
)
def test_a_quote_that_swallows_rows_is_refused(read, content, line):
    with pytest.raises(ValueError, match=f"quote on line {line} of data.csv is not closed"):
        read(content)


def test_the_flags_that_the_refusal_names_work(read):
    content = with_cells({7: '"big', 52: '5"'})
    assert (read(content, quote="").n_rows, read(content, quote='"').n_rows) == (N, N - 45)


@pytest.mark.parametrize("cell", ["one,\ntwo", "a, b, c\nd, e, f", "a\n\n# b", "a,\n" * 30 + "b"])
def test_a_real_cell_of_several_lines_is_read_and_named(read, cell):
    data = read(with_cells({7: f'"{cell}"'}))
    assert (data.n_rows, data.train.X["site"][5]) == (N, cell)
    assert "several lines: 7." in notes_of(data)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_cells({7: '"one\ntwo"', 40: "a,b"}), "line 41 of data.csv has 5, and most have 4"),
        (CLEAN + "1,2\n", "line 62 of data.csv has 2"),
        (CLEAN + "7.5", "line 62 of data.csv has 1"),
        ("1,2\n" + BODY, "line 1 of data.csv has 2"),
        ("a\n1\n2\n3\n", "only one column"),
        (HEADER, "no data"),
        ("", "no data"),
        (CLEAN.replace("oak", "chêne").encode("latin-1"), "--encoding"),
    ],
    ids=range(8),
)
def test_refusals(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)

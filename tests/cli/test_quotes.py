"""A stray quote loses no row, and changes no reading without a word."""

import json

import pytest

from tests.cli.files import ROWS


def table(cells, column=2, header="a,b,size,d,species"):
    """Return iris with a column of text, and with some cells changed, by their line's number."""
    rows = [row.split(",") for row in ROWS]
    for at, row in enumerate(rows):
        row[2] = f"size {at % 3}"
        row[column] = cells.get(at + 2, row[column])
    return "\n".join([header, *map(",".join, rows), ""])


def n_rows(result):
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)["data"]["rows"]


@pytest.mark.parametrize(
    ("content", "first", "last"),
    [
        (table({7: '"big', 62: '5"'}), 7, 62),
        (table({7: '"big', 20: "one,too many", 62: '5"'}), 7, 62),
        (table({7: '"', 11: '"'}).replace(",", ";"), 7, 11),
        (table({7: '"kind 0', 32: 'kind 0"'}, column=4), 7, 32),
        (table({3: '"two\nlines"', 7: '"big', 12: '5"'}), 8, 13),
        (table({11: '5"'}, header='a,b,"size,d,species'), 1, 11),
        ("Sizes\n\n" + table({7: '"big', 62: '5"'}), 9, 64),
    ],
    ids=range(7),
)
def test_a_quote_that_swallows_rows_is_refused(run, content, first, last):
    result = run(content)
    assert result.exit_code == 1
    assert f"quote on line {first} of data.csv closes only on line {last}," in result.stderr


def test_a_few_lines_that_look_like_rows_may_be_one_cell(run):
    reviews = [f"review {at % 7},{at % 5}" for at in range(80)]
    reviews[20] = '"It cost $1,200\nand broke in a week",1'
    result = run("\n".join(["review,stars", *reviews, ""]), "--json", "--task", "regression")
    assert n_rows(result) == 80
    assert "Warning: a quote on line 22 of data.csv closes only on line 23" in result.stderr


def test_the_flags_that_the_refusal_names_work(run):
    content = table({7: '"big', 62: '5"'})
    as_text, as_one_cell = (run(content, "--json", "--quote", each) for each in ("", '"'))
    assert (n_rows(as_text), n_rows(as_one_cell)) == (150, 95)
    assert "quote" not in as_text.stderr
    assert "Warning: a quote on line 7" in as_one_cell.stderr


@pytest.mark.parametrize(
    ("cell", "is_doubtful"), [('"one,\ntwo"', False), ('"a, b, c\nd, e, f"', True)]
)
def test_a_real_cell_of_several_lines_is_read(run, cell, is_doubtful):
    result = run(table({7: cell}), "--json")
    assert n_rows(result) == 150
    assert ("Warning: a quote on line 7" in result.stderr) == is_doubtful


def test_a_quote_that_is_never_closed_is_named(run):
    result = run(table({5: '"size 0"', 100: '"big'}), "--json")
    assert n_rows(result) == 150
    assert "Warning: line 100 of data.csv opens a quote" in result.stderr
    assert "not closed, as on line 7," in run(table({7: '"big', 62: '"a, b"'})).stderr


def test_inches_are_plain_text(run):
    result = run(table({7: '5"', 62: '7"'}), "--json")
    assert n_rows(result) == 150
    assert "quote" not in result.stderr


def test_a_ragged_row_is_not_blamed_on_a_cell_of_several_lines(run):
    assert "line 41 of data.csv has 6" in run(table({7: '"one\ntwo"', 40: "a,b"})).stderr

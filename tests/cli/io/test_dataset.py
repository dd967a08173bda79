"""The target, the flags that name columns, and a test file."""

import numpy as np
import pytest

from tests.cli.io.tables import BODY, CLEAN, FRAME, N, assert_holds, csv_of, notes_of, table


def test_flags_name_columns_or_number_them(read):
    content = csv_of(FRAME.iloc[:, [3, 0, 1, 2]].assign(p="?", q="x"))
    assert_holds(read(content, target="1", drop=("p,6",)))
    with pytest.raises(ValueError, match="Did you mean 'kind'"):
        read(content, target="Kinds")


@pytest.mark.parametrize("labels", [["NA", "EU", "AS"], ["null", "low", "high"]])
def test_a_word_that_may_be_a_class_or_a_gap_needs_a_flag(read, labels):
    content, word = table(y=labels), labels[0]
    with pytest.raises(
        ValueError, match=f"in 20 rows. Add --not-missing {word} .* --missing {word}"
    ):
        read(content)
    assert set(read(content, not_missing=(word,)).train.y) == set(labels)
    assert set(read(content, missing=(word,)).train.y) == set(labels[1:])


@pytest.mark.parametrize("content", [table([1, "NA"], ["NA", "p", "q"]), table(y=["?", "p", "q"])])
def test_rows_without_a_target_are_left_out(read, content):
    data = read(content)
    assert list(data.train.rows) == [n + 1 for n in range(N) if n % 3]
    assert "left out: 20." in notes_of(data)


def test_categories_are_those_of_the_rows_that_are_used(read):
    column = read(table(["a", "c", "b"], ["", "p", "q"]), table(["d"], ["p"])).train.X["c"]
    assert list(column.cat.categories) == ["b", "c", "d"]


@pytest.mark.parametrize(
    "test",
    [
        csv_of(FRAME[:9].iloc[:, ::-1].assign(more=1)).replace("mass", "MASS"),
        csv_of(FRAME[:9], header=False, sep=";").replace("\n", ".\n"),
    ],
    ids=["by name", "by position"],
)
def test_a_test_file(read, test):
    data = read(CLEAN, test)
    assert_holds(data._replace(train=data.test), FRAME[:9])
    assert list(data.test.rows) == list(range(1, 10))


def test_a_test_file_is_read_like_the_training_file(read):
    cells = ["1.0", "02"]
    data = read(table([*cells, "x"], [*cells, "x"]), table(cells, cells))
    assert set(data.test.X["c"]) == set(data.test.y) == set(cells)
    data = read(table(y=["1", "1.0", "10", "2"]), table(y=["2.00", "1"]), task="classification")
    assert (set(data.train.y), set(data.test.y)) == ({1, 2, 10}, {1, 2})


def test_words_that_differ_in_case_are_one(read):
    contents = table(["red", "", "Red", "blue"], ["Yes", "no", "yes"]), table(["RED"], ["NO"])
    data = read(*contents)
    assert list(data.train.X["c"][:4].cat.codes) == [1, -1, 1, 0]
    assert (list(data.train.y[:3]), set(data.test.y)) == (["Yes", "no", "Yes"], {"no"})
    assert "comes first: Red, RED." in notes_of(data)
    assert set(read(contents[0], categorical=("y",)).train.y) == {"Yes", "no", "yes"}


@pytest.mark.parametrize("labels", [["a", "A", "b"], ["AA", "Aa", "aa"]])
def test_case_tells_short_codes_apart(read, labels):
    assert set(read(table(y=labels)).train.y) == set(labels)


@pytest.mark.parametrize(
    ("contents", "flags", "message"),
    [
        ([CLEAN, CLEAN], {}, "very rows"),
        ([CLEAN, BODY], {}, "very rows"),
        ([CLEAN, csv_of(FRAME[::-1], sep=";")], {}, "very rows"),
        ([CLEAN, csv_of(FRAME.iloc[:, 1:])], {}, "lacks columns of data.csv: length"),
        ([CLEAN, csv_of(FRAME[:9], sep=";", decimal=",")], {}, "test file .* one decimal mark"),
        ([CLEAN, csv_of(FRAME.assign(kind=np.nan))], {}, "empty in test-data.csv"),
        ([table(y=["p"])], {}, "two or more values"),
        ([table(y=["2023-01-01", "2023-01-02"])], {}, "holds dates. --target"),
        ([CLEAN], {"task": "regression"}, "Regression needs numbers"),
        ([CLEAN], {"target": "kind", "drop": ("kind",)}, "--drop cannot name it"),
        ([CLEAN], {"drop": ("1,2,3",)}, "no column left"),
        ([CLEAN], {"drop": ("1,2,3,4",)}, "no column left"),
        ([CLEAN], {"numeric": ("1",), "categorical": ("length",)}, "Both"),
    ],
    ids=range(13),
)
def test_refusals(read, contents, flags, message):
    with pytest.raises(ValueError, match=message):
        read(*contents, **flags)


@pytest.mark.parametrize(
    ("contents", "flags", "warning"),
    [
        ([table(), table(["w", "v"])], {}, "only the test file has, in 30 of its 60 rows: w"),
        ([table(), table(y=["yes", "maybe"])], {}, "'y' has values that only the test file has"),
        ([table(y=["p", "q", "", "", ""])], {}, "most rows lack the target"),
        ([CLEAN], {"date_format": "%Y%m%d"}, "%Y%m%d is not used"),
    ],
    ids=range(4),
)
def test_warnings(read, contents, flags, warning):
    assert warning in notes_of(read(*contents, **flags))

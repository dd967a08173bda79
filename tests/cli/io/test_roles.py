"""Identifiers, sums, order in time and the task."""

import itertools

import numpy as np
import pandas as pd
import pytest

from tests.cli.io.tables import FRAME, N, assert_holds, csv_of, notes_of, table

RNG = np.random.default_rng(0)
SCATTERED = RNG.choice(10**6, N, replace=False)
DATES = pd.date_range("2023-01-20", periods=N)


def with_first(name, cells):
    return pd.concat([pd.Series(cells, name=name), FRAME], axis="columns")


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("n", range(1, N + 1)),
        ("n", range(N, 0, -1)),
        ("n", RNG.permutation(N) + 1000),
        ("n", np.sort(RNG.choice(2 * N, N, replace=False))),
        ("n", [*range(N // 2)] * 2),
        ("CUSTID", SCATTERED),
        ("SK_ID_CURR", SCATTERED),
        ("patient_nbr", SCATTERED),
        ("InvoiceNo", ["C7", *SCATTERED[1:]]),
        ("Subject", SCATTERED),
        ("PassengerId", SCATTERED),
        ("Sample code number", np.r_[SCATTERED[:-5], SCATTERED[:5]]),
        ("name", [f"Smith, Mr. {n}" for n in SCATTERED]),
        ("customer", [f"{n}-VHVEG" for n in SCATTERED]),
        ("ticket", [f"PC {n}" if n % 4 == 0 else n for n in np.resize(SCATTERED[:46], N)]),
    ],
    ids=range(15),
)
def test_an_identifier_is_left_out_unless_a_flag_keeps_it(read, name, cells):
    content = csv_of(with_first(name, cells))
    assert_holds(data := read(content))
    assert f"identifier: {name} " in notes_of(data)
    assert name in read(content, categorical=(name,)).train.X
    assert name in read(content, numeric=("1",)).train.X
    with pytest.raises(ValueError, match=r"like an identifier.*--target"):
        read(csv_of(FRAME.assign(**{name: cells})))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("n", SCATTERED),
        ("n", np.sort(SCATTERED)),
        ("price", RNG.permutation(N) + 100),
        ("Year", range(1950, 1950 + N)),
        ("store_id", np.arange(N) % 5),
        ("paid", SCATTERED),
        ("Jahr", range(1950, 1950 + N)),
        ("rpm", range(1000, 1000 + 50 * N, 50)),
        ("votes_no", np.resize(SCATTERED[:50], N)),
        ("n", np.arange(N) + 0.5),
    ],
    ids=range(10),
)
def test_numbers_that_measure_something_stay(read, name, cells):
    assert_holds(read(csv_of(with_first(name, cells))), with_first(name, cells))


@pytest.mark.parametrize(
    ("name", "cells", "stays"),
    [
        ("n", np.sort(SCATTERED), False),
        ("n", range(1000, 1000 + 10 * N, 10), False),
        ("X", range(1, N + 1), False),
        ("Rank", range(N, 0, -1), False),
        ("n", SCATTERED, True),
        ("price", np.sort(SCATTERED), True),
        ("year", range(1950, 1950 + N), True),
    ],
    ids=range(7),
)
def test_integers_that_follow_rows_sorted_by_class(read, name, cells, stays):
    frame = with_first(name, cells).assign(kind=sorted(FRAME["kind"]))
    assert_holds(read(csv_of(frame)), frame.iloc[:, int(not stays) :])


def test_names_that_a_file_declares_as_categories_are_identifiers(read):
    frame = with_first("name", pd.Categorical([f"tree {n}" for n in SCATTERED]))
    assert_holds(read(frame.to_parquet, name="a.parquet"))
    assert_holds(read(frame.to_parquet, name="a.parquet", categorical=("name",)), frame)


def test_identifiers_alone_are_refused(read):
    with pytest.raises(ValueError, match=r"no column left.*identifier: id"):
        read(csv_of(with_first("id", range(N))[["id", "kind"]]))


NUMBERS = pd.DataFrame(
    {"a": RNG.normal(size=N).round(2), "b": RNG.integers(0, 9, N), "y": RNG.uniform(1, 9, N)}
)


@pytest.mark.parametrize(
    "last",
    [
        NUMBERS.sum(),
        NUMBERS.sum().round(1),
        {"y": NUMBERS["y"].sum()},
        NUMBERS.mean().to_dict() | {"y": NUMBERS["y"].sum()},
    ],
    ids=range(4),
)
def test_a_last_row_of_sums_is_left_out(read, last):
    data = read(csv_of(pd.concat([NUMBERS, pd.DataFrame([last])]), sep=";", decimal=","))
    assert_holds(data, NUMBERS)
    assert "with totals are left out: 61." in notes_of(data)


@pytest.mark.parametrize(
    "order",
    [["sum", "rows"], ["top", "sum", "rest"], ["rows", "sum", "mean"], ["rows", "mean", "sum"]],
)
def test_sums_in_other_places(read, order):
    parts = {"rows": NUMBERS, "top": NUMBERS[:-2], "rest": NUMBERS[-2:]}
    parts |= {each: NUMBERS.agg([each]) for each in ("sum", "mean")}
    assert_holds(read(csv_of(pd.concat(parts[each] for each in order))), NUMBERS)


def test_the_centre_point_of_a_design_is_no_sum(read):
    frame = pd.DataFrame([*itertools.product([-1, 1], repeat=3), (0, 0, 0)], columns=list("abc"))
    frame["y"] = RNG.normal(size=9)
    assert_holds(read(csv_of(frame)), frame)


def test_a_last_row_that_is_merely_large_or_rare_stays(read):
    frame = NUMBERS.assign(b=np.arange(N) % (N - 1) == 0).astype(float)
    frame.loc[N - 1, "y"] = 1000
    assert_holds(read(csv_of(frame)), frame)


@pytest.mark.parametrize("step", [1, -1])
@pytest.mark.parametrize(
    ("name", "cells", "flags"),
    [
        ("when", DATES, {}),
        ("when", DATES[np.arange(N) // 4].strftime("%d/%m/%Y"), {}),
        ("when", DATES, {"drop": ("when",)}),
        ("when", DATES, {"categorical": ("when",)}),
        ("when", DATES.where(np.arange(N) != 7), {}),
        ("date", DATES.strftime("%Y%m%d"), {}),
        ("timestamp", 1_700_000_000 + np.arange(N), {}),
        ("", DATES, {}),
    ],
    ids=range(8),
)
def test_rows_that_are_sorted_by_date_come_in_rising_order(read, name, cells, flags, step):
    data = read(csv_of(with_first(name, cells)[::step]), **flags)
    assert data.time_column == (name or "column0")
    assert list(data.train.X["mass"]) == list(FRAME["mass"])
    assert list(data.train.y) == list(FRAME["kind"])
    assert list(data.train.rows) == list(range(1, N + 1))[::step]


def test_times_of_day_order_the_rows_of_a_date(read):
    times = pd.date_range("2023-01-20", periods=N, freq="2h")
    frame = with_first("time", times.strftime("%H.%M.%S"))
    frame.insert(0, "day", times.date)
    for order in ([True, True], [False, False], [False, True]):
        data = read(csv_of(frame.sort_values(["day", "time"], ascending=order)))
        assert (data.time_column, list(data.train.X["mass"])) == ("day", list(FRAME["mass"]))


def test_a_stored_index_of_dates_shows_the_order(read):
    data = read(FRAME.set_axis(DATES.rename("when")).to_parquet, name="a.parquet")
    assert_holds(data)
    assert data.time_column == "when"


@pytest.mark.parametrize("cells", [DATES[RNG.permutation(N)], DATES[[0] * N], np.arange(N) + 0.5])
def test_other_columns_show_no_order(read, cells):
    data = read(csv_of(with_first("time", cells)))
    assert (data.time_column, list(data.train.X)) == (None, ["time", "length", "mass", "site"])


@pytest.mark.parametrize(
    ("y", "asked", "task"),
    [
        (range(30), None, "classification"),
        (["0.0", "1.0"], None, "classification"),
        ([0.5, 1.5], None, "regression"),
        (RNG.normal(50, 12, 400).round(), None, "regression"),
        (RNG.geometric(0.05, 400), None, "regression"),
        (RNG.integers(0, 10**5, 400), None, "regression"),
        (range(3), "regression", "regression"),
        (range(50), "classification", "classification"),
        ([0.5, 1.5], "classification", "classification"),
    ],
    ids=range(9),
)
def test_the_task(read, y, asked, task):
    assert read(table(y=y, n_rows=400), task=asked).task == task


@pytest.mark.parametrize("y", [range(50), RNG.integers(1, 51, 400), SCATTERED[:50]], ids=range(3))
def test_many_integers_that_may_be_classes_need_the_task(read, y):
    with pytest.raises(ValueError, match="--task classification or --task regression"):
        read(table(y=y, n_rows=400))

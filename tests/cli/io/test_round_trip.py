"""A random table, written in any notation, is read back exactly."""

import csv
import io

import numpy as np
import pandas as pd
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cli.io.tables import assert_holds

WORDS = ["red", "dark green", "a, b", "c; d", 'the "one"', "été", "it's", "#1"]
MARKS = [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\u00a0")]
DATES = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%b-%y", "%a %d %b %Y", "%B %d, %Y"]


@settings(max_examples=60, derandomize=True, suppress_health_check=list(HealthCheck), deadline=None)
@given(
    seed=st.integers(0, 2**32),
    kinds=st.lists(st.sampled_from(["integer", "fraction", "word", "date", "time"]), max_size=5),
    separator=st.sampled_from(",;\t|"),
    marks=st.sampled_from(MARKS),
    date_format=st.sampled_from(DATES),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    extras=st.sets(st.sampled_from(["header", "title", "row names", "margin", "total"])),
)
def test_round_trip(read, seed, kinds, separator, marks, date_format, quoting, line_end, extras):
    rng, n_rows = np.random.default_rng(seed), 40
    values, texts = {}, {}
    # A column of fractions shows the decimal mark, so that the file has one reading.
    for at, kind in enumerate([*rng.permutation([*kinds, "fraction"]), "word"]):
        name = f"{kind} {'abcdefg'[at]}"
        if kind == "word":
            values[name] = texts[name] = rng.choice(WORDS, n_rows)
        elif kind == "date":
            values[name] = rng.integers(0, 20_000, n_rows)
            texts[name] = pd.to_datetime(values[name], unit="D").strftime(date_format)
        elif kind == "time":
            values[name] = rng.integers(0, 86_400, n_rows)
            texts[name] = pd.to_datetime(values[name], unit="s").strftime("%H:%M:%S")
        else:
            digits = 2 * (kind == "fraction")
            values[name] = rng.normal(0, 10.0 ** rng.integers(1, 7), n_rows).round(digits)
            swap = str.maketrans({".": marks[0], ",": marks[1]})
            texts[name] = [f"{each:,.{digits}f}".translate(swap) for each in values[name]]

    rows, has_header = pd.DataFrame(texts).to_numpy().tolist(), "header" in extras
    rows = [list(texts), *rows] if has_header else rows
    if has_header and "row names" in extras:
        rows = [[at or "", *row] for at, row in enumerate(rows)]
    blank = [""] * len(rows[0])
    rows = [["A survey", *blank[1:]], blank, *rows] if "title" in extras else rows
    rows = [*rows, ["Total", "1", *blank[2:]]] if "total" in extras else rows
    rows = [[*row, ""] for row in [*rows, blank]] if "margin" in extras else rows
    file = io.StringIO()
    csv.writer(file, delimiter=separator, quoting=quoting, lineterminator=line_end).writerows(rows)
    assert_holds(read(file.getvalue()), pd.DataFrame(values), names=has_header)

"""Flags that cannot work are refused by name."""

from pathlib import Path

import pandas as pd
import pytest

from tests.cli.files import CLEAN, ROWS


@pytest.mark.parametrize(
    ("content", "flags", "status", "message"),
    [
        (CLEAN, "--checkpoint same --out same", 1, "another --checkpoint"),
        (CLEAN, "--checkpoint same --out same/inner", 1, "another --checkpoint"),
        (CLEAN, "--checkpoint absent/progress", 1, "no folder absent"),
        (CLEAN, "--date-format %Q", 1, "--date-format %Q"),
        (CLEAN, "--thousands . --decimal .", 1, "--decimal ,"),
        (CLEAN, "--missing NA --not-missing NA", 1, "Both"),
        (CLEAN, "--quote ab", 2, "one ASCII character"),
        (CLEAN, "--test-size 25%", 2, "such as 0.25"),
    ],
    ids=range(8),
)
def test_a_refusal_comes_before_any_work(run, content, flags, status, message):
    result = run(content, *flags.split())
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, [path.name for path in Path().iterdir()]) == (status, ["data.csv"])
    assert message in line


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--sampler out_of_bag --test test.csv", "takes no --test."),
        ("--test-size 500", "--test-size 500 leaves"),
        ("--sampler disjoint --train-size 50", "Lower --replicates or --train-size."),
    ],
)
def test_the_librarys_errors_name_flags(run, flags, message):
    Path("test.csv").write_text("\n".join(ROWS[::2]))
    assert message in run(CLEAN, *flags.split()).stderr.splitlines()[-1]


def test_examples_have_the_files_row_and_the_pages_position(run):
    run(CLEAN.replace("kind 0", "NA", 3), "--out", "out")
    examples = pd.read_csv("out/examples.csv")
    assert set(examples["row"] - examples["position"]) == {4}
    assert "examples.csv gives each position" in Path("out/report.html").read_text(encoding="utf-8")

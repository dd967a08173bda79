"""Every program in a release's manual still runs, and after the upgrade steps gives its numbers."""

import json
import math
import re
from decimal import Decimal
from pathlib import Path

import pytest

from tests.compat import programs

STORED = json.loads((programs.FIXTURES / "0.2.0/programs.json").read_text(encoding="utf-8"))
TODAY = programs.manual(Path(__file__).parents[2])
# Those that tests/test_manual.py does not run as they are, and that the upgrade step changes.
REWRITTEN = [
    page
    for page, stored in STORED["python"].items()
    if stored["blocks"] != programs.blocks_in(TODAY.get(page, ""))
    and re.search(r"\b(bias_variance|run_study)\(", "".join(stored["blocks"]))
]


def agree(found, expected):
    """Say whether two printed numbers differ by no more than the rounding of their last digit."""
    step = 10.0 ** Decimal(expected).as_tuple().exponent if "." in expected else 0
    is_rounded = step <= 1e-3  # a short number, such as 1.0 or 0.05, must be the same
    return math.isclose(float(found), float(expected), abs_tol=1.01 * step * is_rounded + 1e-12)


def assert_prints_the_numbers(outputs, expected_outputs):
    """The release's numbers come in their order. Words, and further numbers, may come between."""
    for output, expected_output in zip(outputs, expected_outputs, strict=True):
        found = iter(programs.numbers_in(output))
        for expected in programs.numbers_in(expected_output):
            assert any(agree(each, expected) for each in found), f"{expected} is not in\n{output}"


@pytest.mark.parametrize("output", ["0.2510 3", "3 0.2500", "0.2500 4", "-0.2500 3", "0.2500"])
def test_other_numbers_are_told_from_other_words(output):
    assert_prints_the_numbers(["Of 7 rows: 0.2501, and 3."], ["loss 0.2500 in 3"])
    with pytest.raises(AssertionError, match="is not in"):
        assert_prints_the_numbers([output], ["loss 0.2500 in 3"])


@pytest.mark.parametrize("page", STORED["python"])
def test_a_pages_examples_give_the_releases_numbers(page):
    stored = STORED["python"][page]
    outputs = programs.run_page(stored["blocks"], sampler="bootstrap")
    assert_prints_the_numbers(outputs, stored["printed"])


@pytest.mark.parametrize("page", STORED["sh"])
def test_a_pages_commands_give_the_releases_numbers(page, tmp_path, monkeypatch):
    # The release standardised once. Nothing else may change a number.
    monkeypatch.setattr("fastlearn.cli._running.belongs_in_replicates", lambda _: False)
    stored = STORED["sh"][page]
    outputs = programs.run_commands(stored["block"], tmp_path, "--sampler", "bootstrap")
    # The command now runs more models by default, so their count may differ.
    expected = [re.sub(r"Study of \d+", "Study of", each) for each in stored["printed"]]
    assert_prints_the_numbers(outputs, expected)


@pytest.mark.parametrize("page", STORED["sh"])
def test_a_pages_commands_run_unchanged(page, tmp_path):
    stored = STORED["sh"][page]
    outputs = programs.run_commands(stored["block"], tmp_path)
    for output, expected in zip(outputs, stored["printed"], strict=True):
        models = re.findall(r"^ *(?:tree|knn|naive-bayes)\S*", expected, re.MULTILINE)
        assert models
        assert {each.strip() for each in models} <= set(output.split())


@pytest.mark.parametrize("page", REWRITTEN)
def test_examples_that_the_manual_has_since_rewritten_run_unchanged(page):
    outputs = programs.run_blocks(STORED["python"][page]["blocks"])
    assert not re.search(r"\b(nan|inf)\b", "".join(outputs))

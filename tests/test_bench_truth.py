"""The harness in bench/truth tells a right sampler from a wrong one."""

import pandas as pd
import pytest

from bench.truth import measuring
from bench.truth.__main__ import measure
from bench.truth.cases import DEVELOPMENT, HELD_ASIDE, Case
from bench.truth.tables import tables


def test_no_population_is_both_developed_on_and_held_aside():
    assert not {case.population for case in DEVELOPMENT} & {case.population for case in HELD_ASIDE}


def test_it_finds_the_known_truth_and_the_bootstraps_error(tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "N_FRESH", 40)
    case = Case("plane60", 300, 300, "least squares", "squared_error")
    auto, bootstrap = (
        measure([case], sampler, 2, tmp_path).groupby("term")[["value", "truth"]].mean()
        for sampler in ("auto", "bootstrap")
    )
    assert auto.truth["variance"] == pytest.approx(61 / (300 - 61 - 1), rel=0.1)
    assert auto.truth["forecast"] < auto.truth["loss"]
    assert auto.value["loss"] == pytest.approx(auto.truth["loss"], rel=0.1)
    assert bootstrap.value["loss"] > 1.2 * bootstrap.truth["loss"]


def test_a_cases_error_is_that_of_its_mean_and_coverage_is_by_pool():
    case = Case("normals", 800, 800, "1-NN", "zero_one")._asdict()
    rows = [
        case | {"term": "bias", "value": value, "low": value - 0.1, "high": value + 0.1}
        for value in (0.15, 0.35)
    ]
    text = tables(pd.DataFrame(rows).assign(truth=0.2, true_loss=0.5))
    assert "| all (1) | 10.0% / 10.0% / 10.0% |" in text
    assert "| 1-NN | 50% |" in text
    assert "| median width | 40% |" in text

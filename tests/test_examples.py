"""The scripts in examples/ run, at their quick size, and find what even a tiny run must."""

import importlib
import runpy
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from bench.workloads import data_file

ROOT = Path(__file__).parent.parent
SCRIPTS = sorted(path.name for path in ROOT.glob("examples/[!_]*.py"))


@pytest.fixture
def run(monkeypatch, capsys):
    def run(script, *flags):
        monkeypatch.syspath_prepend(ROOT / "examples")
        monkeypatch.setattr(sys, "argv", [script, "--quick", *flags])
        runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def tables_of(run, monkeypatch):
    """Run a script, and return the tables that it shows, by their titles."""

    def tables_of(script, *flags):
        monkeypatch.syspath_prepend(ROOT / "examples")
        with mock.patch("_common.show", wraps=importlib.import_module("_common").show) as show:
            run(script, *flags)
        return {call.args[0]: call.args[1] for call in show.call_args_list}

    return tables_of


def count_colours(path):
    """Return how many of Matplotlib's first two colours, in which the curves are drawn, a file has."""
    pixels = imread(path)[..., :3]
    return sum((abs(pixels - to_rgb(each)).max(axis=2) < 0.01).any() for each in ("C0", "C1"))


@pytest.mark.parametrize("script", SCRIPTS)
def test_the_evidence_names_each_script(script):
    assert f"examples/{script}" in (ROOT / "docs/evidence.md").read_text(encoding="utf-8")


def test_bagging_beats_one_tree_as_breiman_found(tables_of):
    (table,) = tables_of("breiman_waveform.py").values()
    tree, bagged = (table.xs(model, level="model") for model in ("tree", "50 bagged"))
    assert list(tree.index) == ["Waveform", "Twonorm", "Ringnorm"]
    assert (bagged.variance < 0.7 * tree.variance).all()
    assert (bagged.loss.between(bagged.bayes_error, tree.loss - 0.05)).all()
    assert (table.loss - table.published).abs().max() < 0.05


def test_bias_falls_and_variance_rises_with_flexibility(tables_of, tmp_path):
    depth, neighbours, degree = tables_of(
        "u_curves.py", "--figure", str(tmp_path / "f.png")
    ).values()
    for table in (depth, neighbours[::-1], degree[:5]):
        assert table.bias.iloc[0] > 2 * table.bias.iloc[-1]
    for table in (depth, neighbours[::-1], degree):
        assert table.variance.iloc[-1] > 2 * table.variance.iloc[0]
        assert table.loss.min() < min(table.loss.iloc[[0, -1]])
        np.testing.assert_allclose(table.noise, 0.3**2)
        np.testing.assert_allclose(table.loss, table.bias + table.variance + table.noise)
    assert count_colours(tmp_path / "f.png") == 2


def test_wrong_labels_harm_boosting_more_than_bagging(tables_of, tmp_path):
    (table,) = tables_of("label_noise.py", "--figure", str(tmp_path / "f.png")).values()
    harm = table.xs(0.2, level="label noise") - table.xs(0, level="label noise")
    assert len(harm) == 3
    assert (harm.bagging > 0).all()
    assert (harm.boosting > harm.bagging).all()
    np.testing.assert_allclose(table.difference, table.boosting - table.bagging)
    assert count_colours(tmp_path / "f.png") == 2


def test_each_finding_on_voting_is_judged_by_its_own_change(tables_of):
    data_file("adult")
    terms, changes = tables_of("bauer_kohavi.py").values()
    assert terms.loss.between(0.12, 0.28).all()  # the larger class alone errs on 0.24
    np.testing.assert_allclose(terms.loss, terms.bias + terms.variance)
    cut = changes.loc["boosting cuts a tree's bias"]
    assert cut.difference == pytest.approx(terms.bias["boosted tree"] - terms.bias["tree"])
    assert cut.verdict == "holds"
    assert list(changes.verdict == "unclear") == list(changes.low * changes.high <= 0)


def test_most_intervals_of_a_source_cover_their_target_and_not_all_do(tables_of):
    by_case, mean = tables_of("interval_coverage.py").values()
    assert by_case.shape == (8, 3)
    np.testing.assert_allclose(mean.iloc[0], by_case.mean())
    assert 88 < by_case.mean(axis=None) < 100


def test_missing_data_is_named(run, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("FASTLEARN_DATA", str(tmp_path))
    with pytest.raises(SystemExit):
        run("bauer_kohavi.py")
    assert "set FASTLEARN_DATA to a folder that holds adult.csv.gz" in capsys.readouterr().err

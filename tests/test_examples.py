"""The scripts in examples/ run, at their quick size."""

import re
import runpy
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

from bench.workloads import data_file

ROOT = Path(__file__).parent.parent
SCRIPTS = sorted(path.name for path in ROOT.glob("examples/[!_]*.py"))
DRAWING = ("label_noise.py", "u_curves.py")


@pytest.fixture
def run(monkeypatch, capsys):
    def run(script, *flags):
        monkeypatch.syspath_prepend(ROOT / "examples")
        monkeypatch.setattr(sys, "argv", [script, "--quick", *flags])
        runpy.run_path(str(ROOT / "examples" / script), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("script", SCRIPTS)
def test_script(script, run, tmp_path):
    if script == "bauer_kohavi.py":
        data_file("adult")
    figure = tmp_path / "figure.png"
    output = run(script, *(["--figure", str(figure)] if script in DRAWING else []))
    assert len(re.findall(r"\d\.\d", output)) >= 18
    if script in DRAWING:
        assert imread(figure).std() > 0
    assert f"examples/{script}" in (ROOT / "docs/evidence.md").read_text(encoding="utf-8")


def test_missing_data_is_named(run, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("FASTLEARN_DATA", str(tmp_path))
    with pytest.raises(SystemExit):
        run("bauer_kohavi.py")
    assert "set FASTLEARN_DATA to a folder that holds adult.csv.gz" in capsys.readouterr().err

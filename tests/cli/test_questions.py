"""The flags that ask the questions beyond the terms."""

import json
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from fastlearn import load_study
from fastlearn.cli import main

TABLE = "size,colour,y\n" + "".join(
    f"{n * 7 % 23},{'rgb?'[n % 4]},{'ab'[(n * 7 % 23 > 11) ^ (n % 9 == 0)]}\n" for n in range(120)
)
FLAGS = ["--model", "forest:n_estimators=3", "--model", "logistic", "--seeds", "2", "--diversity"]
FLAGS += ["--instability", "--statistic", "coef_", "--scoring", "roc_auc", "--group-by", "colour"]


def test_every_answer_is_printed_and_saved(run):
    document = json.loads(run(TABLE, *FLAGS, "--json", "--out", "out").stdout)
    forest, logistic = load_study("out/study.zip")
    assert document["results"][0]["seed_variance"] == forest.seed_variance > 0
    assert [row["diversity"] for row in document["diversity"]] == [
        pytest.approx(forest.diversity.diversity)
    ]
    assert document["instability"][1]["disagreement"] == pytest.approx(
        logistic.instability()["disagreement"].mean()
    )
    tables = {
        name: pd.read_csv(f"out/{name}.csv")
        for name in ("diversity", "instability", "stability", "scores", "groups", "gaps")
    }
    assert tables["stability"]["element"].str.contains("colour_r").sum() == 1
    assert tables["scores"]["roc_auc"][:30].tolist() == pytest.approx(forest.scores["roc_auc"])
    assert (tables["instability"]["row"] == tables["instability"]["position"] + 1).all()
    groups = tables["groups"][:4]
    assert groups["group"].tolist() == ["b", "g", "r", "(missing)"]
    assert groups["loss"] @ groups["share"] == pytest.approx(forest.loss)
    assert "<h2>Groups</h2>" in Path("out/report.html").read_text(encoding="utf-8")
    again = CliRunner().invoke(main, ["report", "out"], catch_exceptions=False).stdout
    assert all(each in again for each in ("seed_variance", "Diversity", "Instability", "roc_auc"))


def test_a_column_may_make_groups_and_be_no_feature(run):
    grouped = run(TABLE, "--group-by", "size", "--drop", "size", "--json")
    document, plain = (
        json.loads(grouped.stdout),
        json.loads(run(TABLE, "--drop", "size", "--json").stdout),
    )
    assert document["results"] == plain["results"]
    assert len(document["groups"]) == 4  # quartiles
    assert "b, (" in run(TABLE, "--group-by", "colour", "--group-by", "size").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--diversity"], "--diversity needs an ensemble"),
        (["--statistic", "coef_"], "--statistic names 'coef_', which tree will not have"),
        (["--group-by", "shape"], "--group-by shape is not the name of a feature"),
    ],
)
def test_what_cannot_apply_is_refused(run, flags, message):
    outcome = run(TABLE, *flags)
    assert outcome.exit_code == 1
    assert message in outcome.stderr


def test_report_joins_saved_studies(run):
    run(TABLE, "--out", "one")
    run(TABLE, "--out", "two", model="naive-bayes")
    run(TABLE, "--out", "other", "--seed", "1")
    joined = CliRunner().invoke(main, ["report", "one", "two", "--out", "both"])
    assert joined.exit_code == 0, joined.stderr
    assert pd.read_csv("both/results.csv")["model"].tolist() == ["tree", "naive-bayes"]
    assert "its seed is 1, not 0" in CliRunner().invoke(main, ["report", "one", "other"]).stderr


LOSSES = """
from fastlearn.study import CustomLoss


class Pinball(CustomLoss):
    def __init__(self, level):
        self.level = level

    def __call__(self, observed, predicted):
        return (observed - predicted) * (self.level - (observed < predicted))


class Absolute(CustomLoss):
    def __call__(self, observed, predicted):
        return abs(observed - predicted)


median = Pinball(0.5)
"""


def test_a_loss_of_the_users_is_named_by_its_import_path(run, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    Path("own_losses.py").write_text(LOSSES)
    table = "x,y\n" + "".join(f"{n},{n % 5}\n" for n in range(60))
    absolute, median = (
        json.loads(run(table, "--json", "--loss", f"own_losses.{name}").stdout)["results"][0]
        for name in ("Absolute", "median")
    )
    assert absolute["loss_name"] == "Absolute"
    assert absolute["loss"] == pytest.approx(2 * median["loss"])
    for flags, cause in {
        "hinge": "none of auto, zero_one",
        "own_losses.Nothing": "Cannot import --loss",
        "own_losses.Pinball": "needs arguments",
        "math.sqrt": "no subclass or instance",
        "own_losses.median --task classification": "is for regression",
    }.items():
        refused = run(table, "--loss", *flags.split())
        assert refused.exit_code
        assert cause in refused.stderr

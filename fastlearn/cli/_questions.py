"""The tables that answer the questions beyond the terms, for the screen, JSON and CSV files."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from fastlearn.cli._options import Roles, StudyFlags
from fastlearn.cli.io import Dataset
from fastlearn.study import Decomposition, Study

# A column of more distinct numbers than this is grouped by its quartiles.
_MOST_VALUES = 12
_MOST_ROWS_SHOWN = 40
_GAP = "(missing)"


def roles_keeping_groups(roles: Roles, group_by: Sequence[str]) -> tuple[Roles, list[str]]:
    """Return roles under which the columns of groups are read, and those of them that --drop names."""
    listed = [
        part for each in roles.drop for part in ([each] if each in group_by else each.split(","))
    ]
    if not (dropped := [each for each in listed if each in group_by]):
        return roles, []
    return roles._replace(drop=tuple(each for each in listed if each not in dropped)), dropped


def take_groups(data: Dataset, group_by: Sequence[str], dropped: list[str]) -> tuple[Dataset, Any]:
    """Return the data without the dropped columns, and the groups of the rows that may be tested."""
    if not group_by:
        return data, None
    X = (data.test or data.train).X
    if unknown := [each for each in group_by if each not in X]:
        raise ValueError(
            f"--group-by {unknown[0]} is not the name of a feature. A column that is left out as an "
            f"identifier needs --categorical too. The features: {', '.join(X.columns[:30])}."
        )
    labels = pd.DataFrame({name: _as_groups(X[name]) for name in group_by})
    if dropped:
        if len(set(dropped)) == X.shape[1]:
            raise ValueError("--drop leaves no column beside the target.")
        train, test = (
            each and each._replace(X=each.X.drop(columns=dropped))
            for each in (data.train, data.test)
        )
        note = f"Used for the groups, and not as features: {', '.join(dropped)}."
        data = data._replace(train=train or data.train, test=test, notes=[*data.notes, note])
    if len(group_by) > 1:
        return data, labels.astype(str).agg(", ".join, axis="columns")
    return data, labels.iloc[:, 0]


def _as_groups(column: pd.Series) -> pd.Series:
    is_numeric = column.dtype != "category"
    if is_numeric and column.nunique() > _MOST_VALUES:
        column = pd.qcut(column, 4, duplicates="drop")
    show = "{:.12g}".format if column.dtype != "category" else str
    named = column.astype("category").cat.rename_categories(show)
    return named.cat.set_categories(list(dict.fromkeys([*named.cat.categories, _GAP]))).fillna(_GAP)


def files_of(flags: StudyFlags) -> list[str]:
    """Return the files that some flags add to --out."""
    asked = {
        "diversity": flags.diversity,
        "instability": flags.instability,
        "stability": flags.statistic or flags.scoring,
        "scores": flags.scoring,
        "groups": flags.group_by,
        "gaps": flags.group_by,
    }
    return [f"{name}.csv" for name, is_asked in asked.items() if is_asked]


def answers_of(study: Study, labels: Any = None) -> dict[str, pd.DataFrame]:
    """Return a table for each question that the study was asked, with a column for the model."""
    settings, tables = study.settings, {}

    def add(name: str, results: Sequence[Decomposition], make: Callable[..., pd.DataFrame]) -> None:
        if results:
            frames = {each.name: make(each) for each in results}
            tables[name] = pd.concat(frames, names=["model"]).reset_index()

    if settings.get("diversity") is True:
        terms = [each.diversity for each in study if each._has_diversity]
        tables["diversity"] = pd.DataFrame(terms).rename_axis("model").reset_index()
    if settings.get("instability") is True:
        measured = [each for each in study if each._has_instability]
        add("instability", measured, lambda each: by_position(each.instability()))
    scored = [each for each in study if each._recorded("scoring")]
    described = [each for each in study if each.statistics or each._recorded("scoring")]
    add("stability", described, Decomposition.stability)
    add("scores", scored, lambda each: each.scores)
    if labels is not None:
        add("groups", study, lambda each: each.per_group(labels))
        add("gaps", study, lambda each: each.group_gaps(labels))
    return tables


def by_position(frame: pd.DataFrame) -> pd.DataFrame:
    """Index a table of test rows by their positions, also if the study's X had an index of its own."""
    return frame.set_index("position") if "position" in frame else frame.rename_axis("position")


def _summaries(answers: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Leave out what has a row for each replicate, and average what has one for each test row."""
    summaries = {name: table for name, table in answers.items() if name != "scores" and len(table)}
    if (rows := answers.get("instability")) is not None:
        measures = rows.columns.intersection(["mean_absolute_difference", "disagreement"])
        summaries["instability"] = rows.groupby("model", sort=False)[measures].mean().reset_index()
    return summaries


def answers_as_json(answers: dict[str, pd.DataFrame]) -> dict[str, Any]:
    return {
        name: json.loads(table.to_json(orient="records", double_precision=15))
        for name, table in _summaries(answers).items()
    }


def answers_as_text(answers: dict[str, pd.DataFrame]) -> str:
    """Of the intervals, only the one that matters most in each table is shown."""
    blocks = []
    for name, table in _summaries(answers).items():
        first = {"diversity": "diversity", "stability": "mean"}.get(name, "loss")
        ends = [each for each in table if each.endswith(("_low", "_high"))]
        hidden = [each for each in ends if each.rpartition("_")[0] != first]
        hidden += ["unbiased_variance", "biased_variance", "share"]
        shown = table.drop(columns=hidden, errors="ignore")
        names = [each for each in shown if each not in ends]
        at = names.index(first) + 1 if first in names else 0
        shown = shown[[*names[:at], *(each for each in ends if each in shown), *names[at:]]]
        text = shown.to_string(
            index=False, float_format="{:#.4g}".format, max_rows=_MOST_ROWS_SHOWN
        )
        blocks.append(f"\n\n{name.capitalize()}\n{text}")
    return "".join(blocks)

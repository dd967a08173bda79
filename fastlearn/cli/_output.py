"""Print the results of a study."""

import json
import math
import sys
import textwrap
from collections.abc import Sequence
from typing import Any

import pandas as pd

from fastlearn.cli._running import Line
from fastlearn.cli.io import Dataset
from fastlearn.study.decomposition._loss import TERMS
from fastlearn.study.decomposition.questions._seeds import SEED_TERMS
from fastlearn.study.report._decision import Decision
from fastlearn.study.report._words import writable

_FACTS = ("loss_name", "n_replicates", "n_degenerate", "path", "train_size")
_WIDTH, _INDENT = 100, 7
# Every terminal has these.
_ASCII = str.maketrans("−–“”", '--""')


def format_decision(decision: Decision) -> str:
    paragraphs = (
        textwrap.fill(
            f"{topic:<{_INDENT}}{writable(text).translate(_ASCII)}",
            _WIDTH,
            subsequent_indent=" " * _INDENT,
            break_long_words=False,
            break_on_hyphens=False,
        )
        for topic, text in decision.summary().items()
    )
    # A class's name may have letters that the terminal's encoding lacks.
    encoding = sys.stdout.encoding or "utf-8"
    return "\n".join(paragraphs).encode(encoding, "backslashreplace").decode(encoding) + "\n\n"


def format_json(
    data: Dataset,
    lines: Sequence[Line],
    notes: Sequence[str],
    decision: Decision,
    answers: dict[str, Any],
) -> str:
    best = next(at for at, line in enumerate(lines) if line.result is decision.best)
    document = {
        "data": {
            "rows": data.n_rows,
            "features": data.n_features,
            "target": data.target,
            "task": data.task,
        },
        "notes": list(notes),
        "seed": lines[0].result.random_state,
        "summary": {topic.lower(): text for topic, text in decision.summary().items()},
        "best": best if decision.has_winner else None,
        "baseline_loss": decision.baseline.loss,
        "advice": json.loads(decision.advice.to_json(orient="records", double_precision=15)),
        "results": [
            {"model": model.name, "params": {k: _as_json(v) for k, v in model.params.items()}}
            | {name: getattr(result, name) for name in (*TERMS, *_FACTS)}
            | {name: getattr(result, name) for name in SEED_TERMS if name in result._term_names}
            for model, result in lines
        ],
    }
    return json.dumps(document | answers, indent=2)


def _as_json(value: Any) -> Any:
    """JSON has no infinity, which `p` and `C` may be."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def format_table(lines: Sequence[Line], sampler: str) -> str:
    first = lines[0].result
    table = pd.DataFrame(
        {
            name: [getattr(result, name) for _, result in lines]
            for name in ("train_size", *TERMS, *SEED_TERMS)
        },
        index=[str(model) for model, _ in lines],
    ).dropna(axis="columns", how="all")
    style = "{:#.4g}" if first.classes is None else "{:.4f}"
    kind = "" if sampler == "auto" else f"{sampler} "
    noise = " The bias includes the targets' noise." if first.noise is None else ""
    return (
        f"{table.rename_axis(columns='model').to_string(float_format=style.format)}\n\n"
        f"{first.loss_name} loss over {first.n_replicates:,} {kind}replicates, seed "
        f"{first.random_state}.\nloss = bias + net_variance{'' if noise else ' + noise'}.{noise}"
    )

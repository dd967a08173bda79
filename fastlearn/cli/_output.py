"""Print the results of a study."""

import json
import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from fastlearn.cli._running import Line
from fastlearn.cli.io import Dataset
from fastlearn.study.decomposition._losses import TERMS
from fastlearn.study.decomposition.questions._seeds import SEED_TERMS

_FACTS = ("loss_name", "n_replicates", "n_degenerate", "path", "train_size")


def format_json(
    data: Dataset, lines: Sequence[Line], notes: Sequence[str], answers: dict[str, Any]
) -> str:
    document = {
        "data": {
            "rows": data.n_rows,
            "features": data.n_features,
            "target": data.target,
            "task": data.task,
        },
        "notes": list(notes),
        "seed": lines[0].result.random_state,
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

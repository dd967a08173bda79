"""Print the results of a study."""

import json
from collections.abc import Sequence

import pandas as pd

from fastlearn.cli._dataset import Dataset
from fastlearn.cli._models import Model
from fastlearn.study import Decomposition
from fastlearn.study._losses import TERMS

_FACTS = ("loss_name", "n_replicates", "n_degenerate", "path")


def format_json(data: Dataset, models: Sequence[Model], results: Sequence[Decomposition]) -> str:
    document = {
        "data": {
            "rows": data.n_rows,
            "features": data.n_features,
            "target": data.target,
            "task": data.task,
        },
        "seed": results[0].random_state,
        "results": [
            {"model": model.name, "params": model.params}
            | {name: getattr(result, name) for name in (*TERMS, *_FACTS)}
            for model, result in zip(models, results, strict=True)
        ],
    }
    return json.dumps(document, indent=2)


def format_table(models: Sequence[Model], results: Sequence[Decomposition]) -> str:
    first = results[0]
    table = pd.DataFrame(
        {name: [getattr(result, name) for result in results] for name in TERMS},
        index=[str(model) for model in models],
    ).dropna(axis="columns")
    style = "{:.4f}" if first.loss_name == "zero_one" else "{:#.4g}"
    return (
        f"{table.rename_axis(columns='model').to_string(float_format=style.format)}\n\n"
        f"{first.loss_name} loss over {first.n_replicates:,} bootstrap replicates, seed "
        f"{first.random_state}.\nloss = bias + net_variance. The bias includes the targets' noise."
    )

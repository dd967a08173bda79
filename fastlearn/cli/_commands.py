"""The commands and their flags. Heavy imports wait until a command runs."""

import warnings
from pathlib import Path
from typing import Any

import click

from fastlearn._version import __version__
from fastlearn.cli._models import MODELS, Model, parse_models


class _Commands(click.Group):
    """Reports a problem with the user's data or settings in a line, without a traceback."""

    def invoke(self, context: click.Context) -> Any:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _tell(f"Warning: {message}")
            try:
                return super().invoke(context)
            except (ValueError, MemoryError) as error:
                raise click.ClickException(" ".join(str(error).split())) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fastlearn")
def main() -> None:
    """Fast bias/variance studies."""


@main.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--model",
    "specifications",
    multiple=True,
    default=["tree"],
    show_default=True,
    metavar="NAME[:PARAM=V1,V2...]",
    help=f"A learner ({', '.join(MODELS)}), with parameter values to try. May be repeated.",
)
@click.option(
    "--task",
    type=click.Choice(["classification", "regression"]),
    help="By default, text or at most 30 distinct integers in the target means classification.",
)
@click.option("--replicates", type=click.IntRange(min=1), default=200, show_default=True)
@click.option("--seed", type=click.IntRange(min=0), help="By default, one is drawn and printed.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON in place of a table.")
def study(
    file: Path,
    specifications: tuple[str, ...],
    task: str | None,
    replicates: int,
    seed: int | None,
    as_json: bool,
) -> None:
    """Split the loss of learners on FILE into bias and variance.

    FILE is a CSV or TSV table, which may be gzipped. Its last column is the target. A quarter of
    the rows is held out, and each replicate is a bootstrap sample of the rest.
    """
    models = [model for each in specifications for model in parse_models(each)]
    from fastlearn.cli._reading import read_table

    _study(read_table(file), models, task, replicates, seed, as_json)


@main.command()
def demo() -> None:
    """Study trees of several depths on scikit-learn's handwritten digits."""
    from sklearn.datasets import load_digits

    _tell("The first run compiles the kernels, which takes some seconds.")
    models = parse_models("tree:max_depth=2,4,6,8,None")
    _study(load_digits(as_frame=True).frame, models, None, 200, 0, as_json=False)


def _study(
    table: Any,
    models: list[Model],
    task: str | None,
    replicates: int,
    seed: int | None,
    as_json: bool,
) -> None:
    from fastlearn import bias_variance
    from fastlearn._random import as_seed
    from fastlearn.cli._dataset import make_dataset, standardised
    from fastlearn.cli._output import format_json, format_table

    data, seed = make_dataset(table, task), as_seed(seed)
    estimators = [model.estimator(data.task) for model in models]
    for note in data.notes:
        _tell(note)
    scaled = data.X
    if names := sorted({model.name for model in models if model.needs_scaling}):
        _tell(f"For {', '.join(names)}, numbers are standardised, and gaps filled with the mean.")
        scaled = standardised(data)
    results = [
        bias_variance(
            estimator,
            scaled if model.needs_scaling else data.X,
            data.y,
            n_replicates=replicates,
            random_state=seed,
        )
        for model, estimator in zip(models, estimators, strict=True)
    ]
    click.echo(format_json(data, models, results) if as_json else format_table(models, results))


def _tell(message: str) -> None:
    click.echo(message, err=True)

"""The commands and their flags. Heavy imports wait until a command runs."""

import functools
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fastlearn._version import __version__
from fastlearn.cli._failures import Commands, printing_to_stderr, tell
from fastlearn.cli._models import MODELS, ModelSpec, imported, parse_models
from fastlearn.cli._options import (
    FORMATS,
    MISSING,
    SAMPLERS,
    TASK_OF_LOSS,
    Layout,
    Roles,
    StudyFlags,
)

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_LOSSES = ", ".join(["auto", *TASK_OF_LOSS])


def _loss_and_task(text: str) -> tuple[Any, str | None]:
    if text == "auto" or text in TASK_OF_LOSS:
        return text, TASK_OF_LOSS.get(text)
    if "." not in text:
        raise ValueError(f"--loss {text} is none of {_LOSSES}, and no import path.")
    from fastlearn.study import CustomLoss

    loss = imported("--loss", text)
    try:
        loss = loss() if isinstance(loss, type) and issubclass(loss, CustomLoss) else loss
    except TypeError as error:
        raise ValueError(f"--loss {text} needs arguments. Name an instance of it.") from error
    if not isinstance(loss, CustomLoss):
        raise ValueError(f"--loss {text} is no subclass or instance of fastlearn.study.CustomLoss.")
    return loss, "regression" if loss.takes == "numbers" else "classification"


def _size(text: str) -> float:
    """Read a number of rows, or a share of them."""
    refusal = ValueError(f"{text} is neither a number of rows nor a share such as 0.25.")
    try:
        size = int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        raise refusal from None
    if not (size > 0 if isinstance(size, int) else 0 < size <= 1):
        raise refusal
    return size


def _sizes(text: str) -> tuple[float, ...]:
    return tuple(map(_size, text.split(",")))


def _quote(text: str) -> str:
    if len(text.encode()) > 1:
        raise ValueError(f"{text} is not one ASCII character, or '' for none.")
    return text


def _flag(name: str, value: str, help: str, **settings: Any) -> Callable[..., Any]:
    return click.option(name, metavar=value or None, help=help, **settings)


def _choice(name: str, value: str, help: str, choices: Any, **settings: Any) -> Callable[..., Any]:
    help = f"{help} One of: {', '.join(choices)}."
    return _flag(name, value, help, type=click.Choice(list(choices)), **settings)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="fastlearn")
def main() -> None:
    """Fast bias/variance studies. Start with `fastlearn demo`, or `fastlearn study FILE`."""


@main.command()
@click.argument("file", type=_FILE)
@_flag(
    "--model",
    "NAME[:PARAM=V1,V2...]",
    f"A learner ({', '.join(MODELS)}) or a class's import path, with parameter values to try. May be "
    "repeated. By default: tree, knn, naive-bayes, logistic or ridge, boosting and baseline.",
    multiple=True,
)
@_flag("--target", "COL", "A column's name, or its number from 1. By default, the last.")
@_flag("--test", "FILE", "Test on this file, and hold no rows out.", type=_FILE)
@_flag("--drop", "COL", "Leave a column out. May be repeated.", multiple=True)
@_choice("--task", "TASK", "By default, the target decides.", ["classification", "regression"])
@_flag("--categorical", "COL", "Read a column as categories. May be repeated.", multiple=True)
@_flag("--numeric", "COL", "Read a column as numbers, and its other cells as gaps.", multiple=True)
@_choice("--sampler", "S", "How replicates are drawn; by default auto.", SAMPLERS)
@_flag(
    "--loss",
    "L",
    f"What to decompose: {_LOSSES}, or the import path of your CustomLoss.",
    default="auto",
)
@_flag("--replicates", "B", "By default 200, or all the sampler gives.", type=click.IntRange(min=1))
@_flag(
    "--precision",
    "SHARE",
    "Stop once the replicates have settled every term to this share of the loss.",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
)
@_flag(
    "--ordered/--no-ordered",
    "",
    "Whether the rows are in time order. By default, if a column of dates is sorted.",
    default=None,
)
@_flag("--test-size", "N", "The rows, or the share, to hold out. By default 0.25.", type=_size)
@_flag("--train-size", "N[,N...]", "Rows or shares in a replicate: a learning curve.", type=_sizes)
@_flag("--seed", "N", "By default, one is drawn and printed.", type=click.IntRange(min=0))
@_flag(
    "--seeds",
    "N",
    "Fit with N seeds each, and split the variance into that of the seed and of the data.",
    type=click.IntRange(min=1),
    default=1,
)
@_flag("--diversity", "", "Split the loss of forests and bagging by their members.", is_flag=True)
@_flag("--instability", "", "Show how far other rows would move each prediction.", is_flag=True)
@_flag("--advice", "", "Make every extra fit that the advice can use.", is_flag=True)
@_flag("--statistic", "NAME", "A fitted attribute, such as coef_. May be repeated.", multiple=True)
@_flag("--scoring", "NAME", "A scorer, such as roc_auc. May be repeated.", multiple=True)
@_flag("--group-by", "COL", "Split the terms by a column's values. May be repeated.", multiple=True)
@_flag("--json", "", "Print JSON in place of a table.", is_flag=True)
@_flag("--out", "DIR", "Save the study, an HTML report and CSV tables here.", type=_FOLDER)
@_flag(
    "--checkpoint",
    "FILE",
    "Save progress here, and resume from it.",
    type=click.Path(dir_okay=False, path_type=Path),
)
@_flag("--scheduler", "ADDRESS", "Run on a Dask cluster.")
@_flag("--jobs", "N", "Threads. By default, one for each core.", type=click.IntRange(min=1))
@_choice("--format", "F", "By default, the extension decides.", FORMATS)
@_flag("--encoding", "NAME", "Of a text file, such as cp1252. By default utf-8.", default="utf-8")
@_flag("--separator", "CHAR", "Between columns: a character, tab, or space for aligned ones.")
@_flag("--quote", "CHAR", "Around cells. '' for none.", type=_quote)
@_flag("--header/--no-header", "", "Whether the first row holds names.", default=None)
@_flag("--skip", "N", "Pass over lines at the top.", type=click.IntRange(min=0))
@_flag("--sheet", "NAME", "A workbook's sheet, by name or number. By default, the first visible.")
@_flag(
    "--decimal",
    "",
    "The decimal mark, where the numbers leave it open.",
    type=click.Choice([".", ","]),
)
@_flag("--thousands", "", "The thousands mark.", type=click.Choice([",", ".", "'", "space"]))
@_flag("--date-format", "FORM", "Such as %d/%m/%Y, where the dates leave it open.")
@_flag("--missing", "TEXT", "Another mark of a gap. May be repeated.", multiple=True)
@_choice(
    "--not-missing", "TEXT", "Keep a mark as a value. May be repeated.", MISSING[1:], multiple=True
)
def study(file: Path, test: Path | None, out: Path | None, json: bool, **flags: Any) -> None:
    """Split the loss of learners on FILE into bias and variance.

    FILE is a table: CSV, TSV, UCI .data, Parquet, xlsx, ARFF or LIBSVM. By default, its last column
    is the target, a quarter of the rows is held out, and the terms are those for fresh training sets
    as large as the rest. What the command infers goes to stderr, and flags override it.

    \b
    fastlearn study adult.csv.gz --out results
    fastlearn study train.csv --test test.csv --model tree:max_depth=2,4,8
    """
    models = [model for each in flags["model"] for model in parse_models(each)]
    layout = Layout(*(flags[name] for name in Layout._fields))
    roles = Roles(*(flags[name] for name in Roles._fields))
    flags["train_size"] = flags["train_size"] or ()
    loss, task = _loss_and_task(flags["loss"])
    if task and roles.task not in (None, task):
        raise ValueError(f"--loss {flags['loss']} is for {task}, but --task is {roles.task}.")
    roles = roles._replace(task=task or roles.task)
    study_flags = StudyFlags(*(flags[name] for name in StudyFlags._fields))._replace(loss=loss)
    _refuse_conflicts(test, layout, study_flags)

    from fastlearn.cli._defaults import default_models, with_default_precision
    from fastlearn.cli._folder import FILES, check_checkpoint, check_folder
    from fastlearn.cli._questions import files_of, roles_keeping_groups, take_groups
    from fastlearn.cli._scheduler import connect
    from fastlearn.cli.io import read_dataset

    files = [*FILES, *files_of(study_flags)]
    if out is not None:
        check_folder(out, files)
    if study_flags.checkpoint:
        check_checkpoint(study_flags.checkpoint, out, files)
    roles, only_groups = roles_keeping_groups(roles, study_flags.group_by)
    with connect(study_flags.scheduler) as executor:
        data = read_dataset([file, test] if test else [file], layout, roles)
        data, groups = take_groups(data, study_flags.group_by, only_groups)
        if not models:
            models = default_models(data, study_flags)
            study_flags = with_default_precision(data, models, study_flags)
        _study(data, models, study_flags, executor, json, out, groups)


@main.command()
@click.argument(
    "results",
    metavar="RESULT...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, path_type=Path),
)
@_flag(
    "--out",
    "PATH",
    "An .html file, or a folder for the page and CSV tables. By default, a new page beside RESULT.",
    type=click.Path(path_type=Path),
)
def report(results: tuple[Path, ...], out: Path | None) -> None:
    """Print a saved study's decision and table, and write its HTML report.

    RESULT is a folder that `study --out` wrote, a saved study, or a finished checkpoint. Several
    that were run on the same draws, so with the same --seed, are joined and compared.
    """
    from fastlearn.cli._folder import PAGE, STUDY, Writer, check_folder, table_writers, write_files
    from fastlearn.cli._output import format_decision
    from fastlearn.cli._questions import answers_as_text, answers_of
    from fastlearn.study import join_studies, load_study
    from fastlearn.study.report._decision import Decision

    path, *others = paths = [each / STUDY if each.is_dir() else each for each in results]
    if absent := [each.parent for each in paths if not each.exists()]:
        raise ValueError(f"{absent[0]} holds no {STUDY}. Name a folder that `study --out` wrote.")
    saved = join_studies(list(map(load_study, paths))) if others else load_study(path)
    answers, decisions = answers_of(saved), list(map(Decision, saved.by_loss().values()))
    if out is None:
        names = (f"{path.stem}{f'-{n}' * (n > 1)}.html" for n in itertools.count(1))
        out = path.with_name(next(name for name in names if not path.with_name(name).exists()))
    is_page = out.suffix.lower() in (".html", ".htm")
    folder, page = (out.parent, out.name) if is_page else (out, PAGE)
    writers: dict[str, Writer] = {
        page: saved.report,
        **({} if is_page else table_writers(saved, decisions, answers)),
    }
    check_folder(folder, writers)
    click.echo("".join(map(format_decision, decisions)) + repr(saved) + answers_as_text(answers))
    write_files(folder, writers)
    tell(f"Wrote {folder / page}.")


@main.command()
@_flag("--out", "DIR", "Save the study, an HTML report and CSV tables here.", type=_FOLDER)
def demo(out: Path | None) -> None:
    """Study trees of several depths on scikit-learn's handwritten digits."""
    from sklearn.datasets import load_digits

    from fastlearn.cli._folder import FILES, check_folder
    from fastlearn.cli.io import dataset_of_frame

    if out is not None:
        check_folder(out, FILES)
    tell("The first run compiles the kernels, which takes some seconds.")
    digits = dataset_of_frame("digits", load_digits(as_frame=True).frame, Roles())
    models = parse_models("tree:max_depth=2,4,6,8,None")
    _study(digits, models, StudyFlags(seed=0), None, False, out)


@main.command()
@_choice("--model", "NAME", "Only this learner. May be repeated.", MODELS, multiple=True)
def warmup(model: tuple[str, ...]) -> None:
    """Compile the learners' kernels now, so that no study has to wait."""
    tell("Compiling. This can take a minute, once for each installation.")
    from fastlearn.cli._warmup import warm_up

    warm_up(list(model or MODELS))


def _refuse_conflicts(test: Path | None, layout: Layout, study_flags: StudyFlags) -> None:
    if test and study_flags.test_size:
        raise ValueError("Give either --test or --test-size, not both.")
    if layout.decimal and layout.decimal == layout.thousands:
        other = "," if layout.decimal == "." else "."
        raise ValueError(
            f"--thousands {layout.thousands} needs --decimal {other} as the two marks must differ."
        )
    if both := set(layout.missing) & set(layout.not_missing):
        raise ValueError(f"Both --missing and --not-missing name {min(both)}.")
    if study_flags.scheduler == "":
        raise ValueError("--scheduler needs an address, such as tcp://HOST:8786.")


def _study(
    data: Any,
    models: list[ModelSpec],
    study_flags: StudyFlags,
    executor: Any,
    as_json: bool,
    out: Path | None,
    groups: Any = None,
) -> None:
    from fastlearn.cli._folder import PAGE, STUDY, table_writers, write_files
    from fastlearn.cli._output import format_decision, format_json, format_table
    from fastlearn.cli._questions import answers_as_json, answers_as_text, answers_of
    from fastlearn.cli._running import check_models, run
    from fastlearn.study.decomposition._results import remarks_of
    from fastlearn.study.report._decision import Decision

    notes = [*data.notes, *check_models(data, models)]
    for note in notes:
        tell(note)
    if study_flags.checkpoint:
        click.get_current_context().meta["resumes"] = True
        if out is not None and study_flags.checkpoint.resolve().parent == out.resolve():
            out.mkdir(parents=True, exist_ok=True)
    with printing_to_stderr():
        result, lines = run(data, models, study_flags, executor)
    result.notes = notes
    for remark in (remarks := remarks_of(result)):
        tell(remark)
    # The results reach the screen if the disk is full, and the disk if the screen is closed.
    answers: dict[str, Any] = {}
    decision = Decision(result)
    try:
        answers = answers_of(result, groups)
        click.echo(
            format_json(data, lines, notes + remarks, decision, answers_as_json(answers))
            if as_json
            else format_decision(decision)
            + format_table(lines, result.settings["sampler"])
            + answers_as_text(answers)
        )
    finally:
        if out is not None:
            tables = table_writers(result, [decision], answers, (data.test or data.train).rows)
            page = functools.partial(result.report, groups=groups)
            write_files(out, {STUDY: result.save, **tables, PAGE: page})
            tell(f"Wrote {out / PAGE}, with {STUDY} and CSV tables beside it.")

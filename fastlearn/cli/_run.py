"""`fastlearn run`, which runs a program with scikit-learn patched."""

import functools
import runpy
import sys
from pathlib import Path

import click


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--verbose", "-v", is_flag=True, help="Say what ran on fastlearn, and what did not.")
@click.option(
    "--module", "-m", "is_module", is_flag=True, help="SCRIPT is a module, as in python -m."
)
@click.argument("script")
@click.argument("args", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def run(
    context: click.Context, verbose: bool, is_module: bool, script: str, args: tuple[str, ...]
) -> None:
    """Run a scikit-learn program, unchanged, on fastlearn's estimators."""
    if not (is_module or Path(script).exists()):
        raise click.UsageError(f"There is no file {script}.")
    # By then our own handling of warnings, errors and Ctrl-C has ended, and the program has Python's.
    context.find_root().call_on_close(functools.partial(_execute, verbose, is_module, script, args))


def _execute(verbose: bool, is_module: bool, script: str, args: tuple[str, ...]) -> None:
    from fastlearn.patched._switch import patch_sklearn

    patch_sklearn(verbose=verbose)
    sys.argv = [script, *args]
    if not sys.flags.safe_path:
        sys.path[0] = str(Path.cwd() if is_module else Path(script).resolve().parent)
    try:
        if is_module:
            runpy.run_module(script, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(str(Path(script).absolute()), run_name="__main__")
    except (Exception, KeyboardInterrupt) as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)

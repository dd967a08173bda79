"""`fastlearn run`, which runs a program with scikit-learn patched."""

import builtins
import functools
import pkgutil
import runpy
import sys
import types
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
    try:
        _run_as_main(script, is_module)
    except (Exception, KeyboardInterrupt) as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)


def _run_as_main(script: str, is_module: bool) -> None:
    """The program stays `__main__`, for the threads and exit handlers that outlive its last line.

    runpy's public functions would put ours back. The private one is what `python -m` calls.
    """
    main = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    path = Path(script).absolute()
    if not sys.flags.safe_path:
        sys.path[0] = str(Path.cwd() if is_module else path.resolve().parent)
    if is_module:
        runpy._run_module_as_main(script)  # type: ignore[attr-defined]
    elif pkgutil.get_importer(str(path)):  # a folder or a ZIP file
        sys.path[: not sys.flags.safe_path] = [str(path)]
        runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
    else:
        main.__file__ = str(path)
        exec(compile(path.read_bytes(), path, "exec"), vars(main))

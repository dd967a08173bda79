"""End every failure in one line and a non-zero status."""

import contextlib
import os
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any

import click

_INTERRUPTED = 130
_PATIENCE_SECONDS = 1.0


def tell(message: str) -> None:
    click.echo(message, err=True)


@contextlib.contextmanager
def printing_to_stderr() -> Iterator[None]:
    """Keep what estimators print, here or in a worker process, out of the results."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


class Commands(click.Group):
    def parse_args(self, context: click.Context, arguments: list[str]) -> list[str]:
        with _in_one_line():
            return super().parse_args(context, arguments)

    def invoke(self, context: click.Context) -> Any:
        with warnings.catch_warnings(), _in_one_line(), _interruptible(context):
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            return super().invoke(context)


@contextlib.contextmanager
def _in_one_line() -> Iterator[None]:
    try:
        yield
    except (click.exceptions.Exit, click.exceptions.NoArgsIsHelpError, BrokenPipeError):
        raise
    except click.UsageError as error:
        raise click.UsageError(error.format_message()) from error  # without the lines on usage
    except Exception as error:
        if os.environ.get("FASTLEARN_TRACEBACK"):
            raise
        text = str(error) or type(error).__name__
        if not isinstance(error, ValueError | MemoryError | OSError):
            text = f"{type(error).__name__}: {error} (FASTLEARN_TRACEBACK=1 shows where)"
        raise click.ClickException(" ".join(" ".join([text, *_notes(error)]).split())) from error


def _notes(error: Exception) -> list[str]:
    """A study's note names the model that failed."""
    return [f"({note})" for note in getattr(error, "__notes__", ())]


@contextlib.contextmanager
def _interruptible(context: click.Context) -> Iterator[None]:
    """Stop promptly on Ctrl-C, which a compiler at work delays, swallows or turns into an error."""
    hook, is_main = sys.unraisablehook, threading.current_thread() is threading.main_thread()

    def say() -> None:
        resumes = " The same command resumes from the checkpoint." * ("resumes" in context.meta)
        tell(f"Interrupted.{resumes}")

    def leave() -> None:
        say()
        os._exit(_INTERRUPTED)

    deadline = threading.Timer(_PATIENCE_SECONDS, leave)

    def interrupt(*_: Any) -> None:
        if deadline.ident is None:
            sys.unraisablehook = lambda _: None
            deadline.start()
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, interrupt) if is_main else None
    try:
        yield
    except BaseException as error:
        if deadline.ident is None and not isinstance(error, KeyboardInterrupt):
            raise
        deadline.cancel()
        say()
        raise click.exceptions.Exit(_INTERRUPTED) from None
    finally:
        deadline.cancel()
        sys.unraisablehook = hook
        if is_main:
            signal.signal(signal.SIGINT, previous)

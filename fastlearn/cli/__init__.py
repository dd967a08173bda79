"""The `fastlearn` command. Its flags are public; these modules are not."""

from fastlearn.cli._commands import main as main

__all__: list[str] = []

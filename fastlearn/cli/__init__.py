"""The `fastlearn` command. Its flags are public; these modules are not."""

from fastlearn.cli._commands import main as main
from fastlearn.cli._run import run

main.add_command(run)

__all__: list[str] = []

import pytest
from click.testing import CliRunner

from fastlearn.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run `fastlearn study` on a file of this content, in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def invoke(content, *flags, name="data.csv", model="tree"):
        if content is not None:
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        arguments = ["study", name, "--replicates", "10", "--seed", "0", *flags]
        if model and "--model" not in flags:
            arguments += ["--model", model]
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return invoke

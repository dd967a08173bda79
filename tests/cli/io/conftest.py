import pytest

from fastlearn.cli._options import Layout, Roles
from fastlearn.cli.io import read_dataset


@pytest.fixture
def read(tmp_path):
    """Read a file, and perhaps a test file. Each is text, bytes, or a function that writes it."""

    def dataset(*contents, name="data.csv", **flags):
        paths = [tmp_path / f"{'test-' * at}{name}" for at in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.parent.mkdir(exist_ok=True)
            if callable(content):
                content(str(path))
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        roles = Roles(**{key: flags.pop(key) for key in Roles._fields if key in flags})
        return read_dataset(paths, Layout(**flags), roles)

    return dataset

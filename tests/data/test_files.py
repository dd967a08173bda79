import os
import stat
import sys

import numpy as np
import pytest

from fastlearn import run_study
from fastlearn._data.files import replacing
from fastlearn.naive_bayes import GaussianNB

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes")


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_every_file_that_a_study_writes_over_keeps_its_mode(mode, tmp_path):
    X, y = np.random.default_rng(0).normal(size=(40, 2)), np.arange(40) % 2
    paths = checkpoint, saved, page = [tmp_path / name for name in ("kept", "saved", "page.html")]

    def write(n_replicates):
        options = {"sampler": "bootstrap", "n_replicates": n_replicates, "checkpoint": checkpoint}
        study = run_study(GaussianNB(), X, y, **options)
        study.save(saved)
        study.report(page)
        return [path.read_bytes() for path in paths]

    before = write(3)
    for path in paths:
        path.chmod(mode)
    assert set(write(4)).isdisjoint(before)
    assert [mode_of(path) for path in paths] == [mode] * 3


def test_a_private_files_draft_is_private_and_a_new_file_follows_the_umask(tmp_path):
    (tmp_path / "old").touch(0o600)
    with replacing(tmp_path / "old"):
        assert [mode_of(path) for path in tmp_path.iterdir()] == [0o600, 0o600]
    (tmp_path / "usual").touch()
    with replacing(tmp_path / "new") as file:
        file.write(b"text")
    assert mode_of(tmp_path / "new") == mode_of(tmp_path / "usual")


def test_a_file_keeps_its_group(tmp_path):
    path = tmp_path / "shared"
    path.touch()
    others = set(os.getgroups() if os.geteuid() else [4321]) - {path.stat().st_gid}
    if not others:
        pytest.skip("the user has only one group")
    os.chown(path, -1, min(others))
    with replacing(path) as file:
        file.write(b"text")
    assert (path.stat().st_gid, path.read_bytes()) == (min(others), b"text")

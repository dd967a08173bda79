"""The disk cache of whichever back end is in use never gives wrong code, or stops a program."""

import shutil
from pathlib import Path

import numba
import pytest

import fastlearn_kernels
from fastlearn_kernels.compiler import TRIED_RELEASES
from tests.kernels.compiler.caches import cached_code
from tests.processes import output_of, run_python, start_python

DRAW = """
    import numpy as np
    from numba.core.event import install_recorder
    from fastlearn_kernels.random import fill_stream
    numbers = np.empty(1, np.{dtype})
    with install_recorder("numba:compile") as compilations:
        fill_stream(np.uint64(0), numbers)
    print(numbers[0] & 255, "compiled" if compilations.buffer else "cached")
"""
LOW_BYTE = 0xAF  # of SplitMix64's first number from seed 0


def draw(folder, dtype="uint64", **environment):
    return run_python(DRAW.format(dtype=dtype), NUMBA_CACHE_DIR=folder, **environment)


@pytest.mark.parametrize(
    "damage", [lambda stored: stored[: len(stored) // 2], lambda stored: stored[:-9] + bytes(9)]
)
def test_a_damaged_file_is_compiled_again(tmp_path, damage):
    assert draw(tmp_path) == f"{LOW_BYTE} compiled"
    (path,) = cached_code(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    assert draw(tmp_path) == f"{LOW_BYTE} compiled"
    assert draw(tmp_path) == f"{LOW_BYTE} cached"


@pytest.fixture
def source(tmp_path):
    """A copy of the kernels."""
    copy = tmp_path / "source" / "fastlearn_kernels"
    original = Path(fastlearn_kernels.__file__).parent
    return shutil.copytree(original, copy, ignore=shutil.ignore_patterns("__pycache__"))


def test_kernels_run_without_a_writable_folder(tmp_path, source):
    # Numba's own cache also tries beside the source, and in the user's folder.
    file = source / "__pycache__"
    file.touch()
    elsewhere = {"PYTHONPATH": source.parent, "HOME": file, "XDG_CACHE_HOME": file}
    assert [draw(file / "cache", **elsewhere) for _ in range(2)] == [f"{LOW_BYTE} compiled"] * 2


def test_cold_processes_with_different_signatures_keep_their_own_code(tmp_path):
    dtypes = ("uint64", "uint16")
    racing = [start_python(DRAW.format(dtype=each), NUMBA_CACHE_DIR=tmp_path) for each in dtypes]
    assert [output_of(each) for each in racing] == [f"{LOW_BYTE} compiled"] * 2
    assert [draw(tmp_path, each) for each in dtypes] == [f"{LOW_BYTE} cached"] * 2


def test_signatures_and_processors_share_no_index_to_race_on(tmp_path):
    for dtype, processor in [
        ("uint64", {}),
        ("uint16", {}),
        ("uint64", {"NUMBA_CPU_NAME": "generic"}),
    ]:
        assert draw(tmp_path, dtype, **processor) == f"{LOW_BYTE} compiled"
    # Numba's own cache numbers the files that one index lists, as `name.1.nbc` and `name.2.nbc`.
    assert len(cached_code(tmp_path)) == 3
    assert not list(tmp_path.rglob("*.2.nbc"))


def test_a_change_of_a_helper_in_another_file_takes_effect(tmp_path, source):
    code = """
        import numpy as np
        from fastlearn_kernels.tree.growth import list_samples
        samples = np.empty(1, np.int64)
        list_samples(np.arange(1), np.ones(1, np.uint32), np.empty(0), samples)
        print(samples[0])
    """
    environment = {"NUMBA_CACHE_DIR": tmp_path / "cache", "PYTHONPATH": source.parent}
    assert run_python(code, **environment) == str(2**32)
    assert cached_code(tmp_path / "cache")
    helpers = source / "bits.py"
    helpers.write_bytes(helpers.read_bytes().replace(b"(high) << 32", b"(high) << 8"))
    assert run_python(code, **environment) == str(2**8)


@pytest.mark.skipif(numba.__version__ not in TRIED_RELEASES, reason="There is one back end.")
def test_each_back_end_loads_only_its_own_code(tmp_path):
    for how in ("compiled", "cached"):
        for back_end in ("tuned", "stock"):
            assert draw(tmp_path, FASTLEARN_COMPILER=back_end) == f"{LOW_BYTE} {how}"

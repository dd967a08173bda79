import shutil
from pathlib import Path

import pytest

import fastlearn_kernels
from tests.processes import output_of, run_python, start_python

DRAW = """
    import numpy as np
    from fastlearn_kernels.random import fill_stream
    numbers = np.empty(1, np.{dtype})
    fill_stream(np.uint64(0), numbers)
    print(numbers[0] & 255, "cached" if fill_stream.stats.cache_hits else "compiled")
"""
LOW_BYTE = 0xAF  # of SplitMix64's first number from seed 0


def draw(folder, dtype="uint64", **environment):
    return run_python(DRAW.format(dtype=dtype), NUMBA_CACHE_DIR=folder, **environment)


@pytest.mark.parametrize(
    "damage", [lambda stored: stored[: len(stored) // 2], lambda stored: stored[:-9] + bytes(9)]
)
def test_a_damaged_file_is_compiled_again(tmp_path, damage):
    assert draw(tmp_path) == f"{LOW_BYTE} compiled"
    (path,) = tmp_path.glob("fastlearn/*/*")
    path.write_bytes(damage(path.read_bytes()))
    assert draw(tmp_path) == f"{LOW_BYTE} compiled"
    assert draw(tmp_path) == f"{LOW_BYTE} cached"


def test_kernels_run_without_a_writable_folder(tmp_path):
    (tmp_path / "file").touch()
    assert draw(tmp_path / "file" / "cache") == f"{LOW_BYTE} compiled"


def test_cold_processes_with_different_signatures_keep_their_own_code(tmp_path):
    dtypes = ("uint64", "uint16")
    racing = [start_python(DRAW.format(dtype=each), NUMBA_CACHE_DIR=tmp_path) for each in dtypes]
    assert [output_of(each) for each in racing] == [f"{LOW_BYTE} compiled"] * 2
    assert [draw(tmp_path, each) for each in dtypes] == [f"{LOW_BYTE} cached"] * 2


def test_a_change_in_any_kernel_file_renews_the_cache(tmp_path):
    copy = tmp_path / "source" / "fastlearn_kernels"
    shutil.copytree(Path(fastlearn_kernels.__file__).parent, copy)
    assert draw(tmp_path, PYTHONPATH=copy.parent) == f"{LOW_BYTE} compiled"
    with (copy / "bits.py").open("a") as source:
        source.write("# edited\n")
    assert draw(tmp_path, PYTHONPATH=copy.parent) == f"{LOW_BYTE} compiled"

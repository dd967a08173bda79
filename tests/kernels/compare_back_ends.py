"""The two back ends give the same bits, in every kernel.

`make back-ends` runs this file. `make test` does not, because it compiles every kernel twice.
"""

import pickle
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pytest

from tests.kernels.workload import SHARES, definitions
from tests.processes import output_of, start_python


class Run(NamedTuple):
    results: list
    signatures: dict


def run_workload(back_end, folder):
    paths = [folder / f"{back_end}-{share}" for share in range(len(SHARES))]
    code = "from tests.kernels.workload import run; run({}, {!r})"
    processes = [
        start_python(code.format(share, str(path)), FASTLEARN_COMPILER=back_end)
        for share, path in enumerate(paths)
    ]
    run = Run([], defaultdict(list))
    try:
        for process, path in zip(processes, paths, strict=True):
            output_of(process, timeout=1200)
            used, results, signatures = pickle.loads(path.read_bytes())
            assert used == back_end
            run.results.extend(results)
            for name, met in signatures.items():
                run.signatures[name] += met
    finally:
        for process in processes:
            process.kill()
    return run


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    return run_workload("tuned", folder), run_workload("stock", folder)


def bits(outputs):
    return [(each.dtype, each.shape, each.tobytes()) for each in map(np.asarray, outputs)]


def test_the_results_have_the_same_bits(runs):
    tuned, stock = runs
    assert all(outputs for _, outputs in tuned.results)
    pairs = zip(tuned.results, stock.results, strict=True)
    assert [name for (name, one), (_, other) in pairs if bits(one) != bits(other)] == []


def test_the_workload_reaches_every_kernel(runs):
    for run in runs:
        assert "fastlearn_kernels.tree.growth.grow" in run.signatures
        assert [name for name, met in run.signatures.items() if not met] == []


def test_the_workload_reaches_every_variant_of_a_helper(runs):
    """A `singledispatch` helper compiles for the classes that appear in a kernel's signature."""
    registries = (getattr(each, "registry", ()) for each in definitions().values())
    classes = {each.__name__ for registry in registries for each in registry} - {"object"}
    assert "Medians" in classes
    classes.remove("BitCuts")  # a kernel makes these itself, from the two-valued columns
    for run in runs:
        assert {name for name in classes if f"{name}(" not in str(run.signatures)} == set()

import types

import numpy as np
import pytest

from fastlearn._parallel import memory
from fastlearn.tree import DecisionTreeClassifier

V1, V2 = "5:cpu,cpuacct:/other\n4:memory:{}\n0::/\n", "0::{}\n"
NO_LIMIT = {V1: 2**63 - 4096, V2: "max"}


@pytest.fixture
def join(tmp_path, monkeypatch):
    """Put the process in a made-up control group, on a machine with 8 GB free."""
    machine = types.SimpleNamespace(total=16 * 10**9, available=8 * 10**9)
    monkeypatch.setattr("psutil.virtual_memory", lambda: machine)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")

    def join(version, own, limits):
        (tmp_path / "own").write_text(version.format(own))
        for path, limit in limits.items():
            group = tmp_path / ("memory" if version == V1 else "") / path
            group.mkdir(parents=True, exist_ok=True)
            name, entry = ("limit_in_bytes", "total_rss") if version == V1 else ("max", "anon")
            (group / f"memory.{name}").write_text(f"{limit or NO_LIMIT[version]}\n")
            (group / "memory.stat").write_text(f"{entry} 300000000\nfile 90000000\n")

    return join


@pytest.mark.parametrize("version", [V1, V2], ids=["v1", "v2"])
@pytest.mark.parametrize(
    ("own", "limits", "free"),
    [
        ("/", {"": None}, 8e9),
        ("/", {"": 4 * 10**8}, 1e8),
        ("/", {"": 2 * 10**8}, 0),
        ("/docker/a1", {"": 4 * 10**8}, 1e8),  # a container sees only its own group, as the root
        ("/slurm/job/step", {"slurm/job": 10**9, "slurm/job/step": None, "slurm/other": 1}, 7e8),
        ("/slurm/job/step", {"slurm/job": 10**9, "slurm/job/step": 5 * 10**8}, 2e8),
    ],
)
def test_the_tightest_limit_above_the_process_counts(join, version, own, limits, free):
    join(version, own, limits)
    assert memory.available_memory() == free


def test_a_system_without_control_groups_has_the_machines_memory(join):
    assert memory.available_memory() == 8e9


def test_work_that_a_container_cannot_hold_is_refused_with_its_size(join):
    join(V2, "/", {"": 4 * 10**8})
    with pytest.raises(MemoryError, match=r"needs 0\.2 GB, and 0\.1 GB is available"):
        DecisionTreeClassifier().fit(np.zeros((25_000, 1000), np.float32), np.arange(25_000) % 2)

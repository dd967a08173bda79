import numpy as np
import pytest

from fastlearn._parallel import memory
from fastlearn.tree import DecisionTreeClassifier


def test_work_that_a_container_cannot_hold_is_refused_with_its_size(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_CGROUP", tmp_path)
    (tmp_path / "memory.stat").write_text("anon 300000000\nfile 90000000\n")
    (tmp_path / "memory.max").write_text("max\n")
    assert memory.available_memory() > 10**8
    (tmp_path / "memory.max").write_text("400000000\n")
    with pytest.raises(MemoryError, match=r"needs 0\.2 GB, and 0\.1 GB is available"):
        DecisionTreeClassifier().fit(np.zeros((25_000, 1000), np.float32), np.arange(25_000) % 2)

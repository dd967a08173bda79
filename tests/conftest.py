import os

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

matplotlib.use("Agg")

# The first example pays for compilation. FASTLEARN_EXAMPLES=5000 makes a thorough run.
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("FASTLEARN_EXAMPLES", "100")),
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _small_studies_use_threads(monkeypatch):
    """Quick studies would stay on one thread, and then prove nothing about `n_jobs`."""
    monkeypatch.setattr("fastlearn.study._runner._QUICK_SECONDS", -1.0)

import os

import matplotlib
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

from importlib import metadata

LIBRARIES = (
    "numba",
    "numpy",
    "scipy",
    "scikit-learn",
    "scikit-learn-intelex",
    "mlxtend",
    "faiss-cpu",
)


def pytest_benchmark_update_machine_info(machine_info):
    installed = {each.name.replace("_", "-"): each.version for each in metadata.distributions()}
    machine_info["libraries"] = {name: installed[name] for name in LIBRARIES if name in installed}

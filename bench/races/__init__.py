"""What is timed against what. Each module's `RACES` drive the benchmarks and the report."""

import importlib
import pkgutil

RACES = [
    race
    for module in pkgutil.iter_modules(__path__)
    for race in importlib.import_module(f"{__name__}.{module.name}").RACES
]

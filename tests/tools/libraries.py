import importlib

import pytest
import sklearn


def lagging_library(name):
    """Import a library that must work on scikit-learn 1.9, and may not import on a later one yet."""
    if sklearn.__version__.startswith("1.9."):
        return importlib.import_module(name)
    return pytest.importorskip(name, exc_type=ImportError)

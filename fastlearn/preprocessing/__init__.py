"""Transformers that scikit-learn lacks."""

from fastlearn._compat.borrowed_names import borrow_names
from fastlearn._compat.public_names import publish
from fastlearn.preprocessing._discretizer import MDLDiscretizer

__all__ = ["MDLDiscretizer"]
publish(__name__)
__getattr__ = borrow_names(__name__)

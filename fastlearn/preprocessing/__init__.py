"""Transformers that scikit-learn lacks."""

from fastlearn._compat.public_names import publish
from fastlearn.preprocessing._discretizer import MDLDiscretizer

__all__ = ["MDLDiscretizer"]
publish(__name__)

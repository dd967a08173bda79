"""Transformers that scikit-learn lacks."""

from fastlearn.preprocessing._discretizer import MDLDiscretizer

__all__ = ["MDLDiscretizer"]

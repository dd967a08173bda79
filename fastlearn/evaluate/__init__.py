"""A drop-in replacement for `mlxtend.evaluate.bias_variance_decomp`."""

from fastlearn._compat.public_names import publish
from fastlearn.evaluate._bias_variance_decomp import bias_variance_decomp

__all__ = ["bias_variance_decomp"]
publish(__name__)

"""A drop-in replacement for `mlxtend.evaluate.bias_variance_decomp`."""

from fastlearn.evaluate._bias_variance_decomp import bias_variance_decomp

__all__ = ["bias_variance_decomp"]

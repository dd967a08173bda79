"""Bias/variance studies."""

from fastlearn.study._bias_variance import bias_variance
from fastlearn.study._decompose import decompose
from fastlearn.study._result import Decomposition

__all__ = ["Decomposition", "bias_variance", "decompose"]

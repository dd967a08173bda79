"""The bootstrap of any statistic."""

from fastlearn.stats._bootstrap import bootstrap
from fastlearn.stats._result import BootstrapResult, ConfidenceInterval

__all__ = ["BootstrapResult", "ConfidenceInterval", "bootstrap"]

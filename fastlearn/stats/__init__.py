"""The bootstrap of any statistic."""

from fastlearn._compat.public_names import publish
from fastlearn.stats._bootstrap import bootstrap
from fastlearn.stats._result import BootstrapResult, ConfidenceInterval

__all__ = ["BootstrapResult", "ConfidenceInterval", "bootstrap"]
publish(__name__)

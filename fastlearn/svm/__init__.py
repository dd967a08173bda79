"""Support vector machines, as drop-in replacements for those of `sklearn.svm`."""

from fastlearn.svm._svc import SVC
from fastlearn.svm._svr import SVR

__all__ = ["SVC", "SVR"]

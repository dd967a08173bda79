"""Support vector machines, as drop-in replacements for those of `sklearn.svm`."""

from fastlearn._compat.public_names import publish
from fastlearn.svm._svc import SVC
from fastlearn.svm._svr import SVR

__all__ = ["SVC", "SVR"]
publish(__name__)

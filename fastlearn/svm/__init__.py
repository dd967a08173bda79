"""Support vector machines, as drop-in replacements for those of `sklearn.svm`."""

from fastlearn._compat.borrowed_names import borrow_names
from fastlearn._compat.public_names import publish
from fastlearn._compat.twins import pair_with_namesakes
from fastlearn.svm._svc import SVC
from fastlearn.svm._svr import SVR

__all__ = ["SVC", "SVR"]
publish(__name__)
pair_with_namesakes(__name__)
__getattr__ = borrow_names(__name__)

"""The classes that `patch_sklearn` puts in the place of scikit-learn's. Pickles find them here."""

from fastlearn.patched._stand_ins import STAND_INS as _STAND_INS

__all__ = sorted(stand_in.__name__ for stand_in in _STAND_INS)
globals().update({stand_in.__name__: stand_in for stand_in in _STAND_INS})

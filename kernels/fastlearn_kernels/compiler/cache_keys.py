"""Hashes of everything that shapes compiled code. Both back ends name their cached files by them."""

import hashlib
import sys
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np


def _hash_build() -> str:
    versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)
    digest = hashlib.sha256(repr(versions).encode())
    for source in sorted(Path(__file__).parent.parent.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:16]


# The source of all kernels, and the versions of what compiles them. It is taken at import, because
# the files may be upgraded or edited while this process still runs the old code.
BUILD = _hash_build()


def hash_variant(*details: Any) -> str:
    """Return a hash of `details`, such as a signature, and of Numba's settings that change code."""
    key = (details, numba.config.BOUNDSCHECK, int(numba.config.OPT))
    return hashlib.sha256(repr(key).encode()).hexdigest()[:24]

"""A hash of a study's data, by which a checkpoint knows them again."""

import hashlib
from typing import Any

import numpy as np
from scipy import sparse

from fastlearn._parallel.threads import blocks, stop_if_abandoned
from fastlearn.study.design._description import identity_of

_HASHED_CELLS = 2**18


def fingerprint(*tables: Any) -> str:
    """Return a SHA-256 of some arrays, sparse matrices or frames, whatever their layout in memory."""
    digest = hashlib.sha256()
    for table in tables:
        _feed(digest, table)
    return digest.hexdigest()


def _feed(digest: Any, table: Any) -> None:
    if sparse.issparse(table):
        table = table.tocsr()
        parts = (
            table.shape,
            table.indptr.astype(np.int64),
            table.indices.astype(np.int64),
            table.data,
        )
        for part in parts:
            _feed(digest, np.asarray(part))
    elif hasattr(table, "get_columns") or (hasattr(table, "iloc") and table.ndim == 2):
        columns = (
            table.get_columns() if hasattr(table, "get_columns") else (c for _, c in table.items())
        )
        for column in columns:
            is_categorical = str(column.dtype).lower().startswith(("categor", "enum"))
            digest.update(repr((column.name, is_categorical)).encode())
            _feed(digest, column.to_numpy())
    elif isinstance(table, np.ndarray) and not table.dtype.hasobject and table.ndim:
        digest.update(repr((table.shape, table.dtype.str)).encode())
        for rows in blocks(len(table), _HASHED_CELLS * len(table) // max(table.size, 1)):
            stop_if_abandoned()
            digest.update(np.ascontiguousarray(table[rows]).view(np.uint8))
    else:
        rows = table.tolist() if hasattr(table, "tolist") else table
        if isinstance(rows, list | tuple) and len(rows) and not np.isscalar(rows[0]):
            for row in rows:  # the repr of a long array leaves out its middle
                _feed(digest, row)
        elif rows is None or np.isscalar(rows) or isinstance(rows, list | tuple | dict):
            digest.update(repr(rows).encode())
        else:
            digest.update(str(identity_of(rows)).encode())

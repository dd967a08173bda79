"""A disk cache for compiled kernels that cannot go stale, tear or stop a program.

Each compiled signature is one file, named by a hash of everything that shaped it, including the
source of all kernels. There is no index for two processes to race on, a file appears atomically,
and one that fails its checksum is compiled again.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import caching, compiler, config, serialize
from numba.misc.appdirs import user_cache_dir

from fastlearn_kernels.compiler.cache_keys import BUILD, hash_variant

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@functools.cache
def cache_folder() -> Path:
    """Return the folder for this build's kernels, under `NUMBA_CACHE_DIR` if that is set."""
    return Path(config.CACHE_DIR or user_cache_dir(), "fastlearn", BUILD)


class DiskCache(caching.NullCache):
    """The cache of one kernel, in the form that Numba's dispatcher expects."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        try:
            stored = self._path(signature, target_context.codegen()).read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            return None
        return compiler.CompileResult._rebuild(target_context, *pickle.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.codegen)
        payload = serialize.dumps(result._reduce())
        draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
        # Without a writable folder the kernel still runs; the next process compiles it again.
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(payload).digest() + payload)
                os.replace(draft, path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        return cache_folder() / f"{self._name}-{hash_variant(signature, codegen.magic_tuple())}"

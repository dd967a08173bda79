"""Write files so that a failure loses nothing."""

import contextlib
import functools
import os
import stat
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` once it is whole and on the disk.

    It has the mode and group of the file that it replaces, and is at no time more widely readable.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:8]}.partial")
    try:
        old = target.stat() if target.exists() else None
        with open(
            draft, "xb", opener=functools.partial(os.open, mode=0o600 if old else 0o666)
        ) as file:
            if old:
                _copy_access(old, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with contextlib.suppress(OSError):
            draft.unlink()


def _copy_access(old: os.stat_result, draft: Path) -> None:
    # The draft stays private if its group cannot be the old one, or if the disk has no modes.
    with contextlib.suppress(PermissionError):
        if sys.platform != "win32":
            os.chown(draft, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
        draft.chmod(stat.S_IMODE(old.st_mode))

"""The progress bar."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

Item = TypeVar("Item")

_QUIET_SECONDS = 2.0


def check_progress(progress: Any) -> None:
    if progress not in ("auto", True, False):
        raise ValueError(f"progress must be 'auto', True or False, got {progress!r}.")


def with_progress(
    blocks: Iterable[list[Item]], total: int, progress: bool | str
) -> Iterator[list[Item]]:
    """Count the items on stderr. "auto" waits a moment, and stays silent where nobody is watching."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not progress or (progress == "auto" and not is_watched):
        yield from blocks
        return
    from tqdm import tqdm

    delay = _QUIET_SECONDS if progress == "auto" else 0
    with tqdm(total=total, unit="replicate", delay=delay, leave=False) as bar:
        for block in blocks:
            yield block
            bar.update(len(block))

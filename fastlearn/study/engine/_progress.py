"""The progress bar."""

import sys
from collections.abc import Iterable, Iterator

_QUIET_SECONDS = 2.0


def with_progress(counts: Iterable[int], total: int, progress: bool | str) -> Iterator[int]:
    """Add up the counts on stderr. "auto" waits a moment, and stays silent where nobody is watching."""
    is_watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not progress or (progress == "auto" and not is_watched):
        yield from counts
        return
    from tqdm import tqdm

    delay = _QUIET_SECONDS if progress == "auto" else 0
    with tqdm(total=total, unit="replicate", delay=delay, leave=False) as bar:
        for count in counts:
            yield count
            bar.update(count)

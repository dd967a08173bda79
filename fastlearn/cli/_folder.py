"""Write a study's files. Each appears whole or not at all, and none replaces another."""

import functools
import os
import tempfile
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fastlearn.cli._questions import by_position
from fastlearn.study import Study
from fastlearn.study.report._decision import Decision
from fastlearn_kernels.arrays import Ints

STUDY, PAGE = "study.zip", "report.html"
FILES = (STUDY, PAGE, "results.csv", "advice.csv", "classes.csv", "examples.csv")
_PROBE_BYTES = 2**18
_FORMULA_STARTS = ("=", "+", "-", "@")

Writer = Callable[[Path], object]


def check_folder(folder: Path, names: Iterable[str]) -> None:
    """Refuse, before any work, a folder that has these files or cannot take them."""
    for name in names:
        if os.path.lexists(folder / name):
            raise ValueError(f"{folder / name} exists already. Move it, or choose another --out.")
    try:
        nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
        with tempfile.TemporaryFile(dir=nearest) as probe:
            probe.write(bytes(_PROBE_BYTES))
    except OSError as error:
        raise ValueError(
            f"Cannot write in {folder}: {error.strerror}. Choose another --out."
        ) from error


def check_checkpoint(checkpoint: Path, out: Path | None, names: Collection[str]) -> None:
    """Refuse, before any work, a checkpoint that has no folder or is in the way of --out."""
    path, folder = checkpoint.resolve(), out.resolve() if out else None
    if folder and path in (folder, *folder.parents):
        raise ValueError(f"--out needs {checkpoint} as a folder, so name another --checkpoint.")
    if path.parent == folder and path.name in names:
        raise ValueError(f"--out writes {checkpoint}, so name another --checkpoint.")
    if path.parent != folder and not path.parent.is_dir():
        raise ValueError(
            f"--checkpoint {checkpoint}: there is no folder {checkpoint.parent}. Create it first."
        )


def write_files(folder: Path, writers: Mapping[str, Writer]) -> None:
    written: list[str] = []
    for name, write in writers.items():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".fastlearn-", dir=folder) as scratch:
                write(Path(scratch, name))
                if os.path.lexists(folder / name):
                    raise FileExistsError("it has appeared since the start")
                Path(scratch, name).rename(folder / name)
        except OSError as error:
            kept = f" These are written: {', '.join(written)}." if written else ""
            cause = error.strerror or error
            raise ValueError(f"Cannot write {folder / name}: {cause}.{kept}") from error
        written.append(name)


def table_writers(
    study: Study,
    decisions: Sequence[Decision],
    answers: Mapping[str, pd.DataFrame],
    rows: Ints | None = None,
) -> dict[str, Writer]:
    """`rows` numbers the examples as their file does. The page shows their positions in the study."""

    def numbered(frame: pd.DataFrame) -> pd.DataFrame:
        frame = frame.copy()
        if rows is not None and "position" in frame:
            frame.insert(1, "row", rows[frame["position"]])
        return frame

    def stacked(make: Callable[[Any], pd.DataFrame]) -> pd.DataFrame:
        return pd.concat({each.name: make(each) for each in study}, names=["model"]).reset_index()

    confidence = 0.95 if study[0].n_replicates > 1 else None
    makers: dict[str, Callable[[], pd.DataFrame]] = {
        "results.csv": lambda: study.to_frame(confidence),
        "advice.csv": lambda: pd.concat(
            {each.best.name: each.advice for each in decisions}, names=["model"]
        ).reset_index("model"),
        "examples.csv": lambda: numbered(stacked(lambda each: by_position(each.per_example()))),
    }
    if study[0].classes is not None:
        makers["classes.csv"] = lambda: stacked(lambda each: each.per_class())
    makers |= {f"{name}.csv": functools.partial(numbered, each) for name, each in answers.items()}
    return {name: functools.partial(_write_csv, make) for name, make in makers.items()}


def _write_csv(make: Callable[[], pd.DataFrame], path: Path) -> None:
    frame = make().rename(columns=_as_plain_text)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        frame[name] = pd.Series(map(_as_plain_text, frame[name]), frame.index, dtype=object)
    # Excel needs the byte-order mark to read UTF-8.
    frame.to_csv(path, index=False, encoding="utf-8-sig")


def _as_plain_text(cell: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running text as a formula. None is a parameter's value."""
    if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA_STARTS):
        return f"'{cell}"
    return "None" if cell is None else cell

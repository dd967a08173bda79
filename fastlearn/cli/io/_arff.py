"""Read ARFF by Weka's rules, which are looser than those of SciPy's and scikit-learn's readers."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastlearn.cli.io._table import Table, grid_of

# Commas, spaces and tabs all part tokens, and % starts a comment.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}]|[^\s,{}%]+""")
_WEIGHT = re.compile(r"\{(\d*\.?\d+(?:[eE][-+]?\d+)?)\}")
_NUMERIC = ("numeric", "real", "integer")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*")
_JAVA_DATES = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "EEEE": "%A", "EEE": "%a"} | {
    letter: f"%{code}" for letter, code in zip("yMdDHhmsSaEZXz", "YmdjHIMSfpazzZ", strict=True)
}


def read_arff(name: str, lines: Iterator[str]) -> Table:
    parted = ([each for each in _TOKEN.findall(line) if each[0] != "%"] for line in lines)
    tokens = ((number, row) for number, row in enumerate(parted, 1) if row)
    kinds: dict[str, list[str]] = {}  # each attribute's type, and the tokens after it
    for number, (keyword, *rest) in tokens:
        if keyword.lower() == "@data":
            break
        kind = rest[1].lower().partition("[")[0] if len(rest) > 1 else ""
        if keyword.lower() == "@attribute" and kind in (*_NUMERIC, "string", "date", "{"):
            if (attribute := _unquoted(rest[0])) in kinds:
                raise _refusal(name, f"line {number} declares {attribute!r} again")
            kinds[attribute] = [kind, *(_unquoted(each) for each in rest[2:] if each != "}")]
        elif keyword.lower() != "@relation":
            raise _refusal(name, f"line {number} is no numeric, nominal, string or date attribute")
    zeros = [each[1] if each[0] == "{" and each[1:] else "0" for each in kinds.values()]
    weights = []

    def cells(number: int, row: list[str]) -> list[str]:
        weight = _WEIGHT.fullmatch("".join(row[-3:])) if row[3:] and row[-3] == "{" else None
        weights.append(float(weight[1]) if weight else 1.0)
        row = row[:-3] if weight else row
        if row[0] == "{":  # a sparse row lists places and values
            given = dict(zip(row[1:-1:2], row[2:-1:2], strict=False))
            is_whole = row[-1] == "}" and len(row) % 2 == 0
            row = [given.pop(str(at), zero) for at, zero in enumerate(zeros)]
            row = row if is_whole and not given else []
        if len(row) != len(kinds):
            raise _refusal(name, f"line {number} does not fit the {len(kinds)} attributes")
        return ["" if each == "?" else _unquoted(each) for each in row]

    grid = grid_of(name, ((number, cells(number, row)) for number, row in tokens))
    columns = {}
    for at, (attribute, kind) in enumerate(kinds.items()):
        column = grid.column(at)
        try:
            columns[attribute] = _typed(pc.if_else(pc.equal(column, ""), None, column), *kind)
        except ValueError as error:
            raise _refusal(name, f"attribute {attribute!r}: {error}") from error
    uneven = np.array(weights) if len(set(weights)) > 1 else None
    nominal = [attribute for attribute, kind in kinds.items() if kind[0] == "{"]
    return Table(name, columns, categorical=nominal, has_own_gaps=True, weights=uneven)


def _typed(cells: pa.Array, kind: str, *details: str) -> pa.Array:
    if kind in _NUMERIC:
        return cells.cast(pa.float64())
    if kind == "date":
        form = _JAVA_FIELD.sub(_as_strftime, details[0]) if details else "ISO8601"
        return pa.array(pd.to_datetime(cells.to_pandas(), format=form, utc=True))
    if kind == "{" and (others := set(cells.unique().to_pylist()) - {None, *details}):
        raise ValueError(f"{min(others)!r} is not among its values")
    return cells


def _as_strftime(part: re.Match[str]) -> str:
    """Translate a quoted text or a run of one letter in a date format of Java's."""
    return part[1] if part[2] is None else _JAVA_DATES.get(part[0], _JAVA_DATES.get(part[2], "?"))


def _unquoted(token: str) -> str:
    if token[0] not in "'\"" or token[-1] != token[0]:
        return token
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1]).strip()


def _refusal(name: str, cause: str) -> ValueError:
    cause = re.split(r"\n|\. ", cause)[0]
    return ValueError(f"Cannot read {name} as ARFF: {cause}. --format names another format.")

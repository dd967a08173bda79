"""Tell comment lines from rows that start with #, as #N/A and #ff0000 do."""

import re
import statistics

from fastlearn.cli._quotes import opens_cell, split_fields

_SAMPLE_LINES = 1000


def find_comments(lines: list[str], separators: list[str]) -> set[int]:
    """Return the positions of the lines that start with # and lack the table's number of fields."""
    plain = [line for line in lines if not is_marked(line)][:_SAMPLE_LINES]
    usual = _usual_counts(plain, separators) or _usual_counts(lines[:_SAMPLE_LINES], separators)
    between = "|".join(map(re.escape, usual))
    number = re.compile(rf"(?:^|{between})\s*-?[0-9.]+\s*(?:$|{between})")
    is_above_header = (
        len(plain) > 1 and not number.search(plain[0]) and bool(number.search(plain[1]))
    )
    comments, is_in_cell = set(), False
    for at, line in enumerate(lines):
        is_above_header = is_above_header and is_marked(line)
        if is_in_cell:
            is_in_cell = line.count('"') % 2 == 0
        elif is_marked(line) and (
            is_above_header or all(_count(line, each) != n for each, n in usual.items())
        ):
            comments.add(at)
        else:
            is_in_cell = opens_cell(line, list(usual))
    return comments


def is_marked(line: str) -> bool:
    return line.lstrip(" ").startswith("#")


def _count(line: str, separator: str) -> int:
    return len(split_fields(line, separator)) - 1


def _usual_counts(lines: list[str], separators: list[str]) -> dict[str, int]:
    """Return how often most lines have each separator, for those that most lines have."""
    counts = {
        each: max(statistics.multimode(_count(line, each) for line in lines), default=0)
        for each in separators
    }
    return {each: count for each, count in counts.items() if count}

"""The ways to write numbers, dates and times.

Each reader returns its readings: the cells' values by notation, with NaN where a cell does not fit.
A notation is a decimal mark, or a format in strftime's codes.
"""

import contextlib
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fastlearn.cli._options import Layout
from fastlearn_kernels.arrays import Floats

# Up to this many values, a column such as "36 months" or "5more" is well served by categories.
FEW_VALUES = 10
_THOUSANDS = " '\u2019.,"
_CURRENCY = r"[A-Z]{0,3}\p{Sc}[A-Z]{0,3}|^[A-Z]{3} "
_UNIT = _CURRENCY + r"|%| [\pL°][\pL°/]{0,7}[23²³]?$|(?:°[CF]?|[kcm]?[gml]|lbs?)$"
_CLOCK = (
    r"(?P<hours>\d+)[:.](?P<minutes>[0-5]\d)(?:[:.](?P<seconds>[0-5]\d(?:\.\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DECORATION = rf"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |(\d)(?:st|nd|rd|th)|{_MONTH}[a-z]*\.?"
# The orders that the fields of a date may have, by its shape.
_ORDERS = {
    r"\d{4}([-/.]\d\d?[-/.]\d\d?|-\d\d)": ["Ymd"],
    r"\d\d?\. ?\d\d?\. ?\d{4}|\d\d\.\d\d\.\d\d": ["dmY"],
    r"\d\d-\d\d-\d\d": ["dmY", "mdY", "Ymd"],
    r"\d\d?[-/]\d\d?[-/](\d\d){1,2}": ["dmY", "mdY"],
    rf"\d\d?\.?[-/ ]?{_MONTH},?[-/ ]?(\d\d){{1,2}}": ["dbY"],
    rf"{_MONTH}[-/ ]\d\d?,?[-/ ](\d\d){{1,2}}": ["bdY"],
    rf"{_MONTH}([-/ ]\d{{4}}|-\d\d)": ["bY"],
    r"\d\d?/(19|20)\d\d": ["mY"],
    rf"\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?": ["Ybd"],
}


def kind_of(notation: str) -> str:
    if notation in ("", ".", ","):
        return "number" if notation else "category"
    return "date" if notation == "ISO8601" or re.search("%[dyYj]", notation) else "time"


def spelled(number: float, layout: Layout) -> str:
    """Write a stored number in the notation of the text cells, but so that it has one reading."""
    text = repr(number).removesuffix(".0")
    is_like_thousands = layout.decimal is None and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", text)
    return text + "0" if is_like_thousands else text.replace(".", layout.decimal or ".")


def as_floats(cells: pa.Array) -> Floats:
    return np.array(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def read_plain(cells: pa.Array, layout: Layout) -> dict[str, Floats]:
    """Read plain numbers and ISO dates quickly. Return no reading for anything less clear."""
    first = cells[:20].drop_null()  # a cast of text fails slowly, so a few cells are tried first
    with contextlib.suppress(pa.ArrowInvalid):
        as_floats(pc.replace_substring(first, ",", "."))
        mark = next((each for each in ".," if pc.match_substring(cells, each).true_count), None)
        if mark is None:
            return dict.fromkeys(layout.decimal or ".,", as_floats(cells))
        rival = re.compile(_number(".,".replace(mark, ""), None))  # it may be a thousands mark
        if layout.decimal in (None, mark) and not all(map(rival.match, first.to_pylist())):
            pointed = pc.replace_substring(cells, ",", ".") if mark == "," else cells
            return {mark: as_floats(pointed)}
    with contextlib.suppress(pa.ArrowInvalid):
        first.cast(stamp := pa.timestamp("us"))
        return {"%Y-%m-%d": as_floats(cells.cast(stamp).cast(pa.int64())) / 86_400e6}
    return {}


def read_numbers(cells: pa.Array, layout: Layout) -> dict[str, Floats]:
    """Numbers may share one unit or currency. Percentages become shares."""
    units = pc.extract_regex(cells, f"(?P<unit>{_UNIT})").drop_null().field(0).unique().to_pylist()
    is_percent = pc.match_substring(cells, "%")
    if len(units) == 1 and (len(cells) > FEW_VALUES or not units[0].strip().isalpha()):
        cells = pc.replace_substring_regex(cells, f" ?(?:{_UNIT}) ?", "")
    # Accounts write a debit as (5) or 5-.
    cells = pc.replace_substring_regex(cells, r"^(?:\((.*)\)|[−\x{2013}](.*)|(.*)-)$", r"-\1\2\3")
    readings = {}
    for decimal in layout.decimal or ".,":
        fits = pc.match_substring_regex(cells, _number(decimal, layout.thousands))
        digits = pc.if_else(fits, cells, None)
        for mark in _THOUSANDS.replace(decimal, ""):
            digits = pc.replace_substring(digits, mark, "")
        digits = pc.replace_substring(digits, decimal, ".")
        if units == ["%"]:  # an exponent gives 0.07 exactly, and a division does not
            shares = pc.replace_substring_regex(digits, r"^([-+\d.]+)$", r"\1e-2")
            digits = pc.if_else(is_percent, shares, digits)
        readings[decimal] = as_floats(digits)
    return readings


def _number(decimal: str, thousands: str | None) -> str:
    usual = {None: _THOUSANDS.replace(decimal, ""), "space": " ", "'": "'\u2019"}
    marks = usual.get(thousands, thousands or "")
    # Groups of two are Indian, as in 12,34,567.
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:[{m}]\d\d)*(?:[{m}]\d{{3}})+" for m in marks)
    digits = rf"(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"^[-+]?(?:(?:{digits})(?:[eE][-+]?\d+)?|(?i:inf|infinity))$"


def read_dates(cells: pa.Array, layout: Layout) -> dict[str, Floats]:
    """Read dates as days since 1970, and times as seconds, in the formats that the first cells have."""
    if (given := layout.date_format) and not np.isnan(values := _in_format(cells, given)).any():
        return {given: values}
    if not pc.match_substring_regex(cells[:20], r"\d[-/.: ]|[-/ ]\d\d|\d\pL{3}\d").true_count:
        return {}
    cells = pc.replace_substring_regex(pc.ascii_lower(cells), _DECORATION, r"\1\2")
    parts = pc.extract_regex(cells, rf"(?s)^(?P<day>.*?)(?:(?:[t:]|,? +){_CLOCK})?$")
    days, readings = parts.field("day"), {}
    formats = [each for day in days[:20].to_pylist() for each in _formats(day)]
    for format in [given] if given in formats else dict.fromkeys(formats):
        microseconds = _in_format(days, format) * 86_400e6 + np.rint(_seconds(parts) * 1e6)
        readings[format] = microseconds / 86_400e6
    is_clock = pc.match_substring_regex(cells, r"^\d+:|^([01]?\d|2[0-3])\.\d\d\.\d")
    clocks = pc.extract_regex(pc.if_else(is_clock, cells, None), f"^{_CLOCK}$")
    return readings | {"%H.%M.%S": _seconds(clocks)}


def _formats(day: str) -> list[str]:
    orders = next((each for shape, each in _ORDERS.items() if re.fullmatch(shape, day)), [])
    template = re.sub(r"\d+|[a-z]+", "%{}", day)
    year = "Y" if re.search(r"\d{4}", day) else "y"
    return [template.format(*order.replace("Y", year)) for order in orders]


def _in_format(cells: pa.Array, format: str) -> Floats:
    try:
        times = pd.to_datetime(cells.to_pandas(), format=format, errors="coerce", utc=True)
    except (ValueError, re.error) as error:
        advice = "It takes strftime's codes, as in %d/%m/%Y."
        raise ValueError(f"Cannot use --date-format {format}: {error}. {advice}") from error
    # The parser's century of two digits starts in 1969. Years on both sides of that belong together.
    if "%y" in format and times.dt.year.max() > 2060 and times.dt.year.min() < 2000:
        times = times.where(times.dt.year < 2030, times - pd.DateOffset(years=100))
    if kind_of(format) == "time":
        return np.asarray((times - times.dt.normalize()).dt.total_seconds())
    return np.asarray((times - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1))


def _seconds(clocks: pa.StructArray) -> Floats:
    parts = dict(zip((field.name for field in clocks.type), clocks.flatten(), strict=True))
    hours, minutes, seconds, zone_hours, zone_minutes = (
        as_floats(pc.ascii_lpad(parts[name], 1, "0"))
        for name in ("hours", "minutes", "seconds", "zone_hours", "zone_minutes")
    )
    half, sign = (parts[name].to_numpy(zero_copy_only=False) for name in ("half", "sign"))
    hours = np.where(half == "", hours, hours % 12 + 12 * (half == "pm"))
    zone = (zone_hours * 60 + zone_minutes) * np.where(sign == "-", -1, 1)
    return np.asarray((hours * 60 + minutes - zone) * 60 + seconds)

"""Describe a node: round its rows to units, and find its value and impurity."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from fastlearn_kernels.arrays import Floats, Indices, Ints, Record
from fastlearn_kernels.bits import bit_length, high_half, low_half
from fastlearn_kernels.compiler import helper
from fastlearn_kernels.simd import Vector, load, rounded, splat, store
from fastlearn_kernels.tree.criteria import deviance, set_curvature
from fastlearn_kernels.tree.layout import LANES, WEIGHT, Tracks, Workspace

_UNIT_BITS = 52
# Lighter rows count as this heavy, so that the scale to units cannot overflow.
_LIGHTEST = 1e-280


class Labels(NamedTuple):
    """Class labels, for Gini impurity or entropy."""

    codes: Indices  # [output, row]
    # Scratch, by class. Only the classes present in a node get a plane.
    class_units: Ints
    class_planes: Indices
    class_stops: Indices


class Values(NamedTuple):
    """Regression targets, for squared error or Poisson deviance."""

    y: Floats  # [output, row]


@helper
def weigh_rows(search: Record, tracks: Tracks, samples: Ints, weights: Floats) -> None:
    """Put each row's weight, in units, on track 0. Empty `weights` means all ones."""
    n_rows, units, counts, amounts = len(samples), tracks.units, tracks.counts, tracks.amounts[0]
    count = 0
    for i in range(n_rows):
        count += high_half(samples[i])
    lightest = heaviest = 1.0
    if len(weights) > 0:
        lightest, heaviest = math.inf, 0.0
        for i in range(n_rows):
            units[i] = max(weights[low_half(samples[i])], _LIGHTEST)
            lightest, heaviest = min(lightest, units[i]), max(heaviest, units[i])

    scale = _room_above(count)
    if lightest == heaviest:
        for i in range(n_rows):
            repeats = float(np.int32(high_half(samples[i])))
            counts[i], units[i], amounts[i] = repeats, scale, repeats * scale
        search.weight, search.unit = count * scale, heaviest / scale
        search.repeat_units = scale * (count < 2**31)
    else:
        # Powers of two keep whole weights exact. A coarse total shows how many bits are free.
        scale = math.ldexp(scale, -math.frexp(heaviest)[1])
        coarse_total = 0.0
        for i in range(n_rows):
            counts[i] = high_half(samples[i])
            coarse_total += counts[i] * np.ceil(units[i] * scale)
        scale *= _room_above(int(coarse_total))
        total = 0.0
        for i in range(n_rows):
            units[i] = max(np.rint(units[i] * scale), 1.0)
            amounts[i] = counts[i] * units[i]
            total += amounts[i]
        search.weight, search.unit, search.repeat_units = total, 1.0 / scale, 0.0
    search.n_rows, search.count = n_rows, count
    tracks.planes[WEIGHT].total, tracks.planes[WEIGHT].stop = search.weight, n_rows


@helper
def _room_above(total: int) -> float:
    """Return the largest power of two that scales `total` within the range of exact sums."""
    return float(1 << max(_UNIT_BITS - bit_length(total), 0))


@helper
def size_of(sample: int, sizes: Indices) -> int:
    """`sizes` is by row. One number serves all rows, and none means their multiplicities."""
    if len(sizes) == 0:
        return high_half(sample)
    return int(sizes[min(low_half(sample), len(sizes) - 1)])


@helper
def total_size(samples: Ints, sizes: Indices) -> int:
    if len(sizes) == 1:
        return len(samples) * int(sizes[0])
    total = 0
    for i in range(len(samples)):
        total += size_of(samples[i], sizes)
    return total


@helper
def add_count_track(search: Record, tracks: Tracks, samples: Ints, sizes: Indices) -> None:
    track, plane = search.n_tracks, search.n_planes
    for i in range(search.n_rows):
        tracks.targets[track, i] = plane
        tracks.amounts[track, i] = size_of(samples[i], sizes)
    tracks.planes[plane].total = search.size
    search.n_tracks += 1
    search.n_planes += 1


@helper
@functools.singledispatch
def describe(target: Any, work: Workspace, samples: Ints, value: Floats) -> None:
    """Fill the tracks, planes, loss and impurity of a weighed node, and its `value[output, :]`."""
    raise NotImplementedError


@describe.register
def _describe_labels(target: Labels, work: Workspace, samples: Ints, value: Floats) -> None:
    search, tracks = work.search[0], work.tracks
    n_outputs, n_classes = value.shape
    units, class_units = tracks.amounts[0], target.class_units
    n_planes, loss = 1, 0.0
    for output in range(n_outputs):
        codes, targets = target.codes[output], tracks.targets[output]
        first_plane = n_planes
        _sum_classes(target, codes, samples, units, first_plane, targets, n_classes)
        for label in range(n_classes):
            value[output, label] = 0.0
            if class_units[label] > 0:
                total = float(class_units[label])
                value[output, label] = total / search.weight
                loss += _set_class_plane(search, tracks.planes[n_planes], total)
                tracks.planes[n_planes].stop = target.class_stops[label]
                target.class_planes[label] = n_planes
                n_planes += 1
        if n_planes - first_plane == 2:
            # Two classes have opposite imbalances, so one plane can screen for both.
            tracks.planes[first_plane].curvature += tracks.planes[first_plane + 1].curvature
            tracks.planes[first_plane + 1].curvature = 0.0

        if n_planes - first_plane < n_classes and (loss > 0.0 or n_outputs > 1):
            for i in range(len(samples)):
                targets[i] = target.class_planes[targets[i] - first_plane]
        if output == 0:
            search.n_summed = n_planes - 1
        else:
            for i in range(len(samples)):
                tracks.amounts[output, i] = units[i]

    search.n_tracks, search.n_planes, search.n_targets = n_outputs, n_planes, n_planes - 1
    search.n_screened = search.n_targets - (tracks.planes[search.n_targets].curvature == 0.0)
    search.loss = loss
    search.impurity = loss / (search.weight * n_outputs)
    if search.logarithmic:
        search.impurity /= math.log(2.0)


@helper
def _sum_classes(
    target: Labels,
    codes: Indices,
    samples: Ints,
    units: Floats,
    first_plane: int,
    targets: Indices,
    n_classes: int,
) -> None:
    """Fill `target.class_units`, and give each row the plane that it has if no class is absent."""
    class_units = target.class_units
    for label in range(n_classes):
        class_units[label] = 0
    if first_plane > 1:
        for i in range(len(samples)):
            code = codes[low_half(samples[i])]
            targets[i] = first_plane + code
            class_units[code] += int(units[i])
        return
    # The first output's classes come in runs, so that the running total can stay in a register.
    total, last = 0, 0
    for i in range(len(samples)):
        code = codes[low_half(samples[i])]
        total, last = (total if code == last else 0) + int(units[i]), code
        targets[i], class_units[code], target.class_stops[code] = first_plane + code, total, i + 1


@helper
def _set_class_plane(search: Record, plane: Record, total: float) -> float:
    """Set up the plane of a class, and return its part of the loss."""
    plane.total, plane.base, plane.span, plane.importance, plane.offset = total, 0.0, 1.0, 1.0, 0.0
    set_curvature(search, plane)
    others = search.weight - total
    if search.logarithmic:
        return total * math.log1p(others / total)
    return float(total * others / search.weight)


@describe.register
def _describe_values(target: Values, work: Workspace, samples: Ints, value: Floats) -> None:
    search, tracks = work.search[0], work.tracks
    widest = read_outputs(search, tracks, target.y, samples, value)
    if widest == 0.0:
        return
    for output in range(len(value)):
        plane = tracks.planes[1 + output]
        mean = scale_output(search, tracks, 1 + output, widest)
        value[output, 0] += plane.span * mean
        if not search.logarithmic:
            plane.importance *= plane.importance
        loss = round_output(search, tracks, 1 + output, mean)
        search.loss += plane.importance * loss if plane.span > 0.0 else 0.0
        set_curvature(search, plane)
    search.impurity = search.loss / (search.weight * len(value)) * widest
    if not search.logarithmic:
        search.impurity *= widest


@helper
def read_outputs(search: Record, tracks: Tracks, y: Floats, samples: Ints, value: Floats) -> float:
    """Put each output on a track, and return the widest span. If 0, the node is described."""
    n_outputs, widest = len(y), 0.0
    for output in range(n_outputs):
        plane, amounts = tracks.planes[1 + output], tracks.amounts[1 + output]
        lowest, highest = math.inf, -math.inf
        for i in range(len(samples)):
            amount = amounts[i] = y[output, low_half(samples[i])]
            lowest = amount if amount < lowest else lowest
            highest = amount if amount > highest else highest
        value[output, 0] = plane.base = lowest
        plane.span = highest - lowest
        widest = max(widest, plane.span)
    search.n_tracks = search.n_planes = 1 + n_outputs
    search.n_targets, search.n_screened, search.n_summed = n_outputs, n_outputs, 0
    search.loss = search.impurity = 0.0
    return widest


@helper
def scale_output(search: Record, tracks: Tracks, track: int, widest: float) -> float:
    """Scale an output to [0, 1], and return its mean."""
    plane, amounts = tracks.planes[track], tracks.amounts[track]
    base, span = plane.base, plane.span if plane.span > 0.0 else 1.0
    plane.offset, plane.importance = base / span, plane.span / widest
    for i in range(search.n_rows):
        tracks.targets[0, i], tracks.targets[track, i] = WEIGHT, track
    # Rows of no weight fill the last vector.
    store(amounts, search.n_rows, splat(base, LANES))
    store(tracks.units, search.n_rows, splat(0.0, LANES))
    store(tracks.counts, search.n_rows, splat(0.0, LANES))
    fine, sums = _room_above(search.count), (splat(0.0, LANES), splat(0.0, LANES))
    for at in range(0, search.n_rows, LANES):
        scaled = (load(amounts, at, LANES) - base) / span
        store(amounts, at, scaled)
        units, counts = load(tracks.units, at, LANES), load(tracks.counts, at, LANES)
        sums = _add_terms(sums, units * scaled, counts, fine)
    plane.total = _sum_lanes(sums[0])
    return float((plane.total + _sum_lanes(sums[1]) / fine) / search.weight)


@helper
def round_output(search: Record, tracks: Tracks, track: int, mean: float) -> float:
    """Turn a scaled output into units, and return its squared error or deviance around `mean`."""
    amounts, rate = tracks.amounts[track], tracks.planes[track].offset + mean
    fine, sums = _room_above(search.count), (splat(0.0, LANES), splat(0.0, LANES))
    logarithmic, n_rows = search.logarithmic, search.n_rows
    for at in range(0, n_rows, LANES):
        scaled = load(amounts, at, LANES)
        losses = (scaled - mean) * (scaled - mean)
        if logarithmic:
            for i in range(at, min(at + LANES, n_rows)):
                amounts[i] = rate * deviance((amounts[i] - mean) / rate)
            losses = load(amounts, at, LANES)
        units, counts = load(tracks.units, at, LANES), load(tracks.counts, at, LANES)
        sums = _add_terms(sums, units * losses, counts, fine)
        store(amounts, at, counts * rounded(units * scaled))
    return _sum_lanes(sums[0]) + _sum_lanes(sums[1]) / fine


@helper
def _add_terms(
    sums: tuple[Vector, Vector], terms: Vector, counts: Vector, fine: float
) -> tuple[Vector, Vector]:
    """Add terms as whole units and rounded remainders, each repeat of a row alike.

    That is as independent of order as units alone, and as precise as float64.
    """
    whole = rounded(terms)
    return sums[0] + counts * whole, sums[1] + counts * rounded((terms - whole) * fine)


@helper
def _sum_lanes(vector: Vector) -> float:
    return float(vector[0] + vector[1] + vector[2] + vector[3])

"""The functions that turn squared distances or dot products into the entries of a matrix."""

import functools
from typing import Any, NamedTuple

from fastlearn_kernels.compiler import helper
from fastlearn_kernels.distances.metrics import Squares, power_of
from fastlearn_kernels.exponential import exp32, exp64, tanh64
from fastlearn_kernels.simd import Vector, square_root


class Scaled(NamedTuple):
    factor: float


class Gaussian(NamedTuple):
    gamma: float


class Gaussian32(NamedTuple):
    """For float32 arguments."""

    gamma: float


class Polynomial(NamedTuple):
    gamma: float
    coef0: float
    degree: float


class Sigmoid(NamedTuple):
    gamma: float
    coef0: float


@helper
@functools.singledispatch
def apply(function: Any, argument: Vector) -> Vector:
    raise NotImplementedError


@apply.register
def _distance(function: Squares, argument: Vector) -> Vector:
    scaled = argument * function.scale
    return square_root(scaled) if function.power == 2.0 else scaled


@apply.register
def _scaled(function: Scaled, argument: Vector) -> Vector:
    return argument * function.factor


@apply.register
def _gaussian(function: Gaussian, argument: Vector) -> Vector:
    return exp64(argument * -function.gamma)


@apply.register
def _gaussian32(function: Gaussian32, argument: Vector) -> Vector:
    return exp32(argument * -function.gamma)


@apply.register
def _polynomial(function: Polynomial, argument: Vector) -> Vector:
    return power_of(argument * function.gamma + function.coef0, function.degree)


@apply.register
def _sigmoid(function: Sigmoid, argument: Vector) -> Vector:
    return tanh64(argument * function.gamma + function.coef0)

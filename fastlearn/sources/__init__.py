"""Generators of data whose truth is known, so that a study can tell noise from bias."""

from fastlearn._compat.public_names import publish
from fastlearn.sources._gaussian import GaussianMixture, Ringnorm, Twonorm
from fastlearn.sources._led import LED
from fastlearn.sources._protocol import ClassificationSource, RegressionSource
from fastlearn.sources._regression import Friedman1, Sine
from fastlearn.sources._waveform import Waveform

__all__ = [
    "LED",
    "ClassificationSource",
    "Friedman1",
    "GaussianMixture",
    "RegressionSource",
    "Ringnorm",
    "Sine",
    "Twonorm",
    "Waveform",
]
publish(__name__)

"""Fitting what comes after the logits: decoding, confidence, error bounds and ensembles."""

from quoth.calibration.ensembling import ensemble
from quoth.calibration.fitting import calibrate

__all__ = ["calibrate", "ensemble"]

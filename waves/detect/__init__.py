"""Detectors: filters with explicit state, which turn per-window results into alerts."""

from waves.detect.burst import BurstDetector
from waves.detect.checks import CheckDetector
from waves.detect.protocol import Detection, Detector

__all__ = ["BurstDetector", "CheckDetector", "Detection", "Detector"]

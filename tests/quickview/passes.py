"""Simulated passes, and the reading of what they give."""

import json

import numpy as np
from PIL import Image

from waves.quickview.profile import load_profile
from waves.quickview.simulation.air import Faults
from waves.quickview.simulation.downlink import downlink

ZY_LINE_BYTES = 30 * 1058


def scene(lines, width=18_000, seed=0):
    """No pixel is black, so that a gap shows."""
    return np.random.default_rng(seed).integers(1, 256, (lines, width), np.uint8)


def simulated(picture, profile="zy1-02c", seed=0, **faults):
    return b"".join(downlink(picture, load_profile(profile), Faults(**faults), seed=seed))


def picture_in(folder, name="image"):
    return np.asarray(Image.open(folder / f"{name}.png"))


def summary_in(folder):
    return json.loads((folder / "summary.json").read_text())


def products_in(folder):
    files = [folder / "frames.bin", folder / "packets.bin", folder / "summary.json", *folder.glob("*.png")]
    return {file.name: file.read_bytes() for file in files}

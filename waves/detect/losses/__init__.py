"""Finds bursts, slow leaks and transfers in sectors' hourly inflows. docs/reference/detection.md has the method.

Each hour, the `profile` and the `forecast` say what a sector should draw, and `steps` tests their misses for a lasting
change. `bursts` decides what that is. Each morning, `leaks` looks at the `trend` of the night flow. Both keep the
`open_losses` through the `register`. `sectors` runs all this on the `state`, and `detector` makes a filter of it.
"""

from waves.detect.losses.detector import LossDetector

__all__ = ["LossDetector"]

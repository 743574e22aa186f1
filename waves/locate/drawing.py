"""Draws a search area on its sector's pipes, as paths for the report's maps."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from waves.arrays import Floats, Integers
from waves.locate.district import District
from waves.locate.epanet import Model
from waves.locate.location import View

_WIDTH, _HEIGHT = 800, 640
_MARGIN = 1.15
# A denser network is snapped to a coarser grid, which keeps a map under about 20 kB.
_MOST_STROKES = 1200


def draw(district: District, area: list[str], loggers: list[str]) -> tuple[View, ...]:
    """`area` begins with the first pipe, and `loggers` are nodes."""
    model = district.model
    lines = {name: line for name in district.links if (line := model.line(name))}
    if area[0] not in lines:
        return ()
    everything = np.array([point for line in lines.values() for point in line])
    if not np.ptp(everything, axis=0).any():
        return ()
    stretch = _stretch(everything)
    shapes = {name: np.array(line) * stretch for name, line in lines.items()}
    searched = [shapes[name] for name in area if name in shapes]
    gauges = np.array([model.coordinates[node] for node in loggers if node in model.coordinates]).reshape(-1, 2)
    metres = _metres_a_unit(model, shapes)

    whole, close = _Frame.around(everything * stretch), _Frame.around(np.vstack(searched))
    close = _Frame(
        close.centre, max(1.6 * close.unit, min(whole.unit / 6, 800 / _WIDTH / metres if metres else np.inf))
    )
    return tuple(
        View(
            _WIDTH,
            _HEIGHT,
            frame.path(list(shapes.values())),
            frame.path(searched),
            frame.path(searched[:1]),
            frame.place(_middle(searched[0])).tolist(),
            [
                point
                for point in frame.place(gauges * stretch).tolist()
                if 0 < point[0] < _WIDTH and 0 < point[1] < _HEIGHT
            ],
            _bar(metres * frame.unit) if metres else None,
        )
        for frame in ([whole, close] if close.unit < 0.6 * whole.unit else [whole])
    )


@dataclass(frozen=True)
class _Frame:
    centre: Floats
    unit: float
    """Of the box, in the model's coordinates."""

    @classmethod
    def around(cls, points: Floats) -> "_Frame":
        low, high = points.min(0), points.max(0)
        return cls((low + high) / 2, float(_MARGIN * ((high - low) / (_WIDTH, _HEIGHT)).max()))

    def place(self, points: Floats) -> Integers:
        return np.asarray(np.round((points - self.centre) / self.unit + (_WIDTH / 2, _HEIGHT / 2)), np.int64)

    def path(self, shapes: list[Floats]) -> str:
        strokes = self.place(np.concatenate([np.stack([shape[:-1], shape[1:]], 1) for shape in shapes]))
        strokes = strokes[((strokes.max(1) >= 0) & (strokes.min(1) <= (_WIDTH, _HEIGHT))).all(1)].reshape(-1, 4)
        grid, kept = 1, np.unique(strokes, axis=0)
        while len(kept) > _MOST_STROKES:
            grid += 1 + grid // 3
            kept = np.unique((strokes + grid // 2) // grid * grid, axis=0)
            kept = kept[(kept[:, :2] != kept[:, 2:]).any(1)]
        return "".join(f"M{x} {y}l{to_x - x} {to_y - y}" for x, y, to_x, to_y in kept.tolist()).replace(" -", "-")


def _stretch(points: Floats) -> Floats:
    """North goes up, and a degree of longitude is shorter than one of latitude."""
    in_degrees = (np.abs(points) <= (180, 85)).all() and np.ptp(points, axis=0).max() < 1
    return np.array([math.cos(math.radians(points[:, 1].mean())) if in_degrees else 1, -1])


def _middle(shape: Floats) -> Floats:
    along = np.cumsum([0, *(math.dist(*pair) for pair in pairwise(shape))])
    return np.array([np.interp(along[-1] / 2, along, axis) for axis in shape.T])


def _metres_a_unit(model: Model, shapes: dict[str, Floats]) -> float | None:
    """None for a schematic, whose pipes are not drawn in proportion to their lengths."""
    drawn = {name: sum(math.dist(*pair) for pair in pairwise(shape)) for name, shape in shapes.items()}
    ratios = [length / drawn[name] for name in drawn if drawn[name] and (length := model.links[name].length_m)]
    low, middle, high = np.percentile(ratios or [0], (20, 50, 80))
    return float(middle) if high < 1.2 * low else None


def _bar(metres_a_unit: float) -> list[int] | None:
    """The longest round distance that takes a third of the width at most."""
    rounds = (digit * 10**power for power in range(6, -1, -1) for digit in (5, 2, 1))
    return next(([each, round(each / metres_a_unit)] for each in rounds if each <= metres_a_unit * _WIDTH / 3), None)

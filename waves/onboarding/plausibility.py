"""Tells when a sensor's values do not look like what site.toml says it measures."""

from waves.onboarding.meanings import likely_unit
from waves.onboarding.shapes import Shape
from waves.site.settings import SensorEntry
from waves.site.units import conversion

# In stored units, and wide: trunk mains in mountains do run at 20 bar.
_USUAL = {"pressure": (0.8, 25.0), "chlorine": (0.0, 10.0), "temperature": (-30.0, 45.0), "flow": (-50_000.0, 50_000.0)}
_GREATEST_SWING_M = 30


def implausible(entry: SensorEntry, shape: Shape, written_unit: str, fall_share: float) -> str | None:
    """The cause and its remedy. `shape` is in stored units, and `written_unit` is the export's, if it gives one."""
    measure, unit = entry.measures, written_unit or entry.unit
    if measure in ("flow", "volume") and shape.only_rises(24):
        return (
            'only ever rises, as a meter\'s index does. If it is one, set measures = "index" and a unit such as "m3".'
        )
    if measure == "index" and shape.count >= 12 and fall_share > 0.25:
        return 'often falls, which an index does not. It may be measures = "volume" or "flow".'

    low, high = _USUAL.get(measure, (-float("inf"), float("inf")))
    swings = measure == "level" and shape.high - shape.low > _GREATEST_SWING_M
    stored = conversion(unit, measure)
    if not stored or (low <= shape.median <= high and not swings):
        return None
    raw = shape.unscaled(stored.scale, stored.offset)
    likely = likely_unit(measure, raw)
    is_other = conversion(likely, measure) != stored
    # A pump's suction has little pressure. Only a usual figure under another unit is a sign.
    if measure == "pressure" and shape.median < low and not (is_other and 1.5 <= raw.median < 8):
        return None
    seen = f"swings by {raw.high - raw.low:.4g} {unit}" if swings else f"is about {raw.median:.6g} {unit}"
    if not is_other:
        return f"{seen}, which is not a likely {measure}. Check its unit."
    remedy = "Correct the unit in the export." if written_unit else f'If so, set unit = "{likely}".'
    return f"{seen}, so it is probably in {'metres of head' if likely == 'm' else likely}. {remedy}"

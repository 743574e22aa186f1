"""A site: the folder that describes one network and receives its exports."""

from waves.site.load import load_site
from waves.site.model import Sector, Sensor, Site

__all__ = ["Sector", "Sensor", "Site", "load_site"]

"""Gives each day its cluster: among all the days at hand, or among those that came before it."""

import numpy as np
import pyarrow as pa

from waves.arrays import Floats
from waves.summaries.kmeans import centres_of, nearest
from waves.summaries.methods import LEAST_DAYS, Clusters
from waves.summaries.profiles import Dates, Profiles, is_usable
from waves.timeline import DAY

DAYS = pa.schema(
    [
        ("subject", pa.string()),
        ("day", pa.date32()),
        ("cluster", pa.int64()),
        ("clusters", pa.int64()),
        ("distance", pa.float64()),
    ]
)


def against_earlier_days(profiles: Profiles, method: Clusters, days: Dates) -> pa.Table:
    """By day, then subject. A day has no say in the clusters, or a strange one would be its own, at no distance."""
    assert method.over
    parts = [DAYS.empty_table()]
    for day in np.intersect1d(days, profiles.days):
        values = profiles.on(day + np.arange(-method.over // DAY, 1))
        usable = is_usable(values)
        if (kept := usable[:, -1] & (usable[:, :-1].sum(axis=1) >= LEAST_DAYS)).any():
            centres = centres_of(values[kept, :-1], method.count, method.seed)
            parts.append(_placed(Profiles(profiles.subjects.filter(kept), day[None], values[kept, -1:]), centres))
    return pa.concat_tables(parts)


def among_all_days(profiles: Profiles, method: Clusters) -> pa.Table:
    """By subject, then day."""
    profiles, centres = _fitted(profiles, method)
    return _placed(profiles, centres)


def cluster_profiles(profiles: Profiles, method: Clusters) -> pa.Table:
    """The centres of `among_all_days`: a row for each subject, cluster and hour, with the cluster's size in days."""
    profiles, centres = _fitted(profiles, method)
    labels, _ = nearest(profiles.values, centres)
    sizes = ((labels[..., None] == np.arange(centres.shape[1])) & is_usable(profiles.values)[..., None]).sum(axis=1)
    subject, cluster, hour = np.nonzero(~np.isnan(centres))
    columns = [profiles.subjects.take(subject), cluster + 1, sizes[subject, cluster], hour]
    return pa.table([*columns, centres[subject, cluster, hour]], ["subject", "cluster", "days", "hour", "value"])


def _fitted(profiles: Profiles, method: Clusters) -> tuple[Profiles, Floats]:
    kept = is_usable(profiles.values).any(axis=1)
    profiles = Profiles(profiles.subjects.filter(kept), profiles.days, profiles.values[kept])
    return profiles, centres_of(profiles.values, method.count, method.seed)


def _placed(profiles: Profiles, centres: Floats) -> pa.Table:
    labels, distances = nearest(profiles.values, centres)
    subject, day = np.nonzero(is_usable(profiles.values))
    columns = [profiles.subjects.take(subject), profiles.days[day], labels[subject, day] + 1]
    return pa.table([*columns, is_usable(centres).sum(axis=1)[subject], distances[subject, day]], schema=DAYS)

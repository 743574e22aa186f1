"""Hides what was catalogued of a meter before it was declared a customer's."""

import json
import re

from waves.catalog import Catalog, Profile
from waves.catalog.entering import restate
from waves.catalog.personal_files import mark_personal_files
from waves.lake import Lake
from waves.lineage.marks import Marks

_NAMING = """
    WHERE object IN (SELECT id FROM objects WHERE kind IN ('alert', 'day', 'report', 'rule', 'settings'))
    AND id IN (SELECT node FROM profiles WHERE instr(text, ?1) OR instr(preview, ?2)
               UNION SELECT id FROM nodes WHERE purged_at IS NULL AND properties ->> 'sensor' = ?1)"""
PRIVATE_FACTS = ("sensor", "flow_m3h", "volume_m3", "evidence")
"""Those that a customer's alert does not have in the catalog."""


def hide_new_customers(catalog: Catalog) -> bool:
    """Return whether there were any. A meter that was a customer's from the first costs nothing."""
    site, marks = catalog.site, Marks(catalog)
    declared = sorted(site.customers.intersection(marks.get("public") or ()))
    marks.set("public", sorted(site.settings.sensors.keys() - site.customers))
    for meter in declared:
        for node in catalog.nodes(_NAMING, meter, json.dumps(meter)):
            owner, profile = catalog.object(node.object), catalog.profile(node)
            attributes = _attributes(catalog, owner.id)
            if owner.kind == "day":
                alerts = (
                    {"kind": each["kind"]} if each.get("sensor") == meter else each
                    for each in profile.preview["alerts"]
                )
                scrubbed = Profile(
                    text=profile.text, preview={**profile.preview, "alerts": list(alerts)}, attributes=attributes
                )
                restate(catalog, node, scrubbed, node.properties, personal=False)
            elif node.properties.get("sensor") == meter or re.search(rf"(?<!\w){re.escape(meter)}(?!\w)", profile.text):
                properties = {name: None if name in PRIVATE_FACTS else each for name, each in node.properties.items()}
                restate(catalog, node, Profile(node.media_type, attributes=attributes), properties, personal=True)
    return bool(declared)


def claims_stored_tags(catalog: Catalog, lake: Lake) -> bool:
    """Whether a new customer has a tag that was delivered already, which the manifest learns only at the next run.

    A site's first customer also casts doubt on all that was set aside.
    """
    site, marks = catalog.site, Marks(catalog)
    if not site.customers or (before := marks.get("tags")) == site.customers_version:
        return False
    marks.set("tags", site.customers_version)
    tags = lake.manifest.execute("SELECT DISTINCT tag FROM series WHERE NOT customer").fetchall()
    return before is None or any(lake.is_private(tag) for (tag,) in tags)


def hide_files(catalog: Catalog) -> None:
    """Those added by hand are looked at again whenever the customers' meters change."""
    site, marks = catalog.site, Marks(catalog)
    if site.customers and marks.get("meters") != site.customers_version:
        mark_personal_files(catalog)
        marks.set("meters", site.customers_version)


def _attributes(catalog: Catalog, owner: int) -> dict[str, list[str]]:
    """WAVES's own, without the sensor. Tags are worked out again."""
    query = """
        SELECT key, json_group_array(value) FROM attributes
        WHERE object = ? AND author IS NULL AND key NOT IN ('sensor', 'tag') GROUP BY key"""
    return {key: json.loads(values) for key, values in catalog.db.execute(query, (owner,))}

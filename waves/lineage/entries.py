"""Shows versions to a reader, who may lack the right to customers' data."""

import re
from dataclasses import dataclass

from waves.catalog import Catalog, Node
from waves.lineage.model import Entry

_SHORT = ((re.compile(r"\d{4}-\d\d-\d\d(@\d+)?"), "days/"), (re.compile(r"(?i)A-[0-9a-f]+(@\d+)?"), "alerts/"))


@dataclass(frozen=True)
class Reader:
    catalog: Catalog
    personal: bool

    def find(self, reference: str) -> Node:
        """A day or an alert's id alone will do. What the reader may not see does not exist."""
        for pattern, prefix in _SHORT:
            if pattern.fullmatch(reference) and not self.catalog.named(reference):
                reference = prefix + reference.capitalize()
        name = reference if self.catalog.named(reference) else re.sub(r"(?s)(?<=.)(@\d+)?(:[\w-]+)?$", "", reference)
        if (found := self.catalog.named(name)) and found.personal and not self.personal:
            raise self.catalog.unknown(name)
        return self.catalog.resolve(reference)[1]

    def entry(self, number: int) -> Entry:
        node = self.catalog.node(number)
        owner = self.catalog.object(node.object)
        if owner.personal and not self.personal:
            return Entry(owner.kind, node.sha256, hidden=True)
        return Entry(
            owner.kind,
            node.sha256,
            name=owner.name,
            version=node.version,
            reference=self.catalog.reference(node),
            created_at=node.created_at,
            is_latest=self.catalog.latest(owner.id).version == node.version,
            is_purged=node.purged_at is not None,
            properties=node.properties,
        )

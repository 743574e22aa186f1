"""Traces a version back to what it was made from."""

import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, get_args

from waves.catalog import Catalog, Node
from waves.catalog.labels import SOURCE
from waves.lineage.entries import Reader
from waves.lineage.model import Branch, Lineage, Role

_ROLES: Sequence[str] = get_args(Role)
_DAYS = ("evidence", "baseline", "day", "previous")
_MOST, _MOST_RUNS, _MOST_CHILDREN, _MOST_FOLLOWED = 20, 3, 50, 50
_LONGEST_CHAIN = 3660
_CHAIN = """
    WITH RECURSIVE chain (id) AS (
        SELECT ? UNION ALL SELECT parent FROM chain JOIN parents ON child = chain.id AND role = 'previous' LIMIT ?)
    SELECT id FROM chain"""
_PARENTS = """
    SELECT DISTINCT role, parents.parent, name, personal FROM parents
    JOIN nodes ON nodes.id = parents.parent JOIN objects ON objects.id = nodes.object
    WHERE child IN (SELECT value FROM json_each(?)) ORDER BY nodes.id DESC"""
_NOT_KEPT = """
    SELECT DISTINCT gap.value FROM nodes, json_each(properties, '$.not_kept') AS gap
    WHERE nodes.id IN (SELECT value FROM json_each(?)) ORDER BY 1"""
_CO_PARENTS = """
    SELECT max(nodes.id) FROM parents
    JOIN nodes ON nodes.id = parents.parent JOIN objects ON objects.id = nodes.object
    WHERE child IN (SELECT child FROM parents WHERE parent = :node ORDER BY child DESC LIMIT :children)
      AND nodes.id NOT IN (SELECT parent FROM parents WHERE child = :node)
      AND object <> :object AND (:personal OR NOT personal)
    GROUP BY object ORDER BY kind IN ('day', 'run'), kind <> :kind, kind, name"""


def lineage_of(catalog: Catalog, reference: str, personal: bool = True) -> Lineage:
    """`reference` may be a day or an alert's id alone. Without `personal`, customers' data are hidden."""
    reader = Reader(catalog, personal)
    node = reader.find(reference)
    subject, tracer = reader.entry(node.id), _Tracer(reader, node)
    parents, left_out = tracer.branches([node.id], with_days=True)
    values = {"node": node.id, "object": node.object, "kind": subject.kind}
    others = catalog.db.execute(_CO_PARENTS, values | {"children": _MOST_CHILDREN, "personal": personal}).fetchall()
    co_parents = [reader.entry(number) for (number,) in others[:_MOST]]
    return Lineage(subject, parents, left_out, tracer.not_kept([node.id]), co_parents, len(others) - len(co_parents))


def rules_behind(name: str, rules: Collection[tuple[str, Node]]) -> set[int]:
    """Of some versions of rules, each with its object's name, those of one rule and of all that it reads."""
    found, waiting = set[int](), [name]
    while waiting:
        wanted = f"rules/{waiting.pop()}"
        for rule in (node for named, node in rules if named == wanted and node.id not in found):
            found.add(rule.id)
            waiting += rule.properties.get("reads", ())
    return found


@dataclass(frozen=True)
class _Tracer:
    reader: Reader
    subject: Node
    _followed: set[int] = field(default_factory=set)

    def branches(self, children: Sequence[int], with_days: bool = False) -> tuple[list[Branch], dict[str, int]]:
        rows = self._db.execute(_PARENTS, (json.dumps(children),)).fetchall()
        branches, left_out = [], Counter[str]()
        for role in sorted({row["role"] for row in rows}, key=lambda role: ((*_ROLES, role).index(role), role)):
            parents = [row for row in rows if row["role"] == role]
            if role in _DAYS:
                last = max(parents, key=lambda row: row["name"])
                branches += [self._days(role, last["parent"])] if with_days else []
                continue
            parents = self._relevant(role, parents)
            shown = parents[: _MOST_RUNS if role == "run" else _MOST]
            left_out[role] = len(parents) - len(shown)
            branches += map(self._branch, shown)
        return branches, dict(+left_out)

    def not_kept(self, nodes: Sequence[int]) -> list[str]:
        return [gap for (gap,) in self._db.execute(_NOT_KEPT, (json.dumps(nodes),))]

    def _branch(self, parent: Any) -> Branch:
        """A file that was made from files leads on to theirs, where it first appears."""
        node = parent["parent"]
        branch = Branch(parent["role"], self.reader.entry(node), holds_subject=self._holds(parent))
        is_hidden = parent["personal"] and not self.reader.personal
        if parent["role"] != SOURCE or is_hidden or node in self._followed or len(self._followed) >= _MOST_FOLLOWED:
            return branch
        self._followed.add(node)
        if self.reader.catalog.object(self.reader.catalog.node(node).object).kind != "file":
            return branch
        parents, left_out = self.branches([node])
        return replace(branch, parents=parents, left_out=left_out)

    def _days(self, role: str, last: int) -> Branch:
        """Each day names the very version of the day before that it followed, so the last one leads to the others."""
        length = self.subject.properties.get(f"{role}_days", 1)
        days = [number for (number,) in self._db.execute(_CHAIN, (last, min(length, _LONGEST_CHAIN)))]
        end = self.reader.entry(last) if len(days) > 1 else None
        branch = Branch(role, self.reader.entry(days[-1]), end, len(days))
        if role == "previous":
            return branch
        parents, left_out = self.branches(days)
        return replace(branch, parents=parents, left_out=left_out, not_kept=self.not_kept(days))

    def _relevant(self, role: str, parents: list[Any]) -> list[Any]:
        """The newest first, but the earliest runs. An alert's own exports lead, and rules that it does not read go."""
        if role == "rule":
            parents = sorted(parents, key=lambda row: row["name"])
            if rule := self._alert.get("rule"):
                read = rules_behind(rule, [(row["name"], self.reader.catalog.node(row["parent"])) for row in parents])
                parents = [row for row in parents if row["parent"] in read]
                parents.sort(key=lambda row: row["name"] != f"rules/{rule}")
        elif role == "run":
            parents.reverse()
        elif role == "alert" and not self.reader.personal:
            parents = [row for row in parents if not row["personal"]]
        return sorted(parents, key=lambda row: not self._holds(row))

    def _holds(self, parent: Any) -> bool:
        if not self._alert or parent["role"] not in ("readings", "live"):
            return False
        if self._alert["is_customer"]:
            return bool(parent["personal"])
        key = "sensor" if self._alert["sensor"] else "sector"
        query = f"SELECT instr({key}s, ?) FROM pipeline_deliveries WHERE node = ?"
        return any(place for (place,) in self._db.execute(query, (json.dumps(self._alert[key]), parent["parent"])))

    @cached_property
    def _alert(self) -> dict[str, Any]:
        owner = self.reader.catalog.object(self.subject.object)
        facts = {"sensor": None, "sector": None, "is_customer": owner.personal, **self.subject.properties}
        return facts if owner.kind == "alert" else {}

    @property
    def _db(self) -> Any:
        return self.reader.catalog.db

"""Writes the operators that compare two patterns' solutions: joins, OPTIONAL, MINUS, EXISTS and UNION."""

from dataclasses import replace
from textwrap import indent

from waves.query.algebra import Call, Expression, Var
from waves.query.sql.expressions import BOUNDS, Expressions
from waves.query.sql.relations import Relation, Relations
from waves.query.sql.values import UNBOUND, Value, alike, common_kind, same_term
from waves.query.trees import walk
from waves.rdf.terms import Kind
from waves.results import END


def needs_bounds(expression: Expression | None) -> bool:
    return any(call.function in BOUNDS for call in walk(expression, Call))


class Joins(Relations):
    def expressions(self, relation: Relation) -> Expressions:
        return Expressions(self.dialect, self.windows.calendar.zone.key, self.scope(relation))

    def join(self, left: Relation, right: Relation) -> Relation:
        if (left.is_standing and right.when) or (left.is_dated and (right.window or END in right.when)):
            left, right = right, left
        left, right = self._aligned(left, right)
        conditions, merged = self._compatible(left, right)
        return self.joined(merged, "JOIN", right, conditions)

    def left_join(self, left: Relation, right: Relation, condition: Expression | None) -> Relation:
        left, right = self._aligned(left, right, condition)
        conditions, merged = self._compatible(left, right, condition)
        columns = {
            name: replace(value, nullable=left.columns.get(name, UNBOUND).nullable)
            for name, value in merged.columns.items()
        }
        return self.joined(replace(merged, columns=columns), "LEFT JOIN", right, conditions)

    def minus(self, left: Relation, right: Relation) -> Relation:
        """A solution goes only if it shares a bound variable with a compatible one (§18.5)."""
        if left.columns.keys().isdisjoint(right.columns):
            return left
        left, right = self._aligned(left, right, correlates=True)
        conditions, _ = self._compatible(left, right)
        shared = [(value, right.columns[name]) for name, value in left.columns.items() if name in right.columns]
        if all(old.nullable or new.nullable for old, new in shared):
            both = (f"{old.sql} IS NOT NULL AND {new.sql} IS NOT NULL" for old, new in shared)
            conditions.append(f"({' OR '.join(both)})")
        return self.sealed(left.where(f"NOT {self._exists(right, conditions)}"))

    def mark(self, left: Relation, right: Relation, condition: Expression | None, variable: Var) -> Relation:
        left, right = self._aligned(left, right, condition, correlates=True)
        found = Value(self._exists(right, self._compatible(left, right, condition)[0]), Kind.BOOLEAN)
        return self.sealed(replace(left, columns={**left.columns, variable: found}))

    def union(self, branches: list[Relation]) -> Relation:
        if not all(branch.is_standing for branch in branches):
            branches = [self.evaluated(branch) for branch in branches]
        columns: list[dict[Var, Value]] = [{} for _ in branches]
        like = {}
        for name in dict.fromkeys(name for branch in branches for name in branch.columns):
            values = alike(self.dialect, *(branch.columns.get(name, UNBOUND) for branch in branches))
            common_kind(*values)
            bound = next(value for value in values if value.kind)
            like[name] = replace(bound, nullable=any(value.nullable for value in values))
            for own, value in zip(columns, values, strict=True):
                own[name] = value
        selects = (self.select(replace(branch, columns=own)) for branch, own in zip(branches, columns, strict=True))
        return self.named("\nUNION ALL\n".join(selects), replace(branches[0], columns=like))

    def _aligned(
        self, left: Relation, right: Relation, condition: Expression | None = None, correlates: bool = False
    ) -> tuple[Relation, Relation]:
        if right.window:
            right = self.evaluated(right)
        if right.when or needs_bounds(condition):
            left = self.evaluated(left)
        # Spark can only relate a subquery to plain columns.
        return self.sealed(left) if left.computed or correlates else left, self.plain(right)

    def _compatible(
        self, left: Relation, right: Relation, condition: Expression | None = None
    ) -> tuple[list[str], Relation]:
        """Solutions are compatible where they agree, and where one of them leaves the variable unbound (§18.3)."""
        conditions, columns, computed = self.together(left, right), dict(left.columns), set()
        for name, new in right.columns.items():
            if (old := columns.setdefault(name, new)) is new:
                continue
            unbound = [f"{value.sql} IS NULL" for value in (old, new) if value.nullable]
            conditions.append(
                " OR ".join([same_term(old, new, self.dialect), *unbound]).join("()" if unbound else ("", ""))
            )
            if old.nullable:
                old, new = alike(self.dialect, old, new)
                columns[name] = Value(
                    f"COALESCE({old.sql}, {new.sql})", common_kind(old, new), new.nullable, old.coding
                )
                computed.add(name)
        merged = replace(left, columns=columns, computed=frozenset(computed))
        if condition is not None:
            conditions.append(self.expressions(merged).condition(condition))
        return conditions, merged

    def _exists(self, right: Relation, conditions: list[str]) -> str:
        inner = f"SELECT 1 FROM {right.source}\nWHERE {' AND '.join(conditions) or 'TRUE'}"
        return f"EXISTS (\n{indent(inner, '  ')}\n)"

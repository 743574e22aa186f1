"""Finds the aggregations that several plans have in common, so that each is computed once in a step."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from waves.digests import digest
from waves.query.algebra import Field, Group, Node, Project, Scan, Table, Var
from waves.query.compile import Compiled, generate
from waves.query.declined import Declined
from waves.query.plan import Plan
from waves.query.trees import in_scope, rewrite, variables_of, walk

SHARED = "shared_"


def share_subplans(plans: Mapping[str, Plan]) -> tuple[dict[str, Plan], dict[str, Plan]]:
    """The same plans, which now read tables where they agree, and the plan that fills each of those tables."""
    roots = {
        name: plan.program.root
        for name, plan in plans.items()
        # ISTREAM and DSTREAM evaluate one step more than the others.
        if isinstance(plan.program, Compiled) and plan.query.operator == "RSTREAM"
    }
    uses = Counter(_name(group, plans[name]) for name, root in roots.items() for group in _innermost(root))
    shared: dict[str, Plan] = {}

    def sharing(plan: Plan, root: Node) -> Plan:
        common = {group: name for group in _innermost(root) if uses[name := _name(group, plan)] > 1}

        def read(node: Any) -> Any:
            if not isinstance(node, Group) or node not in common:
                return node
            name, variables = common[node], _numbered(node)
            if name not in shared:
                own = rewrite(Project(node, tuple(in_scope(node))), lambda part: _renamed(part, variables))
                shared[name] = _with_root(replace(plan, query=plan.query.as_select()), own)
            columns = shared[name].program.columns
            kept = (each for each in in_scope(node) if variables[each] in columns)
            fields = tuple(Field(each, variables[each].name, *columns[variables[each]]) for each in kept)
            return Table(name, fields, "at one evaluation")

        try:
            return _with_root(plan, rewrite(root, read)) if common else plan
        except Declined:
            # Not all that a plan can compute can be a result.
            return plan

    return {name: sharing(plan, roots[name]) if name in roots else plan for name, plan in plans.items()}, shared


def _innermost(root: Node) -> list[Group]:
    """The aggregations that read events. They do the work that grows with the readings, and give few rows."""
    groups = [group for group in walk(root, Group) if any(walk(group, Scan))]
    return [group for group in groups if not any(each in groups for each in walk(group.child, Group))]


def _name(group: Group, plan: Plan) -> str:
    """The same for aggregations that differ only in the names of their variables and windows."""
    windows = {window.name: window for window in plan.windows.windows}
    variables, first = _numbered(group), plan.windows.windows[0]

    def anonymous(part: Any) -> Any:
        if isinstance(part, Scan):
            window = windows[part.window]
            return replace(part, window=digest(plan.streams[part.window], window.range, window.step))
        return replace(part, line=0) if hasattr(part, "line") else _renamed(part, variables)

    steps = sorted({window.step for window in windows.values()})
    return SHARED + digest(rewrite(group, anonymous), first.range, first.step, steps)[:8]


def _numbered(group: Group) -> dict[Var, Var]:
    return {variable: Var(f"v{position}") for position, variable in enumerate(variables_of(group))}


def _renamed(part: Any, variables: Mapping[Var, Var]) -> Any:
    return variables[part] if isinstance(part, Var) else part


def _with_root(plan: Plan, root: Node) -> Plan:
    assert isinstance(plan.program, Compiled)
    return replace(plan, program=generate(root, plan.windows, plan.streams.__getitem__, plan.program.facts))

"""Makes random continuous queries. A variable's first letter gives its type, so that every one should compile."""

from dataclasses import dataclass
from itertools import count

EXTENTS = [
    *("RANGE PT2H STEP PT2H", "RANGE PT4H STEP PT2H", "RANGE PT3H STEP PT2H", "RANGE PT1H STEP PT2H"),
    *("RANGE PT3H STEP PT3H", "RANGE PT5H STEP P1D"),
]
EVENTS = [
    "?o sosa:madeBySensor {s} ; sosa:hasSimpleResult {v}",
    "[] sosa:madeBySensor {s} ; sosa:hasSimpleResult {v} ; waves:quality {q}",
    "[] sosa:madeBySensor {s} ; sosa:resultTime {t}",
    "[] sosa:madeBySensor {s} ; sosa:hasResult/qudt:numericValue {v} ; waves:quality waves:Good",
    "[] sosa:madeBySensor <sensor/F1> ; sosa:hasSimpleResult {v}",
    "{s} ex:made [ ex:figure {v} ]",
    "{s} a ex:Talker",
    "{q} a waves:Quality",
]
FACTS = [
    "{s} a waves:FlowSensor",
    "{s} a sosa:Sensor ; rdfs:label {l}",
    "{s} a ex:Important",
    "{s} waves:locatedIn {z}",
    "{s} waves:excludedBecause {l}",
    "{s} waves:upstreamOf {z} . {z} a waves:Sector",
    "{z} waves:downstreamOf {s} . {s} waves:number {n}",
]
PATHS = ["{s} waves:feeds+ <sector/South>", "<sensor/F1> waves:feeds* {s}", "{s} (waves:locatedIn|waves:feeds) {z}"]
CONSTANTS = {
    "s": ["<sensor/F1>", "<sensor/F2>", "<sensor/P1>", "<elsewhere>"],
    "z": ["<sector/North>", "<sector/South>"],
    "q": ["waves:Good", "waves:Suspect", "waves:Flow"],
    "v": ["1e0", "2.5e0", "4e0"],
    "n": ["1", "2", "3"],
    "l": ['"F1"', '"works"', '"it\'s"'],
}
OPERATORS = (
    *("JOIN", "FILTER", "BIND", "OPTIONAL", "UNION", "MINUS", "EXISTS", "VALUES"),
    *("SUBQUERY", "GROUP", "DISTINCT", "LIMIT", "PATH"),
)


@dataclass(frozen=True)
class Text:
    text: str
    variables: frozenset


class Queries:
    def __init__(self, rng):
        self.rng, self.numbers = rng, count()

    def query(self, operator):
        """One that has this operator at the top, over random others."""
        rng = self.rng
        extents = [rng.choice(EXTENTS)] * 2 if rng.random() < 0.4 else rng.choices(EXTENTS, k=2)
        streams = rng.choices(["flow", "flow", "readings", "pressure"], k=2)
        windows = "\n".join(f"FROM NAMED WINDOW <w{n}> ON <stream/S-{streams[n]}> [{extents[n]}]" for n in (0, 1))
        body, head = self.pattern(2, operator), rng.choice(["RSTREAM"] * 4 + ["ISTREAM", "DSTREAM"])
        selected = self.some(body.variables)
        order = self.order(selected) if rng.random() < 0.3 else ""
        form = "ASK" if rng.random() < 0.05 else "SELECT " + " ".join(selected)
        return (
            f"REGISTER {head} <stream/S-q{next(self.numbers)}> AS\n{form}\n{windows}\nWHERE {{ {body.text} }} {order}"
        )

    def pattern(self, depth, operator=None):
        if operator is None and (depth <= 0 or self.rng.random() < 0.2):
            return self.atom()
        return getattr(self, (operator or self.rng.choice(OPERATORS)).lower())(self.pattern(depth - 1), depth - 1)

    def atom(self, forms=None):
        rng = self.rng
        is_event = forms is None and rng.random() < 0.7
        names = {letter: f"?{letter}{'2' if rng.random() < 0.15 else ''}" for letter in "svqtzln"}
        text = rng.choice(forms or (EVENTS if is_event else FACTS)).format(**names)
        variables = frozenset(word for word in text.split() if word.startswith("?"))
        return Text(f"WINDOW <w{rng.randrange(2)}> {{ {text} }}" if is_event else f"{{ {text} }}", variables)

    def some(self, variables):
        return self.rng.sample(sorted(variables), self.rng.randint(1, len(variables)))

    def order(self, variables):
        return "ORDER BY " + " ".join(self.rng.choice(["{}", "DESC({})"]).format(each) for each in variables)

    def condition(self, variables):
        rng, variable = self.rng, self.rng.choice(sorted(variables))
        if variable[1] == "t":
            return rng.choice(
                [f"MINUTES({variable}) < 30", f"waves:seconds(waves:windowEnd()) - waves:seconds({variable}) < 5000"]
            )
        others = [*CONSTANTS.get(variable[1], []), *sorted(each for each in variables if each[1] == variable[1])]
        tests = ["{} = {}", "{} != {}", "!BOUND({0}) || {0} = {1}"]
        tests += ["{} < {}", "{} >= {}"] * 2 if variable[1] in "vn" else []
        return rng.choice(tests).format(variable, rng.choice(others))

    def join(self, left, depth):
        right = self.pattern(depth)
        return Text(f"{{ {left.text} }} {{ {right.text} }}", left.variables | right.variables)

    def path(self, left, depth):
        right = self.atom(PATHS)
        return Text(f"{{ {left.text} }} {right.text}", left.variables | right.variables)

    def filter(self, left, depth):
        return Text(f"{{ {left.text} FILTER ({self.condition(left.variables)}) }}", left.variables)

    def bind(self, left, depth):
        doubles = sorted(each for each in left.variables if each[1] == "v") or ["2e0"]
        name, test = f"?v{next(self.numbers) + 10}", self.condition(left.variables)
        value = self.rng.choice(["{0} * 2", "IF({1}, {0}, 0e0)", "COALESCE({0}, -1e0)"]).format(
            self.rng.choice(doubles), test
        )
        return Text(f"{left.text} BIND ({value} AS {name})", left.variables | {name})

    def optional(self, left, depth):
        right = self.pattern(depth)
        variables = left.variables | right.variables
        test = f"FILTER ({self.condition(variables)})" if self.rng.random() < 0.4 else ""
        return Text(f"{left.text} OPTIONAL {{ {right.text} {test} }}", variables)

    def union(self, left, depth):
        right = self.pattern(depth)
        return Text(f"{{ {left.text} }} UNION {{ {right.text} }}", left.variables | right.variables)

    def minus(self, left, depth):
        return Text(f"{left.text} MINUS {{ {self.pattern(depth).text} }}", left.variables)

    def exists(self, left, depth):
        rng = self.rng
        inner = rng.choice([self.join, self.union])(self.atom(), 0) if rng.random() < 0.3 else self.atom()
        test = f"FILTER ({self.condition(left.variables | inner.variables)})" if rng.random() < 0.5 else ""
        exists = f"{rng.choice(['', 'NOT '])}EXISTS {{ {inner.text} {test} }}"
        if rng.random() < 0.3:
            name = f"?n{next(self.numbers) + 10}"
            return Text(f"{left.text} BIND (IF({exists}, 1, 2) AS {name})", left.variables | {name})
        either = f" || {self.condition(left.variables)}" if rng.random() < 0.3 else ""
        return Text(f"{{ {left.text} FILTER ({exists}{either}) }}", left.variables)

    def values(self, left, depth):
        names = self.some({"?s", "?v", "?q"})
        rows = (" ".join(self.rng.choice([*CONSTANTS[name[1]], "UNDEF"]) for name in names) for _ in range(4))
        table = f"VALUES ({' '.join(names)}) {{ {' '.join(f'({row})' for row in rows)} }}"
        return Text(f"{left.text} {table}", left.variables | set(names))

    def subquery(self, left, depth, word=""):
        selected = self.some(left.variables)
        return Text(f"{{ SELECT {word} {' '.join(selected)} {{ {left.text} }} }}", frozenset(selected))

    def distinct(self, left, depth):
        return self.subquery(left, depth, "DISTINCT")

    def limit(self, left, depth):
        rng, selected = self.rng, self.some(left.variables)
        keys = [*(each for each in self.some(left.variables) if each not in selected), *selected]
        cut = f"{self.order(keys)} LIMIT {rng.randint(1, 4)} OFFSET {rng.randint(0, 1)}"
        return Text(
            f"{{ SELECT {rng.choice(['', 'DISTINCT'])} {' '.join(selected)} {{ {left.text} }} {cut} }}",
            frozenset(selected),
        )

    def group(self, left, depth):
        rng = self.rng
        keys = self.some(left.variables)[: rng.choice([0, 1, 1, 1, 2])]
        selected, names = [], []
        for variable in rng.choices(sorted(left.variables), k=3):
            counts = ["COUNT(*)", "COUNT({})", "COUNT(DISTINCT {})"]
            # The sum of no doubles is an integer, and a variable of two types takes the general path.
            sums = ["SUM({})", "AVG({})", "SUM(DISTINCT {})"] if keys and variable[1] == "v" else []
            form = rng.choice([*counts, "MIN({})", "MAX({})", *sums, *sums])
            names.append(f"?{'n' if form in counts else variable[1]}{next(self.numbers) + 10}")
            selected.append(f"({form.format(variable)} AS {names[-1]})")
        grouping = (f"GROUP BY {' '.join(keys)}" if keys else "") + (
            " HAVING (COUNT(*) > 1)" if rng.random() < 0.3 else ""
        )
        return Text(f"{{ SELECT {' '.join(keys + selected)} {{ {left.text} }} {grouping} }}", frozenset(keys + names))

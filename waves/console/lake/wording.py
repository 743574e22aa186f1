"""Words the catalog's keys and values. Their lists are open, so one that has no phrase is shown as it is."""

import json
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from waves.language import Language
from waves.language.refusals import translated
from waves.timeline import instant

_RECOMPUTED = "Computed again, after a change in "


@dataclass(frozen=True)
class Wording:
    say: Language

    def __call__(self, family: str, name: str) -> str:
        """A value of an attribute, or of a family such as `role`, `action` or `key`."""
        key = f"lake_{family}_is_{name.replace(' ', '_')}"
        return self.say(key) if key in self.say else name.replace("_", " ") if family == "key" else name

    def remark(self, text: str) -> str:
        """The catalog keeps its own remarks on a version in English. A person's are left as they were written."""
        text = translated(text, self.say.code, "lake_remark")
        if (causes := text.removeprefix(_RECOMPUTED)) == text:
            return text
        named = (self("cause", each) for each in causes.removesuffix(".").split(" and "))
        return self.say("lake_recomputed_after", causes=", ".join(named))

    def value(self, value: Any) -> str:
        match value:
            case None:
                return "–"
            case bool():
                return self.say("lake_yes" if value else "lake_no")
            case int():
                return self.say.number(value, 0)
            case float():
                return self.say.number(value, 0 if value.is_integer() else 3 if abs(value) < 2 else 2)
            case datetime():
                return self.say.time(instant(value))
            case date():
                return f"{self.say.short_day(value)} {value.year}"
            case list() | tuple():
                return ", ".join(map(self.value, value)) or "–"
            case dict():
                return json.dumps(value, ensure_ascii=False)
        return str(value)

    def size(self, count: int | None) -> str:
        if count is None:
            return "–"
        power = min((len(str(count)) - 1) // 3, 3)
        figure = self.say.number(count / 1000**power, 1 if power and count < 100 * 1000**power else 0)
        return f"{figure}\N{NO-BREAK SPACE}{('', 'k', 'M', 'G')[power]}{self.say('lake_byte')}"

"""An emulator of web feeds: seeded sources whose items can be replayed for any length of time, and queries on them.

A few sources publish all day and most now and then, with a daily rhythm and bursts. Each shows only its latest items.
Words follow Zipf's law, partly within the source's topic. Nothing is stored, so a long replay takes no more memory.
"""

import heapq
import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, count, product

from waves.feeds.items import Entry, Item
from waves.timeline import DAY, HOUR, MINUTE, Instant

START: Instant = 20_000 * DAY
TOPIC_WORDS = 1_000
_SYLLABLES = [consonant + vowel for consonant in "bcdfglmnprstv" for vowel in "aeiou"]
_COMMON = {"en": ("the", "of", "and", "in", "to", "for"), "fr": ("le", "de", "et", "à", "la", "été")}


@dataclass(frozen=True)
class EmulatedSource:
    key: str
    topic: int
    language: str
    items_a_day: float
    length: int
    """How many of its latest items its document shows. One that leaves it between two polls is missed."""
    busiest_hour: float


class Emulator:
    def __init__(self, sources: int = 1_000, seed: int = 0, topics: int = 20) -> None:
        self.seed, self._topics = seed, topics
        draw = random.Random(seed)
        self.sources = [
            EmulatedSource(
                key=f"https://site{number}.example/feed.xml",
                topic=number % self._topics,
                language=draw.choice(("en", "fr")),
                items_a_day=min(draw.lognormvariate(math.log(3), 1.6), 600),
                length=draw.choice((10, 10, 15, 20, 20, 25, 50)),
                busiest_hour=draw.uniform(0, 24),
            )
            for number in range(sources)
        ]
        words = draw.sample(["".join(each) for each in product(_SYLLABLES, repeat=3)], (self._topics + 1) * TOPIC_WORDS)
        self._vocabularies = [words[topic :: self._topics + 1] for topic in range(self._topics + 1)]
        self._zipf = list(accumulate(1 / (rank + 10) for rank in range(TOPIC_WORDS)))

    def times(self, source: EmulatedSource, days: float) -> Iterator[Instant]:
        """When the source publishes, in order, from START. A longer replay begins with the shorter one."""
        draw = random.Random(f"{self.seed} {source.key} times")
        time, in_burst = float(START), 0
        while True:
            # Candidates come at twice the mean rate, and the hour of the day thins them.
            time += draw.expovariate(1 / (2 * MINUTE) if in_burst else 2 * source.items_a_day / DAY)
            if time >= START + days * DAY:
                return
            if in_burst:
                in_burst -= 1
            elif draw.random() > 0.5 + 0.4 * math.cos((time % DAY / HOUR - source.busiest_hour) * math.tau / 24):
                continue
            elif draw.random() < 0.02:
                in_burst = draw.randint(2, 8)
            yield int(time)

    def entry(self, source: EmulatedSource, number: int, time: Instant) -> Entry:
        """The source's item of that number, counted from 0."""
        draw = random.Random(f"{self.seed} {source.key} {number}")
        title, lead, name, rest = (self._prose(draw, source, size) for size in (9, 25, 2, draw.randint(10, 60)))
        link = source.key.replace("feed.xml", str(number))
        return Entry(
            id=link,
            title=title.capitalize(),
            description=f'<p>{lead.capitalize()} <a href="{link}">{name.title()}</a>.</p><p>{rest.capitalize()}.</p>',
            link=link,
            authors=(f"Author {draw.randrange(5)}",),
            categories=(self._vocabularies[source.topic][draw.randrange(20)],),
            language=source.language,
            published=time,
        )

    def batches(self, days: float, period: int = 15 * MINUTE) -> Iterator[tuple[list[Item], Instant]]:
        """Every item, as if all sources were polled each period, with the time of the poll."""
        timeline = heapq.merge(*(self._numbered(index, days) for index in range(len(self.sources))))
        upcoming = next(timeline, None)
        for now in range(START + period, START + math.ceil(days * DAY) + period, period):
            items = []
            while upcoming and upcoming[0] <= now:
                time, number, source = upcoming[0], upcoming[1], self.sources[upcoming[2]]
                items.append(Item(f"{source.key}#{number}", source.key, now, time, self.entry(source, number, time)))
                upcoming = next(timeline, None)
            yield items, now

    def script(self, publications: int) -> Iterator[str]:
        """A statement for each. A fifth read a whole topic, as a collection does, and the rest 1 to 10 sources of one.

        A twentieth join with a window. Users prefer the same sources and words, by Zipf's law.
        """
        draw = random.Random(f"{self.seed} script")
        for number in range(publications):
            topic = draw.randrange(min(self._topics, len(self.sources)))
            statement = f"CREATE FEED P{number} AS RETURN {self._union(draw, topic, draw.random() < 0.2)}"
            if draw.random() < 0.05:
                extent = draw.choice(("6 HOURS", "1 DAYS", "2 DAYS", "30 ITEMS"))
                on = draw.choice(("TITLE SIMILAR WINDOW.TITLE", "WINDOW.TITLE CONTAINS KEYWORDS"))
                statement += f" JOIN WITH {self._union(draw, topic, False)} LAST {extent} ON {on}"
            yield f"{statement} WHERE {self._condition(draw, topic)};"

    def _numbered(self, index: int, days: float) -> Iterator[tuple[Instant, int, int]]:
        return ((time, number, index) for number, time in zip(count(), self.times(self.sources[index], days)))

    def _words(self, draw: random.Random, topic: int, size: int) -> list[str]:
        return draw.choices(self._vocabularies[topic], cum_weights=self._zipf, k=size)

    def _prose(self, draw: random.Random, source: EmulatedSource, size: int) -> str:
        third = size // 3
        words = self._words(draw, source.topic, size - 2 * third) + self._words(draw, self._topics, third)
        words += draw.choices(_COMMON[source.language], k=third)
        draw.shuffle(words)
        return " ".join(words)

    def _union(self, draw: random.Random, topic: int, is_whole: bool) -> str:
        sources = self.sources[topic :: self._topics]
        if not is_whole:
            sources = draw.choices(sources, [1 / (rank + 1) for rank in range(len(sources))], k=draw.randint(1, 10))
        return "(" + " | ".join(f'"{source.key}"' for source in dict.fromkeys(sources)) + ")"

    def _condition(self, draw: random.Random, topic: int) -> str:
        one, two, three = self._words(draw, topic, 3)
        field = draw.choice(("TITLE", "DESCRIPTION", "ITEM"))
        return draw.choice(
            (
                f'{field} CONTAINS "{one}"',
                f'{field} CONTAINS "{one} {two}"',
                f'{field} CONTAINS "{one}" AND ITEM CONTAINS "{two}"',
                f'TITLE CONTAINS "{one}" OR TITLE CONTAINS "{two}"',
                f'LANG = "fr" AND {field} CONTAINS "{one}"',
                f'{field} CONTAINS "{one}" AND NOT (ITEM CONTAINS "{two}" OR AUTHOR = "Author 0")',
                f'TITLE SIMILAR "{one} {two} {three}"',
                f'CATEGORY = "{self._vocabularies[topic][draw.randrange(20)]}" AND ITEM CONTAINS "{one}"',
            )
        )

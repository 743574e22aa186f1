"""Pairs the entries that a source holds with those seen before. What is left over is new.

The rules run from the surest to the weakest, and each sees only what the earlier ones left. The first pairs also show
whether this source keeps its ids and dates from one poll to the next, which decides how far they are believed.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass
from itertools import islice

from waves.feeds.acquisition.marks import Marks, agree, differ, digest, is_another_article, resemble

# Thousands of entries may share a mark. Trying only the latest keeps a poll linear.
_MOST_CANDIDATES = 8


@dataclass(frozen=True, slots=True)
class Seen:
    uid: str
    marks: Marks
    is_held: bool
    """Whether the source still had it at the last poll."""


class Recognition:
    """`pairs` gives the earlier sighting of each entry that has one.

    `seen` comes latest first. `home` is the site's link. With `has_keys`, ids are known never to change.
    With `has_sure_ids`, they are never reused either, and nothing else counts.
    """

    def __init__(
        self, entries: Sequence[Marks], seen: Sequence[Seen], home: str, has_keys: bool, has_sure_ids: bool = False
    ) -> None:
        self.pairs: dict[Marks, Seen] = {}
        self._entries, self._seen, self._home = entries, seen, home
        self._shared = _repeated(entries) | _repeated([each.marks for each in seen if each.is_held])

        if has_sure_ids:
            self._pair(lambda marks: marks.id)
            return
        self._pair(lambda marks: marks)
        self._keeps_dates = any(marks.published for marks in self.pairs)
        self._pair(lambda marks: (marks.id, marks.link, marks.wording), self._is_redated)
        self._pair(lambda marks: self._own(marks, "id") and (marks.id, marks.wording))
        self._keeps_ids = has_keys or (self._most_kept_their_ids() and not _reuses_ids(seen))
        self._pair(lambda marks: (marks.link, marks.wording, marks.published), self._is_renamed)
        self._pair(lambda marks: (marks.link, marks.wording), self._is_renamed_and_redated)
        self._pair(lambda marks: marks.wording, self._is_moved)
        is_renaming = not self._keeps_ids and any(differ(new.id, old.marks.id) for new, old in self.pairs.items())
        self._believes_ids = not (is_renaming or _reuses_ids(seen))
        self._pair(lambda marks: self._believes_ids and self._own(marks, "id"), self._is_edited)
        self._pair(lambda marks: self._own(marks, "link"), self._is_same_page)
        self._pair(lambda marks: self._own(marks, "title"), self._is_reworded)
        self._pair(lambda marks: self._own(marks, "text"), self._is_reworded)

    def uid(self, marks: Marks, taken: Container[str]) -> str:
        """Made of what any source would say of the article, and unlike every uid that this source has `taken`."""
        uid = digest(marks.link, marks.title) if self._own(marks, "link") else digest(*marks)
        while uid in taken:
            uid = digest(uid, *marks)
        return uid

    def _pair(
        self, key: Callable[[Marks], Hashable], accepts: Callable[[Marks, Seen], bool] = lambda new, old: True
    ) -> None:
        if not (unpaired := [marks for marks in self._entries if marks not in self.pairs]):
            return
        paired = {each.uid for each in self.pairs.values()}
        candidates: defaultdict[Hashable, list[Seen]] = defaultdict(list)
        for old in self._seen:
            if old.uid not in paired and (value := key(old.marks)):
                candidates[value].append(old)
        for new in unpaired:
            alike = candidates[key(new)]
            if found := next((old for old in islice(alike, _MOST_CANDIDATES) if accepts(new, old)), None):
                self.pairs[new] = found
                alike.remove(found)

    def _own(self, marks: Marks, name: str) -> str:
        """The mark, unless it is shared with other entries or only leads to the site."""
        value: str = getattr(marks, name)
        is_home = name == "link" and (value == self._home or re.fullmatch(r"//[^/?#]*", value))
        return "" if is_home or (name, value) in self._shared else value

    def _telling(self, marks: Marks) -> Marks:
        """What many entries share says nothing of any one."""
        published = None if ("published", marks.published) in self._shared else marks.published
        return Marks(marks.id, self._own(marks, "link"), self._own(marks, "title"), self._own(marks, "text"), published)

    def _most_kept_their_ids(self) -> bool:
        kept = sum(bool(self._own(marks, "id")) for marks in self.pairs)
        before = {each.marks.wording for each in self._seen if each.is_held}
        others = (self._telling(marks).wording for marks in self._entries if marks not in self.pairs)
        return kept >= max(1, sum(any(wording) and wording in before for wording in others))

    def _is_redated(self, new: Marks, old: Seen) -> bool:
        """If not, the same words with a later date are a notice that recurs."""
        return bool(self._own(new, "id") or self._own(new, "link")) or old.is_held or not self._keeps_dates

    def _is_renamed(self, new: Marks, old: Seen) -> bool:
        if self._has_new_id(new, old):
            return bool(self._own(new, "link"))
        return bool(self._own(new, "link")) or any(new.wording)

    def _is_renamed_and_redated(self, new: Marks, old: Seen) -> bool:
        if self._has_new_id(new, old) or self._has_new_date(new, old):
            return False
        return bool(self._own(new, "link")) or any(new.wording)

    def _is_moved(self, new: Marks, old: Seen) -> bool:
        """The same words at another link, which may hold a session's number."""
        if self._has_new_id(new, old) or self._has_new_date(new, old):
            return False
        return bool(self._own(new, "text") or (self._own(new, "title") and agree(new.published, old.marks.published)))

    def _is_edited(self, new: Marks, old: Seen) -> bool:
        return not is_another_article(self._telling(new), self._telling(old.marks))

    def _is_same_page(self, new: Marks, old: Seen) -> bool:
        if self._believes_ids and differ(self._own(new, "id"), self._own(old.marks, "id")):
            return new.title == old.marks.title and not differ(new.published, old.marks.published)
        return not is_another_article(self._telling(new)._replace(id=""), self._telling(old.marks))

    def _is_reworded(self, new: Marks, old: Seen) -> bool:
        """One of the title and the text is as it was, and there is neither an id nor a link to go by."""
        before = old.marks
        has_new_id = self._believes_ids and differ(self._own(new, "id"), self._own(before, "id"))
        if has_new_id or differ(new.link, before.link) or differ(new.published, before.published):
            return False
        is_alike = all(resemble(*pair) or not differ(*pair) for pair in zip(new.wording, before.wording, strict=True))
        return agree(self._telling(new).published, before.published) or (old.is_held and is_alike)

    def _has_new_id(self, new: Marks, old: Seen) -> bool:
        return self._keeps_ids and differ(new.id, old.marks.id)

    def _has_new_date(self, new: Marks, old: Seen) -> bool:
        """One entry alone shows nothing of its source's dates, so they are believed unless it keeps its own link."""
        is_alone = len(self._entries) == 1 and not agree(self._own(new, "link"), old.marks.link)
        return (self._keeps_dates or is_alone) and differ(new.published, old.marks.published)


def _repeated(entries: Sequence[Marks]) -> set[tuple[str, object]]:
    counts = Counter(pair for marks in entries for pair in zip(Marks._fields, marks, strict=True))
    return {pair for pair, count in counts.items() if count > 1}


def _reuses_ids(seen: Sequence[Seen]) -> bool:
    """Whether that is the source's habit, as where an id is a place in the list, and not one slip."""
    counts = Counter(each.marks.id for each in seen if each.marks.id)
    return 2 * sum(count for count in counts.values() if count > 1) > counts.total()

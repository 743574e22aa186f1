"""Parses JSON into a tree. No library both streams it and tells lines, so this frames it for Python's own decoder."""

import json
import re
from collections.abc import Callable
from typing import NoReturn

from waves.errors import InputError
from waves.ingest.formats.tree import MAX_DEPTH, MAX_VALUE, Branch, Node, Tree, too_deep, too_long

DECODER = json.JSONDecoder(object_pairs_hook=tuple, strict=False)
_WINDOW = 65_536
SPACE = re.compile(r"(?:[\s\x00\x1a\ufeff]+|(?://|#|```).*|/\*(?s:.*?)\*/)*+")
"""With the comments and fences that a file picks up in an editor."""
_DIGIT_KEY = re.compile(r'\{\s*"\d')


class JsonText:
    def __init__(self, read: Callable[[int], str], tree: Tree, line: int = 1) -> None:
        self._read, self._tree, self._line = read, tree, line
        self._text, self._at, self._ended = "", 0, False

    def documents(self) -> Branch:
        """A list of them, since several may have been written one after the other."""
        root = Branch(keyed=False)
        while self._peek():
            self._add(root, "", 0)
        return root

    def _add(self, parent: Branch, key: str, depth: int) -> None:
        opens, line = self._peek() in ("{", "["), self._line
        node, weight = (self._small(depth) or (self._branch(depth + 1), 0)) if opens else self._scalar()
        self._tree.add(parent, (key, line, node), weight)

    def _small(self, depth: int) -> tuple[Node, int] | None:
        """Decode in one go what lies on one line, or is one flat record."""
        text, start = self._text, self._at
        try:
            node, end = DECODER.raw_decode(text, start)
        except (ValueError, RecursionError):
            return None
        opened, lines = text.count("{", start, end) + text.count("[", start, end), text.count("\n", start, end)
        is_record = opened == 1 and text[start] == "{" and not _DIGIT_KEY.match(text, start)
        if depth + opened > MAX_DEPTH or end - start > _WINDOW or (lines and not is_record):
            return None
        self._at, self._line = end, self._line + lines
        return node, end - start

    def _branch(self, depth: int) -> Branch:
        if depth > MAX_DEPTH:
            raise too_deep(self._line)
        branch = Branch(keyed=self._take("{[") == "{")
        closing, key = "}" if branch.keyed else "]", ""
        while self._peek() != closing:
            if branch.keyed:
                if self._peek() != '"':
                    self._refuse("a name in double quotes")
                key = self._scalar()[0]
                self._take(":")
            self._add(branch, key, depth)
            if self._take("," + closing) == closing:
                return branch
        self._at += 1
        return branch

    def _scalar(self) -> tuple[Node, int]:
        while True:
            try:
                node, end = DECODER.raw_decode(self._text, self._at)
                break
            except ValueError as error:
                if not self._text.startswith('"', self._at):
                    self._refuse("a value")
                if len(self._text) - self._at > MAX_VALUE:
                    raise too_long(self._line) from None
                if self._ended:
                    self._refuse("a valid escape" if "escape" in str(error) else "a closing quote")
                self._fill()
        start, self._at = self._at, end
        if end - start > MAX_VALUE:
            raise too_long(self._line)
        self._line += self._text.count("\n", start, end)
        return node, end - start

    def _peek(self) -> str:
        """The next character that counts, with half a window of text after it. It is empty at the end."""
        while True:
            if len(self._text) - self._at < _WINDOW // 2 and not self._ended:
                self._fill()
            start = self._at
            if space := SPACE.match(self._text, start):
                self._at = space.end()
                self._line += self._text.count("\n", start, self._at)
            if self._ended or len(self._text) - self._at >= _WINDOW // 2:
                return self._text[self._at : self._at + 1]

    def _fill(self) -> None:
        more = self._read(_WINDOW)
        self._text, self._at, self._ended = self._text[self._at :] + more, 0, not more

    def _take(self, allowed: str) -> str:
        if not (found := self._peek()) or found not in allowed:
            self._refuse(" or ".join(f'"{each}"' for each in allowed))
        self._at += 1
        return found

    def _refuse(self, wanted: str) -> NoReturn:
        rest = self._text[self._at :]
        if self._ended and re.fullmatch(r'("[^"]*|[-+.\w]*)\s*', rest):
            line = self._line - (not rest and self._text.endswith("\n"))
            raise InputError("the JSON is cut short. Deliver it again.", line=line)
        found = rest[:20].partition("\n")[0]
        raise InputError(f"not valid JSON: {wanted} is wanted at {found!r}. Export it again.", line=self._line)

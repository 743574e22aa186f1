"""Cuts text into words, in which case, accents and markup make no difference."""

import html
import re
import unicodedata

# Thai, Lao, Burmese, Khmer, kana and ideographs put no space between words. Hangul joins particles to them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3\U00020000-\U000323af"
UNSPACED = re.compile(f"[{_UNSPACED}]")

# Accents, Hebrew and Arabic vowel points, and what is invisible. Other marks, as in Hindi, are part of the spelling.
_IGNORED = re.compile(
    "[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\xad\u200c-\u200f\u2060\ufe00-\ufe0f]"
)
_SIGNS = re.compile("[™®©]")
_SPELLINGS = {"œ": "oe", "æ": "ae", "ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "\u2010": "-", "“": '"', "”": '"'}
_SPELLINGS |= dict.fromkeys("\u2018\u2019\u02bc", "'")
_SPELLED = re.compile(f"[{''.join(_SPELLINGS)}]")
_SUFFIXED = re.compile(r"(?<=[a-z])(\+\+|#)(?!\w)")
_ATTRIBUTES = r"""(?:[^<>"']++|"[^"]*+"|'[^']*+')*+>"""
_INLINE = "a|abbr|b|bdi|bdo|cite|code|del|em|font|i|ins|kbd|mark|s|small|span|strong|sub|sup|time|u|wbr"
_INLINE_TAG = re.compile(rf"</?(?i:{_INLINE})\b{_ATTRIBUTES}")
_TAG = re.compile(rf"</?[a-zA-Z]{_ATTRIBUTES}")


class _Spacing(dict[int, str]):
    """A table for `str.translate` that leaves spaces between words, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        category = unicodedata.category(character)
        if category[0] in "LMN":
            spaced = f" {character} " if UNSPACED.match(character) else character
        else:
            spaced = f" {character} " if category in ("So", "Sc") else " "
        self[code] = spaced
        return spaced


_SPACING = _Spacing()
_ASCII_SPACING = bytes(code if chr(code).isalnum() else 32 for code in range(256))


def without_markup(markup: str) -> str:
    """An inline tag may stand inside a word. Any other ends the line."""
    if "<" in markup:
        markup = _TAG.sub("\n", _INLINE_TAG.sub("", markup))
    return html.unescape(markup)


def fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = _IGNORED.sub("", unicodedata.normalize("NFKD", _SIGNS.sub(" ", text)).casefold())
    if bare.isascii():
        return bare
    return unicodedata.normalize("NFC", _SPELLED.sub(lambda letter: _SPELLINGS[letter[0]], bare))


def words_of(text: str) -> list[str]:
    """Folded. A symbol such as € or an emoji is a word, and so is each character of a script with no spaces."""
    text = fold(text)
    if "#" in text or "++" in text:
        text = _SUFFIXED.sub(lambda suffix: "sharp" if suffix[0] == "#" else "plusplus", text)
    if text.isascii() and "$" not in text:
        return text.encode().translate(_ASCII_SPACING).decode().split()
    return text.translate(_SPACING).split()

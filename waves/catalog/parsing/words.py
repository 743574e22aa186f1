"""A text as a bag of words, and its language, which its stop words give away."""

import re
import unicodedata
from collections import Counter

_ENGLISH = """a about above after again against all also am an and any are as at be because been before being below
    between both but by can could did do does doing down during each few for from further had has have having he her
    here hers him his how however i if in into is it its itself just may me might more most much must my no nor not now
    of off on once only onto or other our ours out over own per same shall she should since so some such than that the
    their theirs them then there these they this those through thus to too under until up upon us very via was we were
    what when where whether which while who whom whose why will with within without would yet you your yours don didn
    doesn isn wasn ll ve"""
_FRENCH = """à a afin ai ainsi alors après as au aucun aucune aujourd aura aussi autre autres aux avaient avait avant
    avec avez avoir avons c ça ce ceci cela celle celles celui ces cet cette ceux chaque chez comme comment d dans de
    depuis des dès donc dont du elle elles en encore entre es est et étaient était étant été êtes être eu eux fait hui
    ici il ils j je jusqu l la là le les leur leurs lors lorsque lui ma mais me même mêmes mes moi moins mon n ne ni non
    nos notre nous on ont ou où par parce pas pendant peu peut plus pour pourquoi puis qu quand que quel quelle quelles
    quels qui quoi sa sans se selon sera seront ses si soit sommes son sont sous suis sur ta te tes toi ton tous tout
    toute toutes très tu un une vers vos votre vous y"""
_STOP_WORDS = {"en": frozenset(_ENGLISH.split()), "fr": frozenset(_FRENCH.split())}
_ANY = _STOP_WORDS["en"] | _STOP_WORDS["fr"]
_WORD = re.compile(r"[^\W_]+")


def count_words(text: str) -> Counter[str]:
    return Counter(_WORD.findall(unicodedata.normalize("NFKC", text).lower()))


def language_of(words: Counter[str]) -> str | None:
    """None where too few words tell, or where they are of another language."""
    own = {name: _ANY - _STOP_WORDS[other] for name, other in (("en", "fr"), ("fr", "en"))}
    scores = {name: sum(words[word] for word in stop if len(word) > 1) for name, stop in own.items()}
    best, other = sorted(scores, key=scores.__getitem__, reverse=True)
    is_clear = scores[best] >= max(2, 2 * scores[other], words.total() / 20)
    return best if is_clear and sum(word in words for word in own[best]) > 1 else None


def bag_of_words(words: Counter[str]) -> list[tuple[str, int]]:
    """The commonest first, without stop words and numbers."""
    kept = ((word, n) for word, n in words.items() if 1 < len(word) <= 40 and word not in _ANY and not word.isdigit())
    return sorted(kept, key=lambda each: (-each[1], each[0]))

"""The words that say what a text is about, on which SIMILAR and KEYWORDS rest."""

import re
from collections.abc import Sequence
from itertools import groupby, pairwise

from waves.feeds.evaluation.matching.words import UNSPACED, words_of

_COMMON = {
    "en": """about after again against all also am an and any are as at be because been before being between both but by
        can could day did didn do does doesn doing don down during each end even few for from get go goes going got had
        has have he her here him his how if in into is isn it its just last like ll made make many me more most much
        must my new next no nor not now of off on once one only or other our out over own re said same says she should
        so some still such than that the their them then there these they this those through to today tomorrow tonight
        too under until up ve very via was we week weekend were what when where which while who why will with without
        would year yes yesterday yet you your http https www com rt""",
    "fr": """ai aller alors apres as au aucun aujourd aussi autre autres aux avait avant avec avez avoir avons bien ca
        ce ceci cela celle celui ces cet cette ceux chaque chez comme comment contre dans de deja demain depuis des donc
        dont du elle elles en encore entre es est et etaient etait ete etre eu eux faire fait faut hier hui ici il ils
        jamais je jour la le les leur leurs lors lui ma mais me meme mes moi moins mon ne ni non nos notre nous nouveau
        nouvel nouvelle on ont ou oui par parce pas pendant peu peut plus pour pourquoi qu quand que quel quelle qui
        quoi rien sa sans se selon semaine sera ses si soir soit sommes son sont sous suis sur ta te tes toi ton
        toujours tous tout toute toutes tres trop tu un une va vais vers voici voila vont vos votre vous""",
    "de": """aber als auch auf aus bei bis das dass dem den der die durch ein eine einem einen einer er fur gegen haben
        hat ich im ist mit nach nicht noch nur oder sich sie sind uber um und vom von vor war werden wie wir wird zu zum
        zur""",
    "es": """al como con cuando del desde el ella esta este fue ha han hasta hay las lo los mas mi muy para pero por ser
        sin sobre su sus tras una ya yo""",
    "it": """ai al alla alle anche che chi ci come con da dal dalla degli dei del della delle di dopo ed gli ha ho lo
        nel nella per piu sono su sul sulla tra una uno""",
    "nl": """aan al als bij dan dat deze die dit door een er heeft het hij ik maar met na naar niet nog om ook op te tot
        uit van voor wat wordt ze zijn""",
    "pt": """ao aos com como da das dos ela ele em esta este foi mas na nao nas os para pela pelo por sao sem ser seu
        sobre sua tem um uma""",
}
# Many feeds state no language, or a wrong one. The other lists hold English nouns, such as "war", so they need it.
_ALWAYS = frozenset(f"{_COMMON['en']} {_COMMON['fr']}".split())
_BY_LANGUAGE = {language: _ALWAYS.union(words.split()) for language, words in _COMMON.items()}
_CAPITALISED = re.compile(r"(?<=[^\s.!?…])(?:[ \t\xa0]+[(«“\"#@]?|['’-])([^\W\d_a-z]\w+)")
_HIRAGANA = re.compile("[\u3040-\u309f]")


def terms_of(values: Sequence[Sequence[str]], language: str) -> set[str]:
    """Without common words, single letters and plurals. In a script with no spaces, each pair of characters."""
    common = _BY_LANGUAGE.get(language, _ALWAYS)
    terms = {_singular(word) for word in set().union(*values) - common if len(word) > 1}
    for words in values:
        if "".join(words).isascii():
            continue
        for is_unspaced, run in groupby(words, _is_unspaced):
            if is_unspaced:
                # Japanese writes its grammar in hiragana.
                terms.update(pair for pair in map("".join, pairwise(run)) if not _HIRAGANA.search(pair))
    return terms


def names_in(text: str) -> list[str]:
    """The words that have a capital although they begin no sentence."""
    return words_of(" ".join(word for word in _CAPITALISED.findall(text) if word[0].isupper()))


def _is_unspaced(word: str) -> bool:
    return UNSPACED.match(word) is not None


def _singular(word: str) -> str:
    if len(word) > 3 and word.endswith(("s", "aux", "eux", "oux")) and not word.endswith("ss"):
        return word[:-1]
    return word

"""What the words of a tag, or of a file's name, say of a sensor, in English or French."""

import re
import unicodedata
from functools import cache, lru_cache

from waves.site.units import Measure

# A name with words of several measures takes the first: "Pressure at the flow meter" is a pressure.
_WORDS: dict[Measure, str] = {
    "chlorine": "chlorine chlore cl",
    "temperature": "temperature temp",
    "pressure": "pressure pression press pres",
    "level": "level niveau niv lvl hauteur depth",
    "index": "index idx totaliser totalizer totalisateur cumul cumulative counter",
    "volume": "volume vol consumption consommation conso",
    "flow": "flow flowrate flowmeter inflow outflow debit debitmetre deb demand",
}
# The letters of ISA 5.1, and their usual French forms.
_PREFIXES: dict[Measure, str] = {
    "flow": "f q ft fit fi fm dma",
    "pressure": "p pt pit pi",
    "level": "l lt lit li nv",
    "index": "fq fqi fqit cpt",
    "temperature": "tt tit",
}
_OTHER_THINGS = (
    "battery batterie batt pile voltage tension rssi snr signal gsm remark remarque comment commentaire note alarm "
    "alarme defaut status etat state marche setpoint consigne speed vitesse power puissance energy energie ph "
    "turbidity turbidite conductivity conductivite nitrate rain rainfall pluie humidity latitude longitude serial"
)
_NO_NAME = "value val valeur reading measurement mesure id no n num row line ligne"
_METERS = "meter compteur"
_TANKS = "tank reservoir cuve bache"
_FRENCH = (
    "debit pression niveau compteur capteur valeur heure horodatage horodate mesure releve unite qualite chlore "
    "secteur nord sud ouest entree sortie jour batterie consommation chateau eau mnemonique"
)
_ENGLISH = (
    "flow inflow pressure level meter sensor value time timestamp reading unit quality chlorine sector north south "
    "west inlet outlet day battery consumption tank water"
)


@lru_cache(256)
def words_in(text: str) -> list[str]:
    """Without accents or plurals."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).lower())
    return [re.sub(r"(?<=\w{3}[^su])s$|(?<=eau)x$", "", word) for word in words]


def measures_named(text: str) -> list[Measure]:
    return [measure for measure, names in _WORDS.items() if _found(text, names)]


def measures_abbreviated(tag: str) -> list[Measure]:
    return [measure for measure, names in _PREFIXES.items() if _found(re.sub(r"\b[lL]['’]", "", tag), names)]


def other_thing_named(tag: str) -> bool:
    """The first word that tells decides: "Battery level" is a battery, and "Flow Power Street" a flow."""
    first = next((word for word in words_in(tag) if _found(word, _OTHER_THINGS) or measures_named(word)), "")
    # French puts the battery last, and a state or a setpoint can follow what it is of.
    return _found(first, _OTHER_THINGS) or _found(tag, "batterie pile signal setpoint consigne alarm alarme")


def names_nothing(tag: str) -> bool:
    return bool(re.fullmatch(rf"(?i)({_NO_NAME.replace(' ', '|')})s?[°.]?|unnamed: \d+", tag))


def names_a_tank(tag: str) -> bool:
    """The tank itself, and not a meter at its inlet or outlet."""
    return _found(tag, _TANKS) and not _found(tag, "in out inlet outlet entree sortie depart arrivee distribue")


def without_measure(tag: str) -> str:
    """The place in a name: "Débit Nord" and "Nord.flow" give "Nord"."""
    for pattern in (
        r"(?P<word>[^\W\d_]+)[\s_.:/-]+(?P<rest>.+)",
        r"(?P<rest>.*[^\s_.:/-])[\s_.:/-]+(?P<word>[^\W\d_]+)",
    ):
        match = re.fullmatch(pattern, tag)
        if match and (measures_named(word := match["word"]) or measures_abbreviated(word) or _found(word, _METERS)):
            return tag if match["rest"].lower() in _METERS.split() else match["rest"]
    return tag


def language_of(text: str) -> str | None:
    words = set(words_in(text))
    french, english = (len(words & set(each.split())) for each in (_FRENCH, _ENGLISH))
    return None if french == english else "fr" if french > english else "en"


def _found(text: str, names: str) -> bool:
    return not _as_set(names).isdisjoint(words_in(text))


@cache
def _as_set(names: str) -> frozenset[str]:
    return frozenset(names.split())

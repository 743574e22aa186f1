"""Makes a file's profile: its text, its columns and its preview."""

import zipfile
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from waves.catalog.meters import Meters
from waves.catalog.parsing.formats import Format
from waves.catalog.parsing.source import Source
from waves.catalog.parsing.words import bag_of_words, count_words, language_of
from waves.catalog.preview import Preview
from waves.errors import InputError

MOST_CHARACTERS = 1_000_000
_TOP_WORDS, _EXCERPT, _VALUES_A_COLUMN = 20, 400, 10_000


@dataclass
class Findings:
    format: Format
    text: str = ""
    preview: Preview = field(default_factory=Preview)
    language: str | None = None
    personal: bool = False


def examine(source: Source, meters: Meters) -> Findings:
    source, format = source.unpacked()
    if format.is_misnamed:
        raise InputError(f"its name says {format.name}, but its content is something else, or encrypted.")
    found = Findings(format, personal=format.is_text and meters.in_file(source.path))
    match format.family:
        case "table" | "records":
            _tables(source, meters, found)
        case "document":
            _document(source, meters, found)
        case "image":
            from waves.catalog.parsing.images import image_facts

            found.preview.facts, found.preview.has_thumbnail = image_facts(source.path), True
        case "model":
            _model(source, found)
        case "archive" if format.name == "zip":
            with zipfile.ZipFile(source.path) as archive:
                names = [each.filename for each in archive.infolist() if not each.is_dir()]
            found.text, found.preview.facts = "\n".join(names), {"files": len(names)}
            found.preview.excerpt = found.text[:_EXCERPT]
        case _ if not format.media_type.startswith(("video/", "audio/")):
            raise InputError(f"WAVES does not read this format ({format.name}).")
    found.personal |= meters.in_text(found.text)
    found.text = found.text[:MOST_CHARACTERS].replace("\0", " ")
    return found


def _tables(source: Source, meters: Meters, found: Findings) -> None:
    from waves.catalog.parsing.statistics import summarise
    from waves.ingest.headings import role_of

    texts = []
    for table in source.tables():
        summary, rows = summarise(table)
        found.preview.tables.append(summary)
        worded = [column.name for column in summary.columns if column.type == "text"]
        values = [value for name in worded for value in rows[name].drop_null().unique()[:_VALUES_A_COLUMN].to_pylist()]
        texts += [table.name, table.titles, *table.columns, *values]
        found.personal |= meters.among_tags(table.columns)
        for batch in table.batches() if meters and not found.personal else ():
            for name in table.columns:
                if (is_tag := role_of(name) == "sensor") or not found.format.is_text:
                    cells = batch[name].drop_null().unique().to_pylist()
                    found.personal |= meters.in_text("\n".join(cells)) or (is_tag and meters.among_tags(cells))
    found.text = "\n".join(filter(None, texts))
    _read_words(found)


def _document(source: Source, meters: Meters, found: Findings) -> None:
    pieces = source.text(found.preview.facts)
    found.text = _enough(pieces)
    if meters and not found.format.is_text:
        # A meter may be named on the last page.
        found.personal |= any(map(meters.in_text, iter(lambda: _enough(pieces), "")))
    if not found.text.strip():
        raise InputError("it holds no text. If it is a scan, add its transcription with --as.")
    found.preview.excerpt = " ".join(found.text[: 4 * _EXCERPT].split())[:_EXCERPT]
    _read_words(found)


def _enough(pieces: Iterable[str]) -> str:
    taken, length = [], 0
    for piece in pieces:
        taken.append(piece)
        if (length := length + len(piece)) >= MOST_CHARACTERS:
            break
    return "".join(taken)


def _read_words(found: Findings) -> None:
    words = count_words(found.text[:MOST_CHARACTERS])
    found.language, found.preview.words = language_of(words), bag_of_words(words)[:_TOP_WORDS]


def _model(source: Source, found: Findings) -> None:
    from waves.locate.epanet import read_model

    model = read_model(source.path)
    nodes, lengths = Counter(model.nodes.values()), [link.length_m for link in model.links.values() if link.length_m]
    facts: dict[str, Any] = {f"{kind}s": nodes[kind] for kind in ("junction", "reservoir", "tank")}
    facts |= {"pipes": len(lengths), "pumps_and_valves": len(model.links) - len(lengths)}
    found.preview.facts = facts | {"mains_km": round(sum(lengths) / 1000, 2)}
    found.text = " ".join(("EPANET", *model.nodes, *model.links))

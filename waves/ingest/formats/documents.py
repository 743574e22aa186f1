"""The sheets of a JSON or XML document."""

import tempfile
from pathlib import Path

from waves.files import encoding_of
from waves.forms import Form, Format
from waves.ingest.formats.grid import Grid, RecordSheet
from waves.ingest.formats.json_lines import read_json_lines
from waves.ingest.formats.json_text import JsonText
from waves.ingest.formats.records import Records
from waves.ingest.formats.tree import Tree
from waves.ingest.formats.xml_text import XmlText


def document_sheets(path: Path, scratch: Path, format: Format) -> list[RecordSheet]:
    with tempfile.TemporaryFile(dir=scratch) as spool:
        tree = Tree(spool)
        records = Records(tree, Grid(Form(format), scratch))
        if format == "xml":
            root = XmlText(path, tree).documents()
        else:
            with path.open(encoding=encoding_of(path), errors="replace") as file:
                if format == "jsonl":
                    read_json_lines(file, tree, records)
                    return records.sheets()
                root = JsonText(file.read, tree).documents()
        for _, line, document in tree.entries(root, 1):
            records.add(line, document, is_alone=root.length == 1)
        return records.sheets()

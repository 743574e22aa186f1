"""What --out and --format do."""

import gzip
import os
import subprocess
import sys
from pathlib import Path
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from tests.sites import COMMAND, deliver, make_site, town_flows
from waves.cli.destination import Destination
from waves.errors import InputError
from waves.forms import Form

FRENCH = Form("csv", ";", ",", "cp1252")
UTC = ZoneInfo("UTC")


def rows(text="é"):
    return pa.table({"name": [text], "value": [1.5]}).to_reader()


@pytest.mark.parametrize(
    ("out", "format", "given", "expected"),
    [
        (None, None, FRENCH, FRENCH),
        ("a.txt", None, FRENCH, FRENCH),
        ("a.CSV.gz", None, FRENCH, FRENCH),
        ("a.csv", "csv", FRENCH, Form()),
        ("a.tsv", None, FRENCH, Form("csv", "\t", ",", "cp1252")),
        ("a.csv", None, Form("csv", "\t", ","), Form("csv", ";", ",")),
        ("a.csv", None, Form("xlsx"), Form()),
        ("a.xlsx", None, FRENCH, Form("xlsx")),
        ("a.xlsx", "xml", FRENCH, Form("xml")),
    ],
)
def test_the_form(out, format, given, expected):
    assert Destination(out and Path(out), format).form(given) == expected


def test_a_file_is_whole_or_as_it_was(tmp_path):
    destination = Destination.of(tmp_path / "a.csv.gz", None)
    destination.write(rows(), FRENCH, UTC)
    with pytest.raises(InputError, match="cp1252"):
        destination.write(rows("水"), FRENCH, UTC)
    assert [gzip.decompress(file.read_bytes()) for file in tmp_path.iterdir()] == [b"name;value\n\xe9;1,5\n"]


def test_refusals(tmp_path, monkeypatch):
    (export := tmp_path / "a.csv").touch()
    (tmp_path / "link.csv").symlink_to(export)
    for out, cause in (("link.csv", "would overwrite"), (".", "is a folder"), ("a.csv/b.csv", "cannot be written")):
        with pytest.raises(InputError, match=cause):
            Destination.of(tmp_path / out, None, [export]).write(rows(), Form(), UTC)
    with pytest.raises(InputError, match="does not write"):
        Destination.of(tmp_path / "b.zip", None)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    with pytest.raises(InputError, match="a terminal cannot show xlsx"):
        Destination().write(rows(), Form("xlsx"), UTC)


def test_a_named_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        Destination.of(pipe, None).write(rows("a"), Form(), UTC)
        assert reader.read() == b"name,value\na,1.5\n"


def test_a_closed_pipe_is_quiet(tmp_path):
    deliver(make_site(tmp_path), town_flows())
    arguments = [COMMAND, "convert", tmp_path, tmp_path / "inbox/export.csv"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"@prefix")
        process.stdout.close()
        assert process.stderr.read() == b""

"""Makes the small site that later releases must open, as a backup in tests/recovery/stored/VERSION.tar.xz.

    python -m tests.recovery.make_stored_site

Run it at each release. The file of an earlier release is never made again, nor deleted.
"""

import io
import json
import os
import shutil
import socket
import sys
import tarfile
from contextlib import redirect_stdout
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa

from tests.feeds.web import item, rss
from tests.quickview.passes import scene, simulated
from tests.receivers import Mailbox, recipient
from tests.recovery.stored_sites import DAY, PASSWORD, STORED, answers_of, flows, settings
from tests.sites import alerts, deliver, make_site
from waves import cli, load_site
from waves.lake.archive import SCHEMA, open_archive
from waves.timeline import HOUR

# Feeds and the catalog keep full paths, so the place is one that says nothing of the machine.
WORK = Path("/tmp/waves-stored-site")
SITE = WORK / "town"

FEEDS = """
CREATE FEED Roads AS RETURN "roads.rss"[TITLE CONTAINS "closed"]
CREATE FEED Near AS RETURN "waves:alerts" JOIN WITH "roads.rss" LAST 9 ITEMS ON WINDOW.TITLE CONTAINS "closed"
SUBSCRIBE TO Roads OUTPUT URL
SUBSCRIBE TO Roads OUTPUT EMAIL "duty@example.org"
"""


def waves(*arguments, typed=""):
    sys.stdin = io.TextIOWrapper(io.BytesIO(typed.encode()))
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)) as printed:
        try:
            cli.main(list(map(str, arguments)))
        except SystemExit as stop:
            assert not stop.code, arguments
    return printed.buffer.getvalue().decode()


def furnish(box):
    make_site(SITE, settings() + box.settings + recipient("duty@example.org"))
    (SITE / "rules.waves").write_text("# The built-in rules are enough.\n")
    deliver(SITE, flows()[:DAY])
    with open_archive(site := load_site(SITE)) as archive:
        at = site.calendar.span(flows()[:DAY].index[-1].date()).end - HOUR // 2
        live = {"tag": "P1", "unit": "", "time": at, "value": 3.5, "quality": 0, "arrived": at}
        archive.append("sensors", None, 1, pa.Table.from_pylist([live], SCHEMA))
    waves("meter", "swap", SITE, "F2", "--at", "2024-01-10 10:00", "--device", "K-2040")
    waves("run", SITE, "--day", DAY, "--engine", "duckdb")

    (burst,) = (each["id"] for each in alerts(SITE) if each["kind"] == "burst")
    waves("alert", SITE, burst, "--status", "acknowledged", "--assign", "North crew", "--note", "Water on Mill Lane")
    waves("work", "add", SITE, "--sector", "South", "--from", "2024-02-01", "--until", "2024-02-02")
    waves("user", "add", SITE, "duty", typed=f"{PASSWORD}\n")
    waves("token", "add", SITE, "duty", "--label", "prometheus")
    waves("outbox", "test", SITE)

    (WORK / "repairs.txt").write_text("The main of Mill Lane was relined.\n")
    waves("lake", "add", SITE, WORK / "repairs.txt", "--tag", "repair")

    (SITE / "roads.rss").write_bytes(rss(item("Mill Lane is closed", guid="1"), item("Fair", guid="2")))
    (SITE / "roads.roses").write_text(FEEDS)
    waves("feeds", "run", SITE / "roads.roses", "--once", "--site", SITE)

    (WORK / "pass.bin").write_bytes(simulated(scene(2) // 255 + 100))
    out = SITE / "var/passes/first"
    waves("quickview", "decode", WORK / "pass.bin", "--profile", "zy1-02c", "--site", SITE, "--out", out)


def anonymous(member):
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member


def main():
    os.environ["USER"] = "duty"
    WORK.mkdir()
    try:
        with Mailbox() as box:
            furnish(box)
        # The mail server is gone, and another program may have its port.
        make_site(SITE, settings())
        (WORK / "answers.json").write_text(json.dumps(answers_of(SITE, waves), indent=1))
        backup = Path(waves("backup", SITE, WORK / "backups").strip())
        telling = [
            os.fsencode(each) for each in (sys.prefix, STORED.parents[2], socket.gethostname()) if len(str(each)) > 7
        ]
        for file in filter(Path.is_file, backup.rglob("*")):
            assert not any(each in file.read_bytes() for each in telling), f"{file} tells of this machine"
        with tarfile.open(made := STORED / f"{version('waves-water')}.tar.xz", "w:xz") as archive:
            archive.add(backup, "backup", filter=anonymous)
            archive.add(WORK / "answers.json", "answers.json", filter=anonymous)
        print(f"{made}: {made.stat().st_size:,} bytes")
    finally:
        shutil.rmtree(WORK)


if __name__ == "__main__":
    main()

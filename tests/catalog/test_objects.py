"""`waves lake add`, `show`, `get` and `diff`."""

import hashlib
import json
import os
import shlex
import sys
from datetime import date

import pandas as pd
import pytest
from PIL import Image
from pyoxigraph import RdfFormat, Store

from tests.catalog.samples import ENGLISH, FRENCH, docx, pdf, photo
from tests.sites import deliver, make_site, town_flows
from waves import load_site
from waves.catalog import forms, open_catalog
from waves.catalog.contents import path_of
from waves.catalog.describing import describe
from waves.catalog.usage import events
from waves.ingest import ingest
from waves.lake import open_lake
from waves.retention import apply_retention

METERS = """
[sensors]
C-17 = { measures = "index", unit = "m3", customer = true, aliases = ["Villa Rose"] }
12 = { measures = "index", unit = "m3", customer = true }
"""


class Lake:
    def __init__(self, cli, folder):
        self.cli, self.folder, self.site = cli, folder, make_site(folder / "site", body="")

    def __call__(self, verb, *arguments, code=0):
        return self.cli("lake", verb, self.site, *arguments, code=code)

    def json(self, verb, *arguments):
        return json.loads(self(verb, *arguments, "--format", "json").out)

    def write(self, name, content):
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def add(self, name, content, *options):
        (addition,) = self.json("add", self.write(name, content), *options)
        return addition

    def actions(self):
        with open_catalog(load_site(self.site)) as catalog:
            return [(each.action, each.reference) for each in reversed(events(catalog).events) if "files/" in each.name]

    def stored(self, content):
        return path_of(load_site(self.site), hashlib.sha256(content).hexdigest())


@pytest.fixture
def lake(cli, tmp_path):
    return Lake(cli, tmp_path)


def test_a_name_that_is_cut_short_is_completed_unless_it_is_personal(lake):
    lake.add("été.txt", "one")
    lake.add("étang.txt", "two", "--personal")
    assert 'Did you mean "files/été.txt"?' in lake("show", "/home/e\u0301te\u0301.txt", code=2).err
    assert "Did you mean" not in lake("show", "étang.txt", code=2).err


def test_a_filter_on_no_attribute_is_told(lake):
    lake.add("a.txt", "one")
    assert 'No object has an attribute "knd"' in lake("search", "--where", "knd=file").err


def test_the_same_bytes_change_nothing_and_others_are_a_version(lake):
    options = "--tag", "urgent", "--set", "street=Rue Haute", "--description", "From the crew"
    assert lake.add("a.txt", "one", *options)["outcome"] == "added"
    logged = lake.actions()
    assert lake.add("a.txt", "one", *options)["outcome"] == "unchanged" and lake.actions() == logged
    assert lake.add("a.txt", "two", "--set", "street=Quai Bas")["reference"] == "files/a.txt@2"
    assert lake.add("a.txt", "one")["reference"] == "files/a.txt@3"
    attributes = lake.json("show", "files/a.txt")["attributes"]
    assert attributes["street"] == ["Quai Bas"] and "urgent" in attributes["tag"]
    assert lake("get", "files/a.txt@2").out == "two"
    assert lake.actions()[-2:] == [("read", "files/a.txt@3"), ("read", "files/a.txt@2")]


def test_files_of_one_name_from_two_folders_stay_apart(lake):
    names = [lake.add(f"{folder}/log.txt", text)["reference"] for folder, text in ("n1", "s2", "s3", "n4")]
    assert names == ["files/log.txt@1", "files/s/log.txt@1", "files/s/log.txt@2", "files/log.txt@2"]
    assert lake.add("elsewhere/new.txt", "5", "--name", "log.txt")["reference"] == "files/log.txt@3"


def test_a_folder_is_added_past_what_cannot_be(lake):
    for name in ("a.txt", "sub/z.pdf", ".hidden", "~$lock.docx", os.fsdecode(b"caf\xe9\n.txt")):
        lake.write(f"job/{name}", name.encode(errors="replace"))
    os.mkfifo(lake.folder / "job" / "b.pipe")
    (lake.folder / "job" / "c.txt").symlink_to("gone")
    (lake.folder / "job" / "loop").symlink_to(".")
    told = lake("add", lake.folder / "job", code=2)
    names = [line.split("  ")[3].partition("@")[0].strip() for line in told.out.splitlines()]
    assert names == ["files/job/a.txt", r"files/job/caf\xe9 .txt", "files/job/sub/z.pdf"]
    assert "Not parsed: its name says pdf" in told.out and "3 added, 3 failed" in told.err
    assert lake("get", "files/job/sub/z.pdf").out == "sub/z.pdf"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--set", "street"), "KEY=VALUE"),
        (("--set", "kind=x"), "cannot be changed"),
        (("--name", "../x"), "a name reads like"),
        (("--from", "files/none"), "has no"),
        (("--as", "files/none:x"), "has no"),
    ],
)
def test_a_mistaken_option_adds_nothing(lake, options, message):
    assert message in lake("add", lake.write("a.txt", "one"), *options, code=2).err
    assert not lake.stored(b"one").exists()


def test_a_file_that_names_a_customers_meter_is_personal(lake):
    make_site(lake.site, METERS)
    pd.DataFrame({"note": ["at villa rose"]}).to_excel(lake.folder / "a.xlsx")
    named = {"a.txt": "see c17.", "a.pdf": pdf("Meter C-17"), "cut.xml": "<a>C-17</", "C 17.jpg": photo()}
    named |= {"a.xlsx": (lake.folder / "a.xlsx").read_bytes(), "a.csv": "meter,index\n12,3.5\n"}
    others = {"b.txt": "C-170, 12 Rose Street", "b.csv": "street,hours\nHaute,12\n"}
    assert {name for name, content in (named | others).items() if lake.add(name, content)["personal"]} == set(named)
    lake("get", "files/a.txt:words")
    assert lake.json("show", "files/a.txt")["tree"][1]["sha256"] is None

    lake.add("child.txt", "made", "--from", "files/a.txt", "--from", "files/b.txt")
    with open_catalog(load_site(lake.site)) as catalog:
        parents = describe(catalog, "files/child.txt", personal=False).parents
    assert ([each.name for each in parents.listed], parents.hidden) == (["files/b.txt"], 1)


def test_a_file_becomes_personal_when_its_meter_is_declared(lake):
    lake.add("a.pdf", pdf("Meter C-17"))
    lake.add("b.txt", "Meter C-18")
    make_site(lake.site, METERS)
    assert [lake.json("show", name)["personal"] for name in ("files/a.pdf", "files/b.txt")] == [True, False]


def test_no_file_is_its_own_ancestor(lake):
    lake.add("a.txt", "one")
    lake.add("b.txt", "two", "--from", "files/a.txt:words")
    assert "which is made from it" in lake("add", lake.folder / "a.txt", "--from", "files/b.txt", code=2).err


def test_ones_own_representation_keeps_its_script(lake):
    lake.add("a.txt", FRENCH)
    short, script = lake.write("short.txt", "Fuite"), lake.write("cut.sh", "head -c 5\n")
    assert "--script or --description" in lake("add", short, "--as", "files/a.txt:short", code=2).err
    assert "itself" in lake("add", short, "--as", "files/a.txt:text", "--script", "cat", code=2).err
    lake("add", short, "--as", "files/a.txt:short", "--script", script)
    lake.add("en.txt", "Leak", "--as", "files/a.txt:english", "--from", "files/a.txt:short", "--description", "Put")
    _, first, second = lake.json("show", "files/a.txt")["tree"]
    assert (first["script"], second["derives_from"]) == ("head -c 5", "files/a.txt@1:short")
    assert lake("get", "files/a.txt:english").out == "Leak"


def test_get_overwrites_nothing_and_gives_only_the_very_bytes(lake):
    lake.add("a.jpg", content := photo())
    out = lake.write("out.gz", "mine")
    assert "--force" in lake("get", "files/a.jpg", "--out", out, code=2).err
    assert "inbox" in lake("get", "files/a.jpg", "--out", lake.site / "inbox" / "a.jpg", code=2).err
    lake.stored(content).unlink()
    assert "missing" in lake("get", "files/a.jpg", "--out", out, "--force", code=2).err
    lake.stored(content).write_bytes(b"other")
    assert "altered" in lake("get", "files/a.jpg:thumbnail", code=2).err and out.read_text() == "mine"
    lake.add("a.jpg", content)
    lake("get", "files/a.jpg", "--out", out, "--force")
    assert out.read_bytes() == content
    lake("get", "files/a.jpg:thumbnail", "--out", out, "--force")
    with Image.open(out) as thumbnail:
        assert thumbnail.size == (160, 320) and not thumbnail.getexif()


def test_a_purged_version_says_so_even_if_another_has_its_bytes(lake):
    lake.add("a.txt", "one")
    lake("get", "files/a.txt:text")
    lake.add("twin.txt", "one")
    lake.add("a.txt", "two")
    lake("purge", "files/a.txt@1", "--reason", "mistake")
    for form in ("raw", "text", "words"):
        assert "removed by the purge of" in lake("get", f"files/a.txt@1:{form}", code=2).err
    assert "removed by the purge" in lake.json("diff", "files/a.txt")["notes"][0]
    assert lake.add("a.txt", "one")["reference"] == "files/a.txt@3"


def test_customers_data_that_was_purged_does_not_come_back(lake):
    lake.add("a.txt", "one", "--personal")
    lake("purge", "files/a.txt", "--reason", "mistake")
    assert "purged" in lake("add", lake.folder / "a.txt", code=2).err and not lake.stored(b"one").exists()


def test_a_purged_export_gives_what_is_left(lake):
    make_site(lake.site, METERS + 'F1 = { measures = "flow", unit = "m3/h" }')
    lake.write("site/inbox/a.csv", "time,F1,C-17\n2020-01-01 00:00,5,100\n2020-01-01 01:00,6,101\n")
    with open_lake(load_site(lake.site)) as held:
        ingest(held, date(2020, 1, 1))
    lake("show", "inbox/a.csv")
    with open_lake(load_site(lake.site)) as held:
        apply_retention(held, date(2024, 1, 1))
    assert "inbox/a.csv@1:readings has what is left" in lake("get", "inbox/a.csv", code=2).err
    left = lake("get", "inbox/a.csv@1:readings").out.splitlines()
    assert [line.partition(",")[0] for line in left] == ["sensor", "F1", "F1"]
    assert "C-17" not in lake("show", "inbox/a.csv").out


def test_a_tables_forms(lake):
    lake.add("a.csv", "id;coût total\n" + "".join(f"{n};{n},5\n" for n in range(300)))
    sample = lake("get", "files/a.csv:sampled").out.splitlines()
    numbers = [int(line.partition(",")[0]) for line in sample[1:]]
    assert len(numbers) == 100 and numbers == sorted(set(numbers)) and numbers[-1] > 250
    (store := Store()).load(lake("get", "files/a.csv:rdf").out, RdfFormat.TURTLE)
    ((total,),) = store.query('SELECT (SUM(?cost) AS ?total) { ?row ?column ?cost . ?column ?label "coût total" }')
    assert float(total.value) == 45_000
    assert "It has: raw, sampled, rdf, schema" in lake("get", "files/a.csv:thumbnail", code=2).err


def test_a_stored_form_is_made_again_if_it_is_lost_or_stale(lake, monkeypatch):
    lake.add("a.docx", docx(ENGLISH))
    words = lake("get", "files/a.docx:words").out
    assert words.startswith("word,count\nvalve,2\n")
    lake.stored(words.encode()).unlink()
    assert lake("get", "files/a.docx:words").out == words and lake.stored(words.encode()).exists()
    monkeypatch.setattr(forms, "_WRITERS", 0)
    lake("get", "files/a.docx:words")
    assert [action for action, _ in lake.actions()].count("transform") == 2


def test_control_characters_never_reach_the_terminal(lake, monkeypatch):
    lake.add("a\x1b.csv", "name\x1b[2J,n\nx\x1b]0;t\x07\u202e,1\n", "--name", "a", "--description", "\x1b[1m")
    lake.add("a.txt", "line\x1b[2J\u009b\n", "--name", "a")
    lake.add("b.csv", "name\x1b[2J,n\ny\x1b,1\n")
    lake.add("a.jpg", photo())
    asked = [("show", "files/a@1"), ("show", "files/a"), ("diff", "files/a"), ("diff", "files/a@1", "files/b.csv")]
    for arguments in (*asked, ("get", "files/a"), ("get", "files/a@1:sampled")):
        monkeypatch.setattr(sys.stdout, "isatty", lambda verb=arguments[0]: verb == "get")
        out = lake(*arguments).out
        assert "�" in out and out.replace("\n", "").isprintable()
    assert "--out" in lake("get", "files/a.jpg", code=2).err


def test_tables_are_compared_by_schema_and_rows_across_formats(lake):
    lake.add("a.csv", "id,street,hours,old\n1,Haute,2,x\n2,Basse,3,x\n3,Neuve,4,x\n")
    rows = [(3, "Neuve", "long"), (1, "Haute", 2), (4, "Quai", 1)]
    lake.add("b.json", json.dumps([{"street": b, "id": a, "hours": c, "new": 1} for a, b, c in rows]))
    (table,) = lake.json("diff", "files/a.csv", "files/b.json")["tables"]
    assert (table["added_columns"], table["removed_columns"]) == (["new"], ["old"])
    assert table["retyped_columns"] == [{"name": "hours", "before": "integer", "after": "text"}]
    assert [table[each] for each in ("added", "removed", "changed", "same")] == [1, 1, 1, 1]

    lake.add("c.csv", "a,b\n" + "x,y\n" * 3)
    lake.add("c.csv", "a,b\n" + "x,y\n" * 50)
    (table,) = lake.json("diff", "files/c.csv")["tables"]
    assert (table["key"], table["added"], table["same"], len(table["examples"])) == (None, 47, 3, 20)


def test_texts_are_compared_by_lines_and_other_files_by_properties(lake):
    lines = [f"line {n}" for n in range(30_000)]
    lake.add("a.txt", "\n".join(lines))
    assert "first version" in lake("diff", "files/a.txt", code=2).err
    lake.add("a.txt", "\r\n".join([*lines[:9], "mended", *lines[10:]]))
    text = lake.json("diff", "files/a.txt")["text"]
    assert text["lines"] == ["@@ -8,5 +8,5 @@", " line 7", " line 8", "-line 9", "+mended", " line 10", " line 11"]
    lake.add("a.txt", "\n".join(line + "!" for line in lines))
    text = lake.json("diff", "files/a.txt")["text"]
    assert (text["added"], text["removed"], len(text["lines"]), text["has_more"]) == (30_000, 30_000, 200, True)
    lake.add("a.jpg", photo())
    found = lake.json("diff", "files/a.txt", "files/a.jpg")
    assert found["by"] == "properties" and {"name": "width", "before": None, "after": 400} in found["properties"]


def test_an_exports_versions_forms_and_preview(lake, monkeypatch):
    make_site(lake.site)
    flows = town_flows("2024-01-01", "2024-01-02", step="30min").round(3)
    deliver(lake.site, flows)
    lake.cli("import", lake.site)
    corrected = flows.iloc[:-1].copy()
    corrected.iloc[0, 0] += 5
    deliver(lake.site, corrected[["F2", "F1"]])
    lake.cli("import", lake.site)

    readings = lake.json("diff", "inbox/export.csv")["readings"]
    assert [readings[each] for each in ("added", "removed", "changed", "same")] == [0, 2, 1, 189]
    assert list(readings["days"][0].values()) == ["F1", "2024-01-01", 0, 0, 1, 5]
    assert "2024-01-01T00:00:00+01:00" in lake("diff", "inbox/export.csv").out

    made = {form: lake("get", f"inbox/export.csv@1:{form}").out for form in ("readings", "cleaned", "sampled", "rdf")}
    shown = lake.json("show", "inbox/export.csv@1")
    assert [(each["sensor"], each["readings"]) for each in shown["preview"]["series"]] == [("F1", 96), ("F2", 96)]
    monkeypatch.chdir(lake.folder)
    for branch in shown["tree"][1:5]:
        for command in branch["script"].split(" && "):
            told = lake.cli(*(lake.site if each == "$SITE" else each for each in shlex.split(command)[1:]))
        assert told.out == made.pop(branch["form"])

    settings = lake.site / "site.toml"
    settings.write_text(settings.read_text().replace('"m3/h"', '"L/s"', 1))
    assert f",{flows.iloc[0, 0] * 3.6:.10g}," in lake("get", "inbox/export.csv@1:readings").out
    assert lake.json("show", "inbox/export.csv@1")["preview"]["series"][0]["mean"] == pytest.approx(252, rel=0.01)

import io
import shlex
from contextlib import redirect_stdout

import pytest
import rdflib
from rdflib.namespace import FOAF, RDF, SKOS

from tests.catalog.indexed import enter, names, new_catalog, tags
from tests.manual import examples
from tests.sites import make_site
from waves.author import AUTHOR
from waves.catalog import Profile
from waves.catalog.entering import restate
from waves.catalog.index import attributes_of, grouping, resources_of, search, tag, thesaurus_of, untag
from waves.catalog.index.words import folded
from waves.cli import main
from waves.errors import InputError
from waves.resources import ONTOLOGY

PREFIXES = """
@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix water: <https://waves.example/thesaurus#> .
"""


@pytest.fixture
def catalog(tmp_path):
    with new_catalog(tmp_path) as catalog:
        yield catalog


def know(catalog, turtle):
    (file := catalog.site.folder / "knowledge/words.ttl").parent.mkdir(exist_ok=True)
    file.write_text(PREFIXES + turtle, encoding="utf-8")
    return file


def test_the_thesaurus_is_sound_skos_and_covers_the_ontologys_sensors(catalog):
    graph, ontology = (rdflib.Graph().parse(ONTOLOGY / name) for name in ("thesaurus.ttl", "waves.ttl"))
    concepts, thesaurus = set(graph.subjects(RDF.type, SKOS.Concept)), thesaurus_of(catalog)
    assert len(concepts) == len(thesaurus.concepts) >= 60
    assert set(graph.subject_objects(SKOS.broader)) == {
        (low, high) for high, low in graph.subject_objects(SKOS.narrower)
    }
    assert set(graph.objects(None, SKOS.broader)) <= concepts
    assert all(
        sorted(label.language for label in graph.objects(each, SKOS.prefLabel)) == ["en", "fr"] for each in concepts
    )
    assert set(graph.objects(None, FOAF.focus)) <= set(ontology.subjects())
    sensors = ontology.subjects(rdflib.RDFS.subClassOf, rdflib.URIRef("https://waves.example/ontology#NetworkSensor"))
    assert set(map(str, sensors)) <= set(thesaurus.by_class)
    assert all(thesaurus.by_label[folded(label)] is c for c in thesaurus.concepts.values() for label in c.labels)
    assert (thesaurus.label("leak", "fr"), thesaurus.label("urgent", "fr")) == ("fuite", "urgent")


@pytest.mark.parametrize(
    ("what", "expected"),
    [
        ({"text": "Fuites sur la canalisation"}, {"leak", "pipe"}),
        ({"text": "The minimum night flow"}, {"night flow"}),
        ({"columns": ["Date", "Débit (m3/h)", "night", "flow"]}, {"flow"}),
        ({"columns": ["time", "f1"], "sensor": "P1"}, {"flow meter", "pressure sensor"}),
        ({"cause": "corrosion", "tag": "casse,Survey"}, {"corrosion", "burst", "Survey"}),
        ({"text": "Nothing of the sort"}, set()),
    ],
)
def test_tags_come_from_text_columns_and_attributes(catalog, what, expected):
    assert tags(catalog, enter(catalog, "files/a", **what)) == expected


def test_a_text_that_mentions_everything_keeps_its_main_tags(catalog):
    found = tags(catalog, enter(catalog, "files/a", ". ".join([*thesaurus_of(catalog).concepts, "invoice"])))
    assert len(found) == 12 and "invoice" in found


def test_what_is_done_by_hand_outlives_a_version_and_is_logged(catalog):
    owner = enter(catalog, "files/a", "A leak at a pump and a valve", sector="North", tag="draft")
    token = AUTHOR.set("duty")
    assert [tag(catalog, owner, "Vannes"), tag(catalog, owner, "vanne"), tag(catalog, owner, "Mill", "street")] == [
        "valve",
        "valve",
        "Mill",
    ]
    assert [untag(catalog, owner, "fuite"), untag(catalog, owner, "north", "sector")] == ["leak", "North"]
    AUTHOR.reset(token)
    enter(catalog, "files/a", "Leakage at a hydrant", sector="North")
    assert attributes_of(catalog, owner) == [
        ("street", "Mill", "duty"),
        ("tag", "hydrant", None),
        ("tag", "valve", "duty"),
    ]
    assert names(catalog, "mill vanne") and not names(catalog, "north") and not grouping(catalog, "sector")
    logged = catalog.db.execute("SELECT action, detail FROM events WHERE author = 'duty' ORDER BY id")
    assert list(map(tuple, logged)) == [
        ("tag", "valve"),
        ("tag", "street=Mill"),
        ("untag", "leak"),
        ("untag", "sector=North"),
    ]
    tag(catalog, owner, "fuites")
    assert "leak" in tags(catalog, enter(catalog, "files/a"))


def test_equivalent_tags_and_values_make_one_collection(catalog):
    one, other = enter(catalog, "files/a", "leak", sector="Île"), enter(catalog, "files/b")
    for owner, value in ((other, "FUITES"), (one, "À vérifier"), (other, "a verifier")):
        tag(catalog, owner, value)
    tag(catalog, other, "ile", "Sector")
    assert (grouping(catalog, "tag"), grouping(catalog, "sector")) == ([("leak", 2), ("À vérifier", 2)], [("Île", 2)])


def test_bad_tags_are_refused(catalog):
    owner = enter(catalog, "files/a")
    for value, key in [("", "tag"), ("x" * 101, "tag"), ("a\0", "tag"), ("\ud800", "tag"), ("a", "kind"), ("a", "a b")]:
        for change in (tag, untag):
            with pytest.raises(InputError):
                change(catalog, owner, value, key)
    assert not attributes_of(catalog, owner)


def test_a_sites_own_concepts_are_applied_when_they_change(catalog):
    enter(catalog, "files/old", "A weep")
    enter(catalog, "files/old", "Nothing")
    weep, other, apart = (
        enter(catalog, "files/a", "A weep"),
        enter(catalog, "files/b"),
        enter(catalog, "files/c", "leak"),
    )
    tag(catalog, other, "renard")
    file = know(
        catalog,
        """water:leak skos:altLabel "renard"@fr .
        <weep> skos:prefLabel "weep"@en ; skos:broader <ours> ; skos:narrower <ours> .
        <ours> skos:prefLabel "Fuite"@fr .""",
    )
    assert sorted(names(catalog, "fuite")) == ["files/a", "files/b", "files/c"]
    assert names(catalog, "fuite", earlier=True) == ["files/old"]
    assert [tags(catalog, each) for each in (weep, other, apart)] == [{"weep"}, {"leak"}, {"leak"}]
    assert [each.name for each in resources_of(catalog)][1:] == ["ontology/waves.ttl", "knowledge/words.ttl"]
    file.unlink()
    assert names(catalog, "fuite") == ["files/c"]
    assert [tags(catalog, each) for each in (weep, other)] == [set(), {"renard"}]
    assert catalog.db.execute("SELECT count(*) FROM events WHERE action = 'thesaurus'").fetchone()[0] == 2


def test_a_broken_file_leaves_the_thesaurus_as_it_was(catalog, caplog):
    know(catalog, '<a> skos:prefLabel "weep" ; skos:exactMatch water:leak .')
    assert tags(catalog, enter(catalog, "files/a", "weeps")) == {"leak"}
    know(catalog, "<a> skos:prefLabel")
    assert search(catalog, "fuite").total == 1
    assert resources_of(catalog)[-1].problem.startswith("knowledge/words.ttl, line 4")
    assert caplog.text.count("The thesaurus stays as it was") == 1


def test_the_manuals_examples(cli, catalog):
    enter(catalog, "inbox/jan.csv", "Un renard", ["time", "F1"], kind="export", format="csv")
    know(catalog, examples("docs/reference/catalog.md#search-tags-and-links", "turtle")[0])
    lines = (
        examples("docs/reference/catalog.md#search-tags-and-links", "sh")[0]
        .replace("riverside", shlex.quote(str(catalog.site.folder)))
        .splitlines()
    )
    printed = [cli(*shlex.split(line, comments=True)[1:]).out for line in lines]
    assert "Un [renard]" in printed[0] and "inbox/jan.csv" in printed[1]
    assert "checked" in printed[3] and "checked" not in printed[4] and "joint suintant" in printed[5]


def test_a_restated_version_brings_its_new_tags(catalog):
    owner = enter(catalog, "files/a", "A pump", tag="draft")
    restate(catalog, catalog.latest(owner.id), Profile(text="A valve", attributes={"tag": ["casse"]}), {}, False)
    assert tags(catalog, owner) == {"valve", "burst"}


def test_the_thesaurus_is_listed_on_a_terminal_that_has_no_accents(tmp_path):
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "ascii")) as terminal, pytest.raises(SystemExit) as stop:
        main(["lake", "thesaurus", str(make_site(tmp_path))])
    terminal.seek(0)
    assert stop.value.code == 0
    assert r"d\xe9bit de nuit" in terminal.read()

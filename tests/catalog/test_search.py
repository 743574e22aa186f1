import json
import re
from collections import Counter
from random import Random

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.catalog.indexed import enter, names, new_catalog
from waves.catalog.contents import keep_bytes
from waves.catalog.index import forget, grouping, rebuild, search, similar, tag, untag
from waves.catalog.index.words import WORD, composed, folded, outline_of, word_start, words_of
from waves.errors import InputError


@pytest.fixture
def catalog(tmp_path):
    with new_catalog(tmp_path) as catalog:
        yield catalog


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    with new_catalog(tmp_path_factory.mktemp("town")) as catalog:
        enter(catalog, "files/en.txt", "Two leaks near the school, on 2024-01-20T03:00.", sector="North", year="2024")
        enter(catalog, "files/fr.txt", "Fuite réparée près de l'école. Le débit de nuit baisse.", sector="Île")
        enter(catalog, "files/burst.txt", "A main break flooded the cellar.", sector="North", year="2023")
        enter(catalog, "files/mnf.txt", "The MNF is not rising, and all is well.")
        enter(catalog, "inbox/jan.csv", columns=["time", "FT_101"], kind="export", format="csv")
        enter(catalog, "alerts/A-3f9c01d27b", kind="alert", sector="North")
        enter(catalog, "files/bills.csv", "A leak at Quayside", personal=True, sector="North", street="Quayside")
        yield catalog


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("fuite", "fr en burst"),
        ("LEAKS", "en burst fr"),
        ("casse", "burst"),
        ("ECOLES", "fr"),
        ("e\u0301cole", "fr"),
        ("l’école", "fr"),
        ("night flow", "fr mnf"),
        ("débit-de-nuit", "fr mnf"),
        ("flow", "fr mnf"),
        ("fuite de la school", "en"),
        ("leak cellar", "burst"),
        ("ft_101", "jan"),
        ("FT101", "jan"),
        ("101_FT", ""),
        ("2024-01-20", "en"),
        ("20/1/2024", "en"),
        ("2024-01-21", ""),
        ("A-3f9c01d27b", "A-3f9c01d27b"),
        ("a-3f9c01", "A-3f9c01d27b"),
        ("ile", "fr"),
        ("export csv", "jan"),
        ("AND", "mnf"),
        ("NOT rising", "mnf"),
        ("school OR cellar", ""),
        ("NEAR(school leaks)", "en"),
        ("-school", "en"),
        ("name:school", ""),
        ("scho*", ""),
        ('"school', "en"),
        ("school\0leak", "en"),
        ("*", ""),
        ("quayside", ""),
    ],
)
def test_what_a_text_finds(town, text, found):
    stems = [re.split("[/.]", name)[1] for name in names(town, text)]
    assert sorted(stems) == sorted(found.split())


def test_the_very_word_comes_first_and_a_name_before_a_text(catalog):
    for number in range(8):
        enter(catalog, f"files/{number}.txt", "Nothing to say.")
    enter(catalog, "files/valves.txt", "A list of them.")
    enter(catalog, "files/a.txt", "The valve is shut.")
    enter(catalog, "files/b.txt", "La vanne est fermée.")
    assert names(catalog, "valve") == ["files/valves.txt", "files/a.txt", "files/b.txt"]
    assert names(catalog, "vanne")[0] == "files/b.txt"


def test_it_says_what_it_widened_to_unless_exact(town):
    widened = search(town, "qualité de l'eau Fuite school").widened
    assert list(widened) == ["qualité de l'eau", "Fuite"]
    assert {"leak", "burst", "casse"} <= set(widened["Fuite"]) and "water loss" not in widened["Fuite"]
    assert names(town, "fuite", exact=True) == ["files/fr.txt"]
    assert names(town, "leaks near", exact=True) and not names(town, "near leaks", exact=True)


@pytest.mark.parametrize(
    "pair", ["battery batteries", "batterie batteries", "canal canaux", "tuyau tuyaux", "loss losses", "œil OEIL"]
)
def test_plurals_and_ligatures_meet(pair):
    assert len(set(words_of(pair))) == 1


def test_a_snippet_shows_the_match_as_it_was_written(catalog):
    enter(catalog, "files/long.txt", "before " * 500 + "le\nDébit de Nuit, <b>MNF</b> " + "after " * 500)
    assert search(catalog, "night flow").hits[0].snippet == [
        ("… " + "before " * 5 + "le ", False),
        ("Débit de Nuit", True),
        (", <b>", False),
        ("MNF", True),
        ("</b> " + "after " * 11 + "after …", False),
    ]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"T2é_²’œ水 \t\x85\ud800", "20", "20T03", "leak"])).map("".join))
def test_an_outline_has_each_word_where_the_text_has_it(text):
    starts = [*(word.start() for word in WORD.finditer(text)), len(text)]
    assert [word_start(outline_of(text), number) for number in range(len(starts))] == starts


SYNTAX = st.sampled_from(
    ["AND", "OR", "NOT", "NEAR(", ")", '"', "*", ":", "-", "^", "+", "\0", " ", "§", "¦", "\ud800"]
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(SYNTAX | st.sampled_from(["leak", "name", "l'", "½", "ﬁ"]) | st.text(max_size=4)).map("".join))
@example("x" * 1000)
def test_any_text_is_only_its_words(town, text):
    if len(words_of(text)) > 50:
        return
    assert len(words_of(text)) == len(folded(text).split()) == len(WORD.findall(composed(text)))
    town.db.execute("BEGIN")
    try:
        enter(town, "files/trial", text.encode(errors="replace").decode())
        for exact in (False, True):
            assert ("files/trial" in names(town, text, exact=exact)) == bool(folded(text) or not text.strip())
        assert search(town, "", {text: [text]}).total == 0 == len(grouping(town, f"{text}?"))
    finally:
        town.db.execute("ROLLBACK")


@pytest.mark.parametrize("text", ["a" * 10**6, "a " * 51], ids=["characters", "words"])
def test_a_long_text_is_refused(town, text):
    with pytest.raises(InputError, match="at most 50 words and 1000 characters"):
        search(town, text)


def test_facets_filters_and_pages_agree_with_counting_by_hand(catalog):
    random, entered = Random(1), {}
    for number in range(90):
        attributes = {"sector": random.choice("NSE"), "sensor": f"Z{random.randrange(30)}"}
        kind, text = random.choice(["export", "file"]), random.choice(["alpha", "beta"])
        enter(catalog, f"x/{number}", text, kind=kind, **attributes)
        entered[f"x/{number}"] = attributes | {"kind": kind, "text": text}
    for text, facets in [
        ("", {}),
        ("alpha", {}),
        ("", {"kind": ["file"]}),
        ("beta", {"sector": ["n"], "kind": ["file"]}),
    ]:
        wanted = {key: values[0] for key, values in facets.items()} | ({"text": text} if text else {})
        kept = {name: each for name, each in entered.items() if all(each[k].lower() == v for k, v in wanted.items())}
        results = search(catalog, text, facets, size=7)
        paged = [name for page in range(results.pages + 1) for name in names(catalog, text, facets, page + 1, size=7)]
        assert (results.total, paged) == (len(kept), list(kept)[::-1])
        for key in ("kind", "sector", "sensor"):
            counts, facet = Counter(each[key] for each in kept.values()), results.facets[key]
            assert dict(grouping(catalog, key, text=text, facets=facets)) == counts
            assert dict(facet.collections).items() <= counts.items()
            assert [size for _, size in facet.collections] == [size for _, size in counts.most_common(10)]
            assert facet.others == len(counts) - len(facet.collections)
    assert names(catalog, page=10**30) == []


def test_customers_data_is_left_out_of_hits_and_counts(town, catalog):
    assert names(town, "quayside", personal=True) == ["files/bills.csv"]
    assert "street" not in search(town).facets and not grouping(town, "street")
    assert (grouping(town, "sector")[0], grouping(town, "sector", True)[0]) == (("North", 3), ("North", 4))
    enter(catalog, "files/a", "Quayside")
    enter(catalog, "files/a", "Nothing")
    catalog.db.execute("UPDATE objects SET personal = true")
    assert search(catalog, "quayside").total == search(catalog, earlier=True).total == search(catalog).total == 0


def test_earlier_versions_are_found_on_request_or_when_no_last_one_is(catalog):
    old, new = (keep_bytes(catalog.site, each) for each in (b"old", b"new"))
    enter(catalog, "files/a", "leak in Mill Lane", content=old)
    enter(catalog, "files/a", "leak in Dock Road", content=new)

    def versions(text, **options):
        results = search(catalog, text, **options)
        return [hit.version for hit in results.hits], results.earlier

    assert versions("fuite") == versions(new.sha256[:8]) == versions(new.sha256) == ([2], False)
    assert versions("fuite", earlier=True) == versions("mill") == versions(old.sha256[:8]) == ([1], True)
    assert versions("nowhere") == ([], False)


def test_forgetting_leaves_no_word_in_the_file(catalog):
    for number in range(70):
        enter(catalog, f"files/{number}", f"ordinary text number {number} of very many alike")
        if number == 68:
            enter(catalog, "files/bills", "zyxwold ordinary text number of very many alike", ["qqcolumn", "time"])
            owner = enter(catalog, "files/bills", "wvutnew fuite ordinary text number of very many alike " * 300)
            tag(catalog, owner, "jjname")

    def traces():
        # The event log has the tag, and is for the purge to clear.
        catalog.db.execute("UPDATE events SET detail = NULL")
        return set(re.findall(rb"yxwold|vutnew|qcolumn|jname", stored.read_bytes()))

    stored = catalog.site.var / "lake/catalog.sqlite"
    assert len(traces()) == 4 and similar(catalog, owner)
    forget(catalog, catalog.tree(owner.id)[0])
    assert traces() == {b"vutnew", b"jname"}
    forget(catalog, owner)
    assert not traces() and not similar(catalog, owner) and not names(catalog, "leak")
    rebuild(catalog)
    assert not traces() and names(catalog, "bills") == ["files/bills"] and search(catalog, "ordinary").total == 70


def test_a_rebuild_gives_the_same_answers(catalog):
    for name in ("a", "b", "a", "c"):
        owner = enter(catalog, f"files/{name}", "a leak and a burst in the old pipe", ["time", "F1"], sector="North")
    tag(catalog, owner, "urgent")
    untag(catalog, owner, "burst")

    def answers():
        links = [(each.object.id, each.measure, each.value) for each in similar(catalog, owner)]
        return [search(catalog, text, earlier=old) for text in ("", "fuite", "urgent") for old in (False, True)], links

    before = answers()
    for table in ("latest_words", "cards", "similarities"):
        catalog.db.execute(f"DELETE FROM {table}")
    assert rebuild(catalog) == 3
    assert answers() == before


def test_the_commands(cli, catalog):
    site = catalog.site.folder
    enter(catalog, "files/a.txt", "A leak\x1b[2J in Mill Lane.", sector="North")
    enter(catalog, "files/b.txt", "Nothing", personal=True)
    printed = cli("lake", "search", site, "fuite", "mill", "--where", "sector=north")
    assert re.search(r"files/a.txt +file +\S+ +A \[leak\] \[2J in \[Mill\] Lane\.", printed.out)
    assert '"fuite" also finds: leak' in printed.err and "tag: leak (1)" in printed.err
    listed = cli("lake", "tag", site, "files/b.txt", "Fuites", "street=Mill Lane").out
    assert re.search(r"street +Mill Lane +\w+ *\ntag +leak", listed)
    assert json.loads(cli("lake", "search", site, "--by", "tag", "--format", "json").out) == [
        {"value": "leak", "size": 2}
    ]
    assert (
        'has no tag "pump"'
        in cli("lake", "tag", site, "files/a.txt", "--remove", "leak", "--remove", "pump", code=2).err
    )
    assert cli("lake", "reindex", site).out.startswith("Objects indexed: ")
    found = json.loads(cli("lake", "search", site, "lane", "--where", "tag=fuite", "--format", "json").out)
    assert (found["total"], found["facets"]["street"]["collections"]) == (2, [{"value": "Mill Lane", "size": 1}])
    assert "KEY=VALUE" in cli("lake", "search", site, "--where", "north", code=2).err
    assert re.search(r"burst +leak +casse", cli("lake", "thesaurus", site).out)

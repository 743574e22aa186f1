from tests.publication.test_triplestore import rows
from tests.sites import make_site
from tests.stores import eventually, housed

THEMES = "SELECT ?label { ?o dct:title 'files/note.txt' ; dcat:theme/skos:prefLabel ?label }"


def test_what_is_added_tagged_and_purged_shows_in_any_store(cli, tmp_path, home, request):
    site = make_site(tmp_path, "")
    (note := tmp_path / "note.txt").write_text("Une fuite")
    with housed(site, home, request) as server:
        cli("lake", "add", site, note)
        cli("lake", "tag", site, "files/note.txt", "bridge")
        if home == "owner":
            eventually(lambda: {"leak", "bridge"} <= set(server.column(THEMES)))
        assert {("leak",), ("fuite",), ("bridge",)} <= set(before := rows(cli, site, THEMES))
        cli("rebuild", site)
        assert sorted(rows(cli, site, THEMES)) == sorted(before)
        cli("lake", "purge", site, "files/note.txt")
        assert not rows(cli, site, "SELECT * { ?s ?p ?o FILTER REGEX(STR(?o), 'bridge|note.txt') }")

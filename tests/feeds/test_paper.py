"""The paper's statements, unchanged, on a local server."""

import re
from collections import Counter

import pytest

from tests.feeds.desk import SHOUTING
from tests.feeds.paper import paper_statements
from tests.feeds.web import item, rss

PAGES = {
    "www.lemonde.fr/culture.rss": [
        item("Uncle Boonmee", description="Palme d'or à <b>CANNES</b>"),
        item("Un dîner", description="Richard Gere à Cannes"),
        item("Le Louvre", description="Une exposition"),
    ],
    "www.telerama.fr/tag/rss/festival-de-cannes.xml": [item("Le palmarès")],
    "www.allocine.fr/news.rss": [item("Robin des Bois"), item("Un retour", description="Julia Roberts revient")],
    "www.blog-de-cine1.fr/news.atom": [
        item("Critique : Uncle Boonmee", author="Anne"),
        item("Robin des Bois, critique", author="Julien Criticon"),
    ],
    "www.blog-de-cine2.fr/news.atom": [
        item("Critique de Robin des Bois", author="Julien Criticon"),
        item("Critique : Avatar"),
        item("Uncle Boonmee en images"),
    ],
    "twitter.com/moi/feed.rss": [item("je vais au concert de Muse ce week-end !"), item("Il pleut")],
    "twitter.com/ami2/feed.rss": [item("Recette du flan")],
    "ami3": [item("Le concert de Muse ce week-end, en vidéo")],
}


@pytest.fixture
def paper(desk, outside_data):
    statements = paper_statements(outside_data)
    addresses = set(re.findall(r'"(http://[^"]+)"', "".join(statements.values())))
    mirrors = {each: desk.web.put(each[6:], rss(*PAGES.get(each[7:], ()))) for each in addresses}
    mirrors["http://www.lemonde.fr/rss/tag/culture.xml"] = mirrors["http://www.lemonde.fr/culture.rss"]
    desk.settle("[mirrors]\n" + "".join(f'"{written}" = "{served}"\n' for written, served in mirrors.items()))
    (desk.folder / "Roses2RSSFull.xsl").write_text(SHOUTING)
    return statements


def test_every_statement_runs_as_written(desk, paper):
    french = desk.serve("fr", "Nadal gagne Roland-Garros", "Nadal à Madrid", language="fr-FR")
    english = desk.serve("en", "Nadal wins Roland Garros", language="en")
    friend = desk.web.put("/ami3", rss(*PAGES["ami3"]))
    supplied = [f"CREATE FEED Sport AS RETURN {french} | {english};", f'CREATE FEED FluxAmi3 AS RETURN "{friend}";']
    others = [f"SUBSCRIBE TO {name} OUTPUT READER;" for name in paper.keys() - {"subscription"}]
    assert len(paper) == 6
    desk.run("\n".join([*supplied, *paper.values(), *others]))

    assert desk.titles("FestivalCannes") == ["Le palmarès", "Un dîner", "Uncle Boonmee"]
    assert desk.titles("MonCinema") == ["Robin des Bois", "Uncle Boonmee"]
    assert desk.written("critiques.rss") == ["Critique : Uncle Boonmee flash", "Critique de Robin des Bois flash"]
    assert desk.titles("Nadal") == ["Nadal gagne Roland-Garros"]
    context = desk.feeds("read", "MonFluxContextuel").out
    assert re.fullmatch(r"\S+  je vais au concert de Muse.*\n  \+ \S+  Le concert de Muse.*\n", context)


def test_le_monde_is_shared_and_a_drop_takes_only_its_own_branch(desk, paper):
    names = "FestivalCannes", "MonCinema", "CritiquesMonCinema", "subscription"
    desk.run("\n".join([*(paper[name] for name in names), "SUBSCRIBE TO FestivalCannes OUTPUT READER"]))
    before = {node["id"]: node for node in desk.listed("graph")["nodes"]}
    shared = [node for node in before.values() if "lemonde" in node["label"] or 'Cannes"' in node["label"]]
    assert [node["kind"] for node in shared] == ["source", "filter"]
    assert all(node["publications"] == ["CritiquesMonCinema", "FestivalCannes"] for node in shared)
    assert Counter(each.path for each in desk.web.requests)["/www.lemonde.fr/culture.rss"] == 1

    desk.run("DROP FEED FestivalCannes;", "drop.roses")
    after = {node["id"] for node in desk.listed("graph")["nodes"]}
    assert after < before.keys()
    gone = [before[key] for key in before.keys() - after]
    assert sorted(node["kind"] for node in gone) == ["publication", "source", "union"]
    assert any("telerama" in node["label"] for node in gone)
    assert desk.web.statuses("/www.telerama.fr/tag/rss/festival-de-cannes.xml") == [200]
    assert len(desk.written("critiques.rss")) == 2

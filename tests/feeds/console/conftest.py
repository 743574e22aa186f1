import pytest

from tests.feeds.web import Web, item, rss


@pytest.fixture
def web():
    with Web() as server:
        news = [
            item("Frost tonight <script>", guid="1", link="https://example.org/1", category="Weather"),
            item(
                "Mill Lane closed", guid="2", description="<h1>Works</h1><img src='https://example.org/a.png'><b>Go</b>"
            ),
        ]
        server.news = server.put("/news.xml", rss(*news, title="Town news"))
        server.roads = server.put("/roads.xml", rss(item("Mill Lane closed today", guid="r"), title="Roads"))
        yield server


@pytest.fixture
def state(tmp_path):
    (tmp_path / "feeds.toml").write_text('allowed_networks = ["127.0.0.1/32"]\n')
    return tmp_path

import json

import pytest

from waves.errors import InputError
from waves.feeds.formats import read_feed
from waves.timeline import MINUTE

TITLE = '<xsl:value-of select="title"/>;'


def titles(data):
    return [entry.title for entry in read_feed(data, address="https://example.org/").entries]


@pytest.mark.parametrize(
    ("clauses", "name", "sign"),
    [
        ('FILE "out/n.rss"', "out/n.rss", b"<rss"),
        ('FILE "n.ATOM"', "n.ATOM", b"<feed"),
        ('FILE "n.json"', "n.json", b"jsonfeed.org"),
        ('FILE "n.xml" FORMAT ATOM', "n.xml", b"<feed"),
    ],
)
def test_a_file_has_the_latest_items_in_the_format_of_its_name(desk, clauses, name, sign):
    desk.configure("outputs.items = 2")
    desk.subscribe(f"OUTPUT {clauses}")
    desk.publish("One", "Two & <b>", "Été")
    assert desk.deliver() == []
    written = (desk.folder / name).read_bytes()
    assert sign in written and titles(written) == ["Été", "Two & <b>"]


def test_a_file_waits_for_its_period_unless_it_is_empty_missing_or_forced(desk):
    desk.subscribe('OUTPUT FILE "n.rss" EVERY 10 MINUTES')
    file = desk.folder / "n.rss"

    def count_after(title, minutes=0, force=False):
        desk.publish(title)
        desk.now += minutes * MINUTE
        desk.deliver(force)
        return len(titles(file.read_bytes()))

    desk.deliver()
    assert titles(file.read_bytes()) == []
    assert [count_after("a"), count_after("b", 9), count_after("c", 1), count_after("d", force=True)] == [1, 1, 3, 4]
    file.unlink()
    assert [count_after("e"), count_after("f", -60)] == [5, 6]


def test_a_file_that_would_not_change_is_left_alone_and_keeps_its_mode(desk):
    desk.subscribe('OUTPUT FILE "n.rss"')
    desk.deliver()
    (file := desk.folder / "n.rss").chmod(0o640)
    before = file.stat().st_ino
    desk.deliver(force=True)
    assert file.stat().st_ino == before
    desk.publish("One")
    desk.deliver()
    assert (titles(file.read_bytes()), file.stat().st_mode & 0o777) == (["One"], 0o640)


def test_an_edited_stylesheet_is_used_at_once_and_a_broken_one_keeps_the_last_file(desk, stylesheet):
    stylesheet("text", TITLE)
    subscription = desk.subscribe('APPLY "style.xsl" OUTPUT FILE "n.txt" EVERY 1 DAY')
    desk.publish("a", "b")
    desk.deliver()
    (desk.folder / "style.xsl").write_text("<half")
    (failure,) = desk.deliver()
    assert "style.xsl" in failure and (desk.folder / "n.txt").read_text() == "b;a;"
    stylesheet("text", f"-{TITLE}")
    desk.now += MINUTE
    assert desk.deliver() == [] and (desk.folder / "n.txt").read_text() == "-b;-a;"
    assert desk.diffusion.standing(subscription).error is None


def test_an_output_fails_alone_and_is_told_once(desk, caplog):
    (desk.folder / "out").mkdir()
    blocked = desk.subscribe('OUTPUT FILE "out/n.rss"')
    desk.subscribe('OUTPUT FILE "n.rss"')
    (desk.folder / "out").rmdir()
    (desk.folder / "out").touch()
    desk.publish("One")
    (failure,) = desk.deliver()
    desk.now += MINUTE
    assert desk.deliver() == [failure] and [each.message for each in caplog.records] == [failure]
    assert "n.rss cannot be written" in desk.diffusion.standing(blocked).error
    assert titles((desk.folder / "n.rss").read_bytes()) == ["One"]


def test_a_url_outlasts_an_edit_and_ends_with_its_subscription(desk):
    first = desk.diffusion.standing(desk.subscribe("OUTPUT URL FORMAT JSON")).where
    *_, token, name = first.split("/")
    desk.publish("One")
    desk.deliver()
    served = desk.diffusion.document(token)
    assert name == "News.json" and json.loads(served.content)["feed_url"] == first
    desk.now += MINUTE
    desk.deliver(force=True)
    assert desk.diffusion.document(token) == served
    desk.subscribe("OUTPUT URL FORMAT ATOM EVERY 1 DAY", id=1)
    desk.deliver()
    assert "atom" in desk.diffusion.document(token).media_type
    desk.diffusion.forget(1)
    desk.deliver(force=True)
    assert desk.diffusion.document(token) is None
    assert token not in desk.diffusion.standing(desk.subscribe("OUTPUT URL")).where


def test_what_is_not_trusted_stays_in_the_state_folder(desk, stylesheet):
    stylesheet("text", TITLE, "state/stylesheets/plain.xsl")
    desk.subscribe('APPLY "plain.xsl" OUTPUT FILE "n.txt"', is_trusted=False)
    desk.publish("One")
    desk.deliver()
    assert (desk.state / "outputs/duty/n.txt").read_text() == "One;"


@pytest.mark.parametrize(
    ("clauses", "is_trusted", "cause"),
    [
        ('OUTPUT FILE "../n.rss"', False, "only a short name"),
        ('OUTPUT FILE ".."', False, "only a short name"),
        ('APPLY "../../style.xsl" OUTPUT URL', False, "no stylesheet"),
        ('APPLY "style.xsl" OUTPUT URL', False, "no stylesheet"),
        ('APPLY "none.xsl" OUTPUT URL', True, "none.xsl"),
        ('APPLY "style.xsl" OUTPUT READER', True, "Remove APPLY"),
        ('OUTPUT FILE "style.xsl"', True, "never overwritten"),
        ('OUTPUT FILE "state"', True, "not a plain file"),
        (f'OUTPUT FILE "{"n" * 300}"', True, "too long"),
        ('OUTPUT FILE "./taken.rss"', True, "another subscription"),
        ('OUTPUT URL "https://example.org/n"', True, "use WEBHOOK"),
        ('OUTPUT EMAIL "duty@example.org"', True, r"Add \[mail\] in .*feeds.toml"),
        ('OUTPUT EMAIL "duty"', True, "not an e-mail address"),
        ('OUTPUT EMAIL "duty@example.org" FORMAT RSS', True, "takes no format"),
        ('OUTPUT SMS "+33 6 00 00 00 00"', True, r"Add \[sms\]"),
        ('OUTPUT SMS "call me"', True, "not a phone number"),
        ('OUTPUT WEBHOOK "file:///n"', True, "https://host/path"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_has_its_place_and_remedy(desk, stylesheet, clauses, is_trusted, cause):
    stylesheet("text", TITLE)
    desk.subscribe('OUTPUT FILE "taken.rss"')
    with pytest.raises(InputError, match=cause) as refusal:
        desk.subscribe(clauses, is_trusted)
    assert (refusal.value.line, refusal.value.column) == (2, 3)

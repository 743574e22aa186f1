"""The manual's subscriptions and settings work as written, with their servers moved to this machine."""

import re
import tomllib

from tests.feeds.web import item, rss
from tests.manual import examples
from tests.receivers import text
from waves.feeds.diffusion import DiffusionSettings


def test_every_output_from_the_command(cli, tmp_path, box, hook, stylesheet, monkeypatch):
    monkeypatch.setenv("WAVES_SMS_SECRET", "s3cret")
    (settings,), (script,) = (examples("docs/reference/feed-outputs.md", language) for language in ("toml", "roses"))
    DiffusionSettings.model_validate(tomllib.loads(settings))
    settings = re.sub(r"\[mail\].*?\n\n", box.settings, settings, flags=re.S)
    (tmp_path / "feeds.toml").write_text(re.sub(r'https://[^"]*', f"{hook.url}/sms", settings))
    stylesheet("html", '<xsl:value-of select="title"/>', "page.xsl")
    (tmp_path / "in.xml").write_bytes(rss(item("Mill Lane closed", guid="1")))
    script = re.sub(r'https://[^"]*', hook.url, script.partition("UNSUBSCRIBE")[0])
    (tmp_path / "roads.roses").write_text(f'CREATE FEED Roads AS RETURN "in.xml"\n{script}')
    for _ in range(2):
        cli("feeds", "run", tmp_path / "roads.roses", "--once", "--state", tmp_path)
    (mail,) = box.received
    assert "Mill Lane closed" in text(mail) and "Mill Lane closed" in (tmp_path / "roads.atom").read_text()
    assert sorted((path, b"Mill" in body) for path, _, body in hook.received) == [("/hook", True), ("/hook/sms", True)]
    assert "/roads.html" in cli("feeds", "subscriptions", "--state", tmp_path).out

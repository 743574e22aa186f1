"""Every `waves` command that the manual names exists, with its options. Those in a listing also parse whole."""

import re
import shlex

import pytest
from typer.main import get_command

from tests.manual import PAGES, ROOT, blocks
from waves.cli import app

WAVES = get_command(app)
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
_LISTED = re.compile(r"(?m)(?:^|\$ |\$\(|bin/|waves )waves ((?:'[^'\n]*'|\"[^\"\n]*\"|[^\n#&>)])+)")


def command_of(words):
    found, rest = WAVES, list(words)
    while rest and rest[0] in getattr(found, "commands", ()):
        found = found.commands[rest.pop(0)]
    return found, rest


def options_of(command):
    own = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
    return own.union({"--help"}, *map(options_of, getattr(command, "commands", {}).values()))


@each_page
def test_listed_commands_parse(page):
    for language, content in blocks(page.read_text(encoding="utf-8")):
        lines = "\n".join(re.findall(r"(?m)^\$ .*", content)) if language == "console" else content
        for line in _LISTED.findall(lines) if language in ("sh", "console", "cron", "ini") else ():
            command, rest = command_of(shlex.split(line))
            if command.name == "rules":  # With no subcommand it lists.
                command = command.commands["list"]
            assert not hasattr(command, "commands"), line
            command.make_context("waves", rest)


@each_page
def test_commands_and_options_in_the_text_exist(page):
    text = page.read_text(encoding="utf-8")
    prose, has_other_programs = re.sub(r"(?s)```.*?```", "", text), re.search("spark-submit|benchmarks/", text)
    for quoted in re.findall(r"`([^`]+)`", prose):
        words = quoted.split()
        if words[0] == "waves":
            command, rest = command_of(words[1:])
            assert not (hasattr(command, "commands") and rest and re.fullmatch("[a-z][a-z-]+", rest[0])), quoted
        elif words[0].startswith("--") and not has_other_programs:
            command = WAVES
        else:
            continue
        assert set(re.findall(r"--[a-z][a-z-]*", quoted)) <= options_of(command), quoted


def test_the_help_gives_each_summary_whole_and_the_version_is_the_projects(cli):
    for group in ((), ("feeds",)):
        assert "..." not in cli(*group, "--help").out.partition("Commands:")[2]
    assert f'version = "{cli("--version").out.strip()}"' in (ROOT / "pyproject.toml").read_text()

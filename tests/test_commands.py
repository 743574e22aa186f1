"""The conventions that all commands share, those that plug in included."""

import re

import pytest
import typer

from waves.cli import app

SHARED = {
    "--day": "YYYY-MM-DD",
    "--to": "YYYY-MM-DD",
    "--until": "WHEN",
    "--out": "FILE|DIR",
    "--state": "DIR",
    "--site": "SITE",
    "--limit": "N",
    "--seed": "N",
    "--speed": r"max\|N",
}


def commands_of(group, path=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_of(command, (*path, name))
        else:
            yield (*path, name), command


@pytest.fixture(scope="module")
def commands():
    return dict(commands_of(typer.main.get_command(app)))


def breaches(command):
    context = typer.Context(command)
    records = {each.get_help_record(context)[0]: each.help for each in command.params}
    options = dict(name.partition(" ")[::2] for name in records if name.startswith("--"))
    if not re.fullmatch(r"[A-Z].*\.", (command.help or "").partition("\n")[0]):
        yield "its help does not begin with a sentence"
    if "[[" in "".join(command.collect_usage_pieces(context)):
        yield "its usage doubles a bracket"
    if "--to" in options and "--day" not in options:
        yield "--to has no --day"
    yield from (f"{name} has no help" for name, help in records.items() if not help)
    for name, value in options.items():
        if not re.fullmatch(SHARED.get(name, "(?!<(str|int|float|path|list)).*"), value):
            yield f"{name} takes {value}"
    formats = options.get("--format", "").strip("<>").split("|")
    if {"table", "text"} & {*formats[1:]} or ("table" in formats and "json" not in formats):
        yield f"--format offers {formats}"


def test_an_option_is_explained_and_means_the_same_in_every_command(commands):
    assert {("run",), ("lake", "log"), ("follow",), ("quickview", "sorter")} <= commands.keys()
    assert [f"{' '.join(path)}: {breach}" for path, each in commands.items() for breach in breaches(each)] == []


def test_a_folder_that_is_no_site_gets_one_message_and_exit_code_2(commands, cli, tmp_path):
    required = {path: [each.metavar for each in command.params if each.required] for path, command in commands.items()}
    paths = [path for path, names in required.items() if names == ["SITE"]]
    assert len(paths) > 20
    for path in paths:
        said = cli(*path, tmp_path / "nowhere", code=2)
        assert not said.out and said.err.count("\n") == 1 and "nowhere" in said.err, path
    assert not any(tmp_path.iterdir())

"""The tutorial, from top to bottom: each command succeeds, and prints the lines that are shown under it."""

import doctest
import re
import shlex
import subprocess

import httpx

from tests.manual import ROOT, blocks, serving


def output_of(cli, command):
    program, *arguments = shlex.split(command)
    if program != "waves":
        return subprocess.run(command, shell=True, check=True, capture_output=True, encoding="utf-8").stdout
    if arguments[0] == "serve":
        with serving(*arguments[1:]) as (address, printed):
            assert "Burst in sector DMA 7" in httpx.get(address, timeout=60).text
        return printed
    done = cli(*arguments)
    return done.err + done.out


def pattern(shown):
    return re.escape(" ".join(shown.split())).replace(r"\ …\ ", ".*").replace("…", ".*")


def test_the_tutorial(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for language, content in blocks((ROOT / "docs/tutorial.md").read_text(encoding="utf-8")):
        if language == "pycon":
            report = []
            example = doctest.DocTestParser().get_doctest(content, {}, "tutorial", None, 0)
            assert not doctest.DocTestRunner(verbose=False).run(example, out=report.append).failed, "".join(report)
            continue
        assert language == "console" and content.startswith("$ ")
        for step in re.split(r"(?m)^\$ ", content)[1:]:
            command, *shown = step.splitlines()
            printed = [" ".join(line.split()) for line in output_of(cli, command).splitlines()]
            for line in shown:
                assert any(re.fullmatch(pattern(line), each) for each in printed), (command, line, printed[:30])

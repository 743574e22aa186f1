"""Reads the manual's pages, and runs what they show."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def sections(file):
    """The text from each heading to the end of the page, by the heading's anchor."""
    text = file.read_text(encoding="utf-8")
    headings = (found for found in re.finditer(r"(?ms)^```.*?^```|^#+ ([^\n]+)", text) if found[1])
    return {re.sub(r"[^\w -]", "", each[1].lower()).replace(" ", "-"): text[each.start() :] for each in headings}


def blocks(text):
    """Each fenced block, as its language and its content."""
    return re.findall(r"```(\w*)\n(.*?) *```", text, re.S)


def examples(page, language):
    """The page's blocks in that language. With `page#anchor`, those from that heading on."""
    file, _, anchor = page.partition("#")
    text = sections(ROOT / file)[anchor] if anchor else (ROOT / file).read_text(encoding="utf-8")
    found = [content for written_in, content in blocks(text) if written_in == language]
    assert found
    return found


@contextmanager
def serving(*arguments):
    """Run `waves serve` as a user would. Gives its address, and what it printed until it was ready."""
    command = [sys.executable, "-m", "waves", "serve", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            printed = ""
            while not printed.endswith("ready\n"):
                line = server.stdout.readline()
                assert line, printed
                printed += line
            yield re.search(r"http://127\.0\.0\.1:\d+", printed)[0], printed
        finally:
            server.terminate()

"""Runs `solver` on a model, and turns whatever goes wrong into one clear error."""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from waves.arrays import Floats
from waves.errors import InputError
from waves.files import read_text
from waves.locate import solver
from waves.locate.epanet import Model, statements

MOST_NODES = 100_000
_LONGEST_SECONDS = 900
# The rest cannot move a head, and may name files to write, or be of a later EPANET.
_HYDRAULIC = {"JUNCTIONS", "RESERVOIRS", "TANKS", "PIPES", "PUMPS", "VALVES", "EMITTERS", "DEMANDS", "STATUS"}
_HYDRAULIC |= {"PATTERNS", "CURVES", "CONTROLS", "RULES", "TIMES", "OPTIONS"}
_OTHER_OPTIONS = ("HYDR", "MAP", "QUAL", "BACKFLOW", "VERI", "HEADERROR", "FLOWCHANGE")
_QUOTED = re.compile(r'"([^"]*)"')
_SPACE = "\x7f"
_ERROR = re.compile(r"Error (\d+): +(?:Error \d+: +)?([^\n]*?)(?: in \[(\w+)\] section:\n([^\n]*))?$", re.MULTILINE)


def require_solver(model: Model, path: Path) -> None:
    if not find_spec("wntr"):
        raise InputError('simulating it needs WNTR. Install it with: pip install "waves-water[hydraulics]"', path)
    if len(model.nodes) > MOST_NODES:
        raise InputError(f"a model may have {MOST_NODES:,} nodes at most. Export a skeleton of it.", path)


def simulate(
    path: Path, junctions: Sequence[str], loggers: Sequence[str], flows_m3h: Sequence[float], hours: int
) -> tuple[Floats, Floats]:
    """The change of head in metres by flow, hour, junction and logger, and the junctions' demand by hour.

    A change is NaN where EPANET found no balance.
    """
    lines = [
        (line, section, _QUOTED.sub(lambda name: _unspaced(name[1]), content))
        for line, section, content in statements(read_text(path))
        if section in _HYDRAULIC and not (section == "OPTIONS" and content.upper().startswith(_OTHER_OPTIONS))
    ]
    text = "".join(
        f"[{section}]\n" + "".join(f"{content}\n" for *_, content in rows)
        for section, rows in groupby(lines, key=lambda row: row[1])
    )
    # An id may have 31 bytes, and an accent must not push it over.
    encoding = "cp1252" if text.encode("cp1252", "replace").decode("cp1252") == text else "utf-8"
    nodes = {"junctions": list(map(_unspaced, junctions)), "loggers": list(map(_unspaced, loggers))}
    job = {**nodes, "flows_m3h": flows_m3h, "hours": hours, "encoding": encoding}
    with TemporaryDirectory(prefix="waves-epanet-") as name:
        folder = Path(name)
        (folder / "model.inp").write_text(text, encoding)
        (folder / "job.json").write_text(json.dumps(job), "utf-8")
        try:
            command = [sys.executable, "-P", solver.__file__]
            done = subprocess.run(command, cwd=folder, capture_output=True, timeout=_LONGEST_SECONDS, check=False)
        except subprocess.TimeoutExpired:
            cause = f"EPANET did not finish in {_LONGEST_SECONDS // 60} minutes. Export a skeleton of the model."
            raise InputError(cause, path) from None
        if done.returncode == solver.REFUSED:
            raise _refusal((folder / "report.txt").read_text(encoding, "replace"), lines).within(path)
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {done.returncode}"
            raise InputError(f"the simulation broke off ({said[:200]}). See whether EPANET 2.2 runs this model.", path)
        with np.load(folder / "answer.npz") as answer:
            if not answer["balanced"].any() or (junctions and np.isnan(answer["changes"]).all()):
                raise InputError("EPANET finds no hydraulic balance. Run the model in EPANET to see why.", path)
            return answer["changes"], answer["demands"]


def _unspaced(name: str) -> str:
    """EPANET 2.2 reads past the end of a line that has a quoted id."""
    return name.replace(" ", _SPACE)


def _refusal(report: str, lines: list[tuple[int, str, str]]) -> InputError:
    """EPANET quotes the line at fault, or ends with a node's id, and gives no line number."""
    first = _ERROR.search(report)
    assert first
    code, cause, quoted_section, quoted = first.groups()
    if quoted:
        found = (line for line, section, text in lines if section == quoted_section and text.split() == quoted.split())
    else:
        found = (
            line for line, section, text in lines if section == "JUNCTIONS" and text.split()[0] in cause.split()[-1:]
        )
    line, cause = next(found, None), " ".join(cause.replace(_SPACE, " ").split()).rstrip(".:")[:200]
    remedy = "Correct this line." if line else "Correct the model in EPANET."
    return InputError(f"EPANET refuses it: {cause} (error {code}). {remedy}", line=line)

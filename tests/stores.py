"""The three homes of a triplestore: the command itself, `waves serve`, and Apache Jena Fuseki."""

import json
import re
import subprocess
import time
from contextlib import contextmanager

import httpx
import psutil
import pytest

from streaming.servers.ports import free_port
from tests.sites import COMMAND
from waves.jars import class_path, java
from waves.site.triplestore import PASSWORD

HOMES = ("embedded", "owner", "fuseki")
ENDLESS = "SELECT (COUNT(*) AS ?n) { ?a ?b ?c . ?d ?e ?f . ?g ?h ?i . ?j ?k ?l . ?m ?o ?p }"
# Fuseki's command needs a logger, which its own list of dependencies leaves to the user.
_FUSEKI = (
    "org.apache.jena:jena-fuseki-main:5.6.0",
    "org.apache.logging.log4j:log4j-core:2.25.2",
    "org.apache.logging.log4j:log4j-slf4j2-impl:2.25.2",
)
_OTHERS = """
    <sensor/X> a <https://waves.example/ontology#Alert> .
    GRAPH <https://waves.example/site/Town2/graph/alerts> { <alert/X> a <https://waves.example/ontology#Alert> }
    GRAPH <https://example.org/gis> { <https://example.org/gis> <https://waves.example/ontology#version> "1" }
"""


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return found


class Fuseki:
    """With one dataset, as its command makes it, behind a password."""

    password = "not a real secret"

    def __init__(self, folder, dataset=("--mem",), options=("--auth=basic",), port=None):
        port = port or free_port()
        self.url = f"http://127.0.0.1:{port}/water"
        (folder / "users").write_text(f"waves: {self.password}\n")
        command = [java(), "-Xmx512m", "-XX:TieredStopAtLevel=1", "-cp", class_path(*_FUSEKI)]
        command += ["org.apache.jena.fuseki.main.cmds.FusekiMainCmd", "--localhost", f"--port={port}", "--passwd=users"]
        log = folder / "fuseki.log"
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [*command, *options, *dataset, "/water"], cwd=folder, stdout=output, stderr=output
            )
        self.http = httpx.Client(auth=("waves", self.password), trust_env=False, timeout=60)
        try:
            eventually(lambda: "Start Fuseki" in log.read_text() or self.process.poll() is not None, 120)
            assert self.process.poll() is None, log.read_text()
            sockets = psutil.Process(self.process.pid).net_connections()
            assert {each.laddr.ip.removeprefix("::ffff:") for each in sockets} <= {"127.0.0.1", "::1"}
        except BaseException:
            self.kill()
            raise

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.http.close()

    def update(self, sparql):
        self.http.post(
            self.url, data={"update": f"BASE <https://waves.example/site/Town2/> {sparql}"}
        ).raise_for_status()

    def others(self):
        quads = self.http.get(self.url, headers={"Accept": "application/n-quads"}).raise_for_status().text.splitlines()
        return sorted(quad for quad in quads if "/site/Town/graph/" not in quad)


class Server:
    """`waves serve`, in a process of its own."""

    def __init__(self, site, *options, wait=True):
        self.site, self.log = site, site / f"serve-{time.monotonic_ns()}.log"
        with self.log.open("w") as errors:
            command = [COMMAND, "serve", site, *map(str, options)]
            self.process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True, process_group=0)
        self.http = httpx.Client(trust_env=False, timeout=60)
        if wait:
            self.wait_until_ready()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self.http.close()

    def wait_until_ready(self):
        assert self.process.stdout.readline() == "ready\n", self.log.read_text()
        self.url = self.http.base_url = re.search(r"Serving .* at (\S+)", self.log.read_text())[1]
        if (self.site / "site.toml").exists():
            token = json.loads((self.site / "var/owner.json").read_text())["token"]
            self.token = {"Authorization": f"Bearer {token}"}

    def ask(self, query, accept="text/csv", **more):
        return self.http.post("/sparql", data={"query": query, **more}, headers={"Accept": accept})

    def column(self, query):
        return self.ask(query).raise_for_status().text.splitlines()[1:]


def set_triplestore(site, table):
    """Replace the `[triplestore]` table, which is the last of the file."""
    settings = (site / "site.toml").read_text(encoding="utf-8").partition("\n[triplestore]")[0]
    (site / "draft.toml").write_text(f"{settings}\n[triplestore]\n{table}\n", encoding="utf-8")
    (site / "draft.toml").replace(site / "site.toml")


@contextmanager
def housed(site, home, request):
    """Give the site's store that home, and yield its server. In Fuseki, others' data must come out untouched."""
    if home == "embedded":
        yield None
    elif home == "owner":
        with Server(site) as server:
            yield server
            assert server.process.poll() is None
            assert "Traceback" not in server.log.read_text()
    else:
        fuseki = request.getfixturevalue("fuseki")
        fuseki.update(f"DROP ALL; INSERT DATA {{ {_OTHERS} }}")
        before = fuseki.others()
        set_triplestore(site, f'url = "{fuseki.url}"\nuser = "waves"')
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv(PASSWORD, fuseki.password)
            yield fuseki
        assert fuseki.others() == before


def damage(site):
    """Overwrite the data in each of the embedded store's tables, and leave the index at its end."""
    tables = list(site.glob("var/triplestore/*.sst"))
    assert tables
    for table in tables:
        with table.open("r+b") as file:
            file.write(b"\xff" * 40)

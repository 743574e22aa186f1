"""What can be checked of `docker/` without a Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest
from typer.main import get_command

from tests.manual import ROOT, examples
from tests.sites import TOWN, make_site
from waves import load_site
from waves.cli import app

DOCKERFILE = (ROOT / "docker/Dockerfile").read_text()


@pytest.fixture(scope="module")
def compose(tmp_path_factory):
    """Runs `config` on a copy, which a developer's own `.env` does not reach."""
    for program in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(program[0]) and subprocess.run([*program, "version"], capture_output=True).returncode == 0:
            break
    else:
        pytest.skip("neither docker compose nor docker-compose is on PATH")
    file = shutil.copy(ROOT / "docker/compose.yaml", tmp_path_factory.mktemp("docker"))
    inherited = {name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ}
    command = [*program, "--file", file, "config", "--format", "json"]
    return lambda **variables: subprocess.run(command, env=inherited | variables, capture_output=True, text=True)


def test_compose_accepts_the_file_and_its_ports_are_those_of_the_manuals_site(compose, tmp_path):
    settings = load_site(make_site(tmp_path, TOWN + examples("docs/deployment.md", "toml")[0])).settings
    done = compose(WAVES_SITE=str(tmp_path), POSTGRES_PASSWORD="chosen")
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    published = {(port["host_ip"], port["target"]) for each in services.values() for port in each.get("ports", [])}
    assert published == {("127.0.0.1", settings.console.port), ("127.0.0.1", settings.airflow.port)}
    assert all(each["healthcheck"]["test"] for each in services.values())
    compile(services["waves"]["healthcheck"]["test"][-1], "healthcheck", "exec")


def test_there_is_no_default_password(compose, tmp_path):
    done = compose(WAVES_SITE=str(tmp_path))
    assert done.returncode
    assert "POSTGRES_PASSWORD" in done.stderr


def test_each_waves_command_parses():

    files = DOCKERFILE + (ROOT / "docker/compose.yaml").read_text()
    lines = [json.loads(line)[1:] for line in re.findall(r'\["waves",.*\]', files)]
    assert len(lines) >= 2
    for words in lines:
        found = get_command(app)
        while hasattr(found, "commands"):
            found = found.commands[words.pop(0)]
        assert "/site" in map(str, found.make_context("waves", words).params.values())


def test_the_build_context_makes_a_wheel_with_the_extras_that_the_image_installs(tmp_path):
    for name in re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text()):
        (tmp_path / name).symlink_to(ROOT / name)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=tmp_path, check=True)
    extras = tomllib.loads((tmp_path / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert set(re.search(r"/source\[(.*)\]", DOCKERFILE)[1].split(",")) <= extras.keys()

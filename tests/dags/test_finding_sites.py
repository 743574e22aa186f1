"""Which DAGs Airflow makes of the sites, and what `waves up` refuses before it starts anything."""

import json
import os
import socket
import subprocess
import sys

import pytest

from streaming.servers.airflow.configuration import configure, environment
from streaming.servers.airflow.membership import Membership
from tests.sites import TOWN, make_site
from waves import WavesError, load_site
from waves.care.airflow import dag_url, health
from waves.resources import DAGS

SHARED = f'{TOWN}[airflow]\nhome = "../airflow"'
READ_AS_A_TASK = """
import json, os, sys
from airflow.dag_processing.dagbag import DagBag
bag = DagBag(sys.argv[1])
found = {name: dag.description for name, dag in bag.dags.items()}
print(json.dumps([found, bag.import_errors, os.environ.get("WAVES_MAIL_PASSWORD")]))
"""


def test_a_broken_site_or_a_namesake_takes_no_dag_away_and_a_task_gets_its_sites_password(tmp_path, monkeypatch):
    memberships = []
    for name in ("North", "South"):
        monkeypatch.setenv("WAVES_MAIL_PASSWORD", f"of {name}")
        memberships.append(Membership(load_site(make_site(tmp_path / name, SHARED, name=name))))
    listed = [make_site(tmp_path / "broken", "[sensors"), make_site(tmp_path / "one", name="Île..Ouest")]
    listed += [tmp_path / "absent", make_site(tmp_path / "other", name="île ouest"), tmp_path / "other/../one"]

    with memberships[0].joined(), memberships[1].joined():
        variables = environment(memberships[0].home, is_shared=True)
        assert "WAVES_MAIL_PASSWORD" not in variables
        variables |= {
            "WAVES_SITES": os.pathsep.join(map(str, listed)),
            "_AIRFLOW_PARSING_CONTEXT_DAG_ID": "waves_north",
        }
        done = subprocess.run([sys.executable, "-c", READ_AS_A_TASK, DAGS], env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    found, import_errors, password = json.loads(done.stdout.splitlines()[-1])

    assert (import_errors, password) == ({}, "of North")
    errors = {name.split("_")[2]: found.pop(name) for name in list(found) if name.startswith("waves_error_")}
    assert found.keys() == {"waves_île_ouest", "waves_north", "waves_south"}
    assert errors.keys() == {"broken", "absent", "other"}
    assert "broken/site.toml, line 4: not valid TOML" in errors["broken"]
    assert f"the site in {tmp_path / 'one'} already has the DAG waves_île_ouest" in errors["other"]
    assert list(memberships[0].home.sites.iterdir()) == []


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('home = "../theirs"', "holds files that waves up did not make"),
        ('home = "site.toml"', "cannot be made: File exists"),
        ('home = "100%"', "whose path has a %"),
        ('home = ""', "line 13: airflow.home: write the path of a folder"),
        ('url = "https://duty:hush@airflow.example.org"', "with no password"),
        ('url = "https://airflow.example.org"\nport = 8080', "port is for the Airflow of waves up"),
        ('hom = "x"', 'Did you mean "home"?'),
    ],
)
def test_a_wrong_table_is_refused(cli, tmp_path, table, message):
    (tmp_path / "theirs").mkdir()
    (tmp_path / "theirs/airflow.cfg").write_text("[core]")
    said = cli("up", make_site(tmp_path / "town", f"{TOWN}[airflow]\n{table}"), code=2).err
    assert message in said
    assert "hush" not in said
    assert [file.read_text() for file in (tmp_path / "theirs").iterdir()] == ["[core]"]


def test_without_the_extra_or_with_a_wrong_database_it_says_what_to_do(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("WAVES_AIRFLOW_DATABASE", "mysql://duty:hush@127.0.0.1/airflow")
    said = cli("up", make_site(tmp_path), code=2).err
    assert "postgresql://user@host/database" in said
    assert "hush" not in said
    monkeypatch.setitem(sys.modules, "airflow", None)
    assert "'waves-water[airflow]', or add --no-airflow" in cli("up", tmp_path, code=1).err


def test_a_port_that_is_set_must_be_free_and_damaged_keys_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        airflow = Membership(load_site(make_site(tmp_path, f"{TOWN}[airflow]\nport = {port}")))
        with airflow.joined(), pytest.raises(WavesError, match=f"port {port}. Stop the program that has it"):
            airflow.stages()[0][0].prepare()
    (airflow.home.folder / "keys.json").write_text("[]")
    with pytest.raises(WavesError, match=r"keys.json is damaged. Delete it"):
        configure(airflow.home, "127.0.0.1", port, f"http://127.0.0.1:{port}")


def test_links_lead_to_an_airflow_of_ones_own_and_to_no_other_that_is_stopped(tmp_path):
    assert dag_url(load_site(make_site(tmp_path))) is None
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/airflow"
        site = load_site(make_site(tmp_path, f'{TOWN}[airflow]\nurl = "{url}/"', name="Île"))
        assert dag_url(site) == f"{url}/dags/waves_%C3%AEle"
        assert health(site).state == "unreachable"

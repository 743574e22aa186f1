"""The Airflow of `waves up`, with its real scheduler."""

import json
import os
import re
import signal
import time
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from streaming.care import paused_dag
from streaming.servers.ports import free_port
from tests.postgres import POSTGRES_PASSWORD, postgres_server
from tests.receivers import Mailbox, attachment, recipient, text
from tests.servers import is_gone, until
from tests.sites import TOWN, deliver, make_site, town_flows
from tests.stacks import stacks
from waves import load_site
from waves.care.airflow import health

pytestmark = pytest.mark.slow

PATIENCE_S = 900
TASKS = {"wait_for_exports", "ingest", "replay", "publish", "report", "deadline"}
# A paced replay that has fallen behind takes the day in one or two micro-batches, not 24.
ON_SPARK = '[schedule]\ndeadline = "23:00"\nspeed = 1e9\n'
ON_DUCKDB = '[schedule]\ndeadline = "23:00"\nengine = "duckdb"\n'


def site_at_noon(folder, tables, name="Town"):
    """In a zone where it is about noon, so that this morning's run is due. North burst yesterday."""
    now = datetime.now(UTC)
    yesterday = now.date() - timedelta(days=1)
    site = make_site(folder, TOWN + tables, zone=f"Etc/GMT{now.hour - 12:+}", name=name)
    flows = town_flows(yesterday - timedelta(days=20), yesterday, burst=f"{yesterday} 03:00")
    deliver(site, flows.set_axis(flows.index.tz_localize(None)))
    return site


class Airflow:
    """Reached with nothing but what `waves up` has printed."""

    def __init__(self, stack):
        said = re.search(r"(?m)^Airflow ((\S+)/dags/(\S+)), as (\w+), with the password in (.+)", stack.said)
        self.page, self.url, self.dag, self.user, file = said.groups()
        self.home, self.password = Path(file).parent, json.loads(Path(file).read_text())[self.user]
        self._api = httpx.Client(base_url=self.url, timeout=120, trust_env=False)
        token = self._api.post("/auth/token", json={"username": self.user, "password": self.password}).json()
        self._api.headers["Authorization"] = f"Bearer {token['access_token']}"

    def get(self, path):
        time.sleep(1)
        return self._api.get(f"/api/v2/{path}").raise_for_status().json()

    def dags(self):
        return {dag["dag_id"]: dag for dag in self.get("dags")["dags"]}

    def runs(self, dag=None):
        return [run["state"] for run in self.get(f"dags/{dag or self.dag}/dagRuns")["dag_runs"]]

    def tasks(self):
        found = self.get(f"dags/{self.dag}/dagRuns/~/taskInstances")["task_instances"]
        return {task["task_id"]: task["state"] for task in found}

    def await_success(self):
        until(lambda: {"success", "failed"} & set(self.runs()), PATIENCE_S)
        assert self.runs() == ["success"], self.tasks()

    def pause(self):
        self._api.patch(f"/api/v2/dags/{self.dag}", json={"is_paused": True}).raise_for_status()

    def run_by_hand(self):
        self._api.post(f"/api/v2/dags/{self.dag}/dagRuns", json={"logical_date": None}).raise_for_status()
        until(lambda: self.runs() == ["success"] * 2, PATIENCE_S)


@pytest.fixture
def up(tmp_path):
    with stacks(tmp_path) as start:
        yield start


@pytest.fixture
def box():
    with Mailbox() as server:
        yield server


def of_each(processes, question):
    answers = []
    for process in processes:
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            answers += question(process)
    return answers


def listening(stack):
    return [each.laddr for each in of_each(stack.family(), psutil.Process.net_connections) if each.status == "LISTEN"]


def test_a_run_that_ctrl_c_cuts_goes_on_turns_green_and_is_mailed_once(box, up, browser, tmp_path):
    site = site_at_noon(
        tmp_path / "Île, nord", ON_SPARK + box.settings + recipient("duty@example.org", receives="report")
    )
    theirs = {"AIRFLOW_HOME": str(tmp_path / "theirs"), "AIRFLOW__CORE__LOAD_EXAMPLES": "true", "WAVES_SITES": "other"}
    stack = up(site, **theirs).ready()
    first = Airflow(stack)
    assert re.findall(r"(?m)^(\w+) +(?:\w+://)?127\.0\.0\.1:", stack.said) == [
        *("Console", "Airflow", "Kafka", "HTTP", "Redis", "SPARQL")
    ]
    assert {name: dag["is_paused"] for name, dag in first.dags().items()} == {"waves_town": False}
    assert httpx.get(f"{first.url}/api/v2/dags", timeout=120).status_code == 401

    def spark_listens():
        time.sleep(0.5)
        spark = of_each(stack.family(), lambda each: [each] * any("SparkSubmit" in word for word in each.cmdline()))
        return of_each(spark, psutil.Process.net_connections)

    until(spark_listens, PATIENCE_S)
    assert {address.ip.removeprefix("::ffff:") for address in listening(stack)} == {"127.0.0.1"}
    secrets = [first.password, *json.loads((first.home / "keys.json").read_text()).values()]
    shown = " ".join([stack.said, *of_each(stack.family(), psutil.Process.cmdline)])
    assert not any(secret in shown for secret in secrets)
    files = [file for file in (site / "var").rglob("*") if file.is_file() and "lake" not in file.parts]
    holders = {file for file in files if any(secret.encode() in file.read_bytes() for secret in secrets)}
    assert {(file.name, file.stat().st_mode & 0o777) for file in holders} == {
        (name, 0o600) for name in ("airflow.cfg", "keys.json", "passwords.json")
    }
    stack.press_ctrl_c()
    assert not list(site.glob("var/reports/*/index.html"))
    assert health(load_site(site)).state == "stopped"

    stack = up(site, **theirs).ready()
    airflow = Airflow(stack)
    assert (airflow.page, airflow.password) == (first.page, first.password)
    assert (airflow.home / "logs/api-server.log").read_text().count("Performing upgrade") == 1
    airflow.await_success()
    assert airflow.tasks() == dict.fromkeys(TASKS, "success")
    (mail,) = box.wait_for(1, PATIENCE_S)
    assert "Burst in sector North" in text(mail)
    assert attachment(mail).get_content_type() == "application/pdf"

    with browser.new_context(locale="en-GB") as context:
        context.set_default_timeout(180_000)
        hosts = set()
        context.on("request", lambda request: hosts.add(httpx.URL(request.url).host))
        (page := context.new_page()).goto(airflow.page)
        page.locator("[name=username]").fill(airflow.user)
        page.locator("[name=password]").fill(airflow.password)
        page.keyboard.press("Enter")
        page.wait_for_url(airflow.page)
        page.goto(f"{airflow.page}/runs")
        badge = page.get_by_role("table").get_by_test_id("state-badge")
        expect(badge).to_have_text("Success", timeout=180_000)
        page.screenshot(path=tmp_path / "airflow.png")
        assert hosts <= {"127.0.0.1", ""}

    (site / "site.toml").write_text((site / "site.toml").read_text().replace(ON_SPARK, ON_DUCKDB))
    airflow.run_by_hand()
    stack.press_ctrl_c()
    assert box.received == [mail]
    assert [folder for folder in tmp_path.iterdir() if folder.is_dir()] == [site]


def test_each_of_its_programs_is_started_again_and_leaves_no_child(up, tmp_path):
    stack = up(make_site(tmp_path / "town")).ready()
    names = {"scheduler": "scheduler", "dag-processor": "DAG processor", "api_server": "API server"}
    for word, name in names.items():
        family = (program := stack.program(word)).children(recursive=True)
        program.kill()
        until(lambda name=name: f"Airflow's {name} is running again" in stack.said, PATIENCE_S)
        assert all(map(is_gone, family))
    until(lambda: health(load_site(stack.site), 120).state == "healthy")
    stack.press_ctrl_c()


def test_the_doctor_tells_of_a_dag_that_is_paused_or_missing(up, tmp_path):
    airflow = Airflow(up(folder := site_at_noon(tmp_path / "site", ON_DUCKDB)).ready())
    site = load_site(folder)
    assert list(paused_dag(site)) == []
    airflow.pause()
    assert [(each.kind, airflow.page in each.remedy) for each in paused_dag(site)] == [("dag_paused", True)]
    renamed = replace(site, settings=site.settings.model_copy(update={"name": "City"}))
    assert "has no DAG waves_city" in next(paused_dag(renamed)).problem


def test_when_the_replay_fails_the_late_notice_says_why(box, up, tmp_path):
    too_little = '[spark]\ndriver.memory = "256m"\n'
    stack = up(site_at_noon(tmp_path / "town", too_little + box.settings + recipient("duty@example.org"))).ready()
    airflow = Airflow(stack)
    (notice,) = box.wait_for(1, PATIENCE_S)
    assert notice["Subject"].endswith("No report at 09:00")
    assert re.search(r"“replay”, begun at \S+ failed\. Cause: .*memory", " ".join(text(notice).split()))
    until(lambda: {("replay", "up_for_retry"), ("deadline", "failed")} <= airflow.tasks().items(), PATIENCE_S)
    stack.press_ctrl_c()
    assert box.received == [notice]


def test_sites_share_one_airflow_which_outlasts_a_broken_file_and_its_first_runner(up, live_site, cli, tmp_path):
    def site_named(name, folder):
        servers = (live_site(tmp_path / folder, "") / "site.toml").read_text().partition("[live]")
        return site_at_noon(
            tmp_path / folder, f'{ON_DUCKDB}[airflow]\nhome = "../airflow"\n' + "".join(servers[1:]), name
        )

    north, south = site_named("North", "north"), site_named("South", "south")
    first = up(north).ready()
    second = up(south).ready()
    one, other = Airflow(first), Airflow(second)
    assert one.url == other.url
    assert "airflow" not in of_each(second.family(), psutil.Process.cmdline)
    assert f"{north} already has the DAG waves_north" in cli("up", site_named("NORTH", "namesake"), code=2).err
    one.await_success()
    other.await_success()

    settings = (north / "site.toml").read_text()
    (north / "site.toml").write_text(settings + "[sensors")
    (error,) = until(lambda: [name for name in other.dags() if "error" in name], PATIENCE_S)
    assert re.match(r".*north/site.toml, line \d+: not valid TOML", other.dags()[error]["description"])
    until(lambda: other.runs(error)[:1] == ["failed"], PATIENCE_S)
    assert not other.dags()["waves_south"]["is_stale"]
    (north / "site.toml").write_text(settings)

    first.press_ctrl_c()
    until(lambda: "Airflow's scheduler is running again" in second.said, PATIENCE_S)
    assert "This one takes over" in second.said
    assert other.get("dags/waves_north")["is_paused"]
    assert [health(load_site(site), 120).state for site in (north, south)] == ["stopped", "healthy"]
    other.run_by_hand()

    first = up(north).ready()
    assert not other.dags()["waves_north"]["is_paused"]
    family = second.family()
    os.killpg(second.process.pid, signal.SIGKILL)
    until(lambda: "Airflow's scheduler is running again" in first.said, PATIENCE_S)
    assert all(map(is_gone, family))
    assert Airflow(first).url == one.url
    first.press_ctrl_c()


postgres = pytest.fixture(postgres_server, name="postgres")


def test_airflow_runs_on_postgresql(postgres, up, tmp_path):
    site = site_at_noon(tmp_path / "town", f"{ON_DUCKDB}[airflow]\nport = {(port := free_port())}")
    stack = up(site, WAVES_AIRFLOW_DATABASE=postgres, PGPASSWORD=POSTGRES_PASSWORD).ready()
    (airflow := Airflow(stack)).await_success()
    assert airflow.url == f"http://127.0.0.1:{port}"
    assert not (airflow.home / "airflow.db").exists()
    stack.press_ctrl_c()

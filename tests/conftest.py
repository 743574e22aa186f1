import os
import re
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.buckets import ACCOUNT, S3Server, weed
from tests.servers import make_live_site, new_broker, new_redis
from waves.cli import main

DATA = Path(os.environ.get("WAVES_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
# On a test's few rows, Java's optimising compiler takes more time than all the rest.
QUICK_JAVA = "-XX:TieredStopAtLevel=1"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of two test processes, one has the Spark session and one the broker, and a file's tests share their fixtures."""
    groups = {"spark": "spark", "kafka": "servers", "redis_server": "servers", "fuseki": "stores", "home": "stores"}
    for item in items:
        # A test that is given its engine asks for the session as it runs.
        needs = [*item.fixturenames, *re.findall(r"[\[-](spark)[\]-]", item.name)]
        group = next((group for name, group in groups.items() if name in needs), item.path.stem)
        item.add_marker(pytest.mark.xdist_group(group))


def skip_outside_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def outside_data():
    if not DATA.is_dir():
        skip_outside_ci(f"no outside data in {DATA}: set WAVES_TEST_DATA")
    return DATA


@pytest.fixture
def copy_site(outside_data, tmp_path):
    def copy(name):
        site = shutil.copytree(outside_data / name, tmp_path / name, copy_function=shutil.copyfile)
        for folder in (site, site / "inbox"):
            folder.chmod(0o755)
        return site

    return copy


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """The one session of the test run. The Spark engine finds it already started."""
    from spark_jobs.session import spark_session

    return spark_session({"driver.extraJavaOptions": QUICK_JAVA}, tmp_path_factory.mktemp("spark") / "spark.log")


@pytest.fixture(scope="session")
def kafka(tmp_path_factory):
    broker = new_broker(tmp_path_factory.mktemp("kafka")).start()
    yield broker
    broker.kill()


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with new_redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def live_site(kafka, redis_server):
    """`make_site`, for a site that has topics and keys of its own on the shared servers."""
    return partial(make_live_site, kafka, redis_server)


@pytest.fixture
def own_servers(tmp_path_factory):
    """`kafka` and `redis`, which the test may `kill()` and `start()`, and a `live_site` that uses them."""
    folder = tmp_path_factory.mktemp("servers")
    with new_broker(folder) as kafka, new_redis(folder) as redis:
        yield SimpleNamespace(kafka=kafka, redis=redis, live_site=partial(make_live_site, kafka, redis))
        kafka.kill()


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """With its credentials in the environment."""
    if not weed():
        skip_outside_ci("no SeaweedFS: run make seaweedfs")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("AWS_SESSION_TOKEN", raising=False)
        for name, value in {**ACCOUNT, "AWS_EC2_METADATA_DISABLED": "true"}.items():
            patch.setenv(name, value)
        server = S3Server(tmp_path_factory.mktemp("s3"))
        try:
            yield server.start()
        finally:
            server.kill()


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if path is None:
        skip_outside_ci("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def cli(capsys):
    """Run the `waves` command in this process, and check its exit code."""

    def call(*arguments, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return SimpleNamespace(out=out, err=err)

    return call

"""Against a small Maven repository in a folder."""

import hashlib
import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from waves.errors import InputError, WavesError
from waves.jars import class_path, jars

PUMP = "org.example:pump:1.0"


def publish(repository, name, **scopes):
    folder = repository / "org/example" / name / "1.0"
    folder.mkdir(parents=True)
    identity = "<groupId>org.example</groupId><artifactId>{}</artifactId><version>1.0</version>".format
    needs = "".join(
        f"<dependency>{identity(each)}<scope>{scope}</scope></dependency>" for each, scope in scopes.items()
    )
    pom = f"<project><modelVersion>4.0.0</modelVersion>{identity(name)}<dependencies>{needs}</dependencies></project>"
    for ending, content in (("pom", pom), ("jar", name)):
        (folder / f"{name}-1.0.{ending}").write_text(content)
        (folder / f"{name}-1.0.{ending}.sha1").write_text(hashlib.sha1(content.encode()).hexdigest())


@pytest.fixture
def repository(tmp_path, monkeypatch):
    folder = tmp_path / "maven"
    publish(folder, "pump", pipe="runtime", gauge="test")
    publish(folder, "pipe")
    monkeypatch.setenv("WAVES_MAVEN_MIRROR", folder.as_uri())
    monkeypatch.setenv("WAVES_CACHE", str(tmp_path / "my cache"))
    return folder


def test_callers_share_one_download_and_then_need_no_repository(repository, caplog):
    with caplog.at_level("INFO", "waves.jars"), ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(jars, [PUMP] * 3)
    assert [file.read_text() for file in first] == ["pipe", "pump"]
    assert others == [first, first]
    assert caplog.text.count("Fetching") == 1
    repository.rename(repository.with_name("gone"))
    assert class_path(PUMP) == f"{first[0]}:{first[1]}"


def test_a_lost_file_is_fetched_again_and_the_remains_of_an_interruption_go(repository):
    [pump] = jars(PUMP, transitive=False)
    pump.unlink()
    (remains := pump.parent.with_name(f".{pump.parent.name}.half")).mkdir()
    assert jars(PUMP, transitive=False) == [pump]
    assert pump.read_text() == "pump"
    assert not remains.exists()


def test_a_damaged_download_is_not_kept(repository, tmp_path):
    (repository / "org/example/pipe/1.0/pipe-1.0.jar").write_text("pip")
    with pytest.raises(WavesError, match="does not match its checksum"):
        jars(PUMP)
    assert not list(tmp_path.glob("my cache/**/*.jar"))


def test_a_missing_library_is_named(repository):
    publish(repository, "valve", spring="compile")
    with pytest.raises(WavesError, match=r"does not give org\.example:spring:1\.0\. "):
        jars("org.example:valve:1.0")


def test_without_a_network_the_remedies_are_given(repository, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("WAVES_MAVEN_MIRROR", f"http://127.0.0.1:{deaf.getsockname()[1]}/maven")
        with pytest.raises(WavesError, match=r"does not answer.*WAVES_MAVEN_MIRROR"):
            jars(PUMP)


def test_a_mirrors_password_is_refused_and_not_shown(repository, monkeypatch):
    monkeypatch.setenv("WAVES_MAVEN_MIRROR", "https://me:s3cret@127.0.0.1/maven")
    with pytest.raises(InputError, match="no password") as error:
        jars(PUMP)
    assert "s3cret" not in str(error.value)


def test_without_java(repository, monkeypatch, tmp_path):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    with pytest.raises(WavesError, match="Java 17 or later is needed"):
        jars(PUMP)


def test_a_job_under_spark_submit_can_be_the_first_to_fetch(repository, tmp_path):
    (job := tmp_path / "job.py").write_text(f"from waves.jars import jars\nprint(len(jars({PUMP!r})), 'jars')")
    programs = Path(sys.executable).parent
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([programs / "spark-submit", job], env=environment, capture_output=True, text=True)
    assert "2 jars" in done.stdout

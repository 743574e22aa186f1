import os
import socket
import subprocess
from datetime import date
from threading import Event
from types import SimpleNamespace

import pytest

import waves
from streaming.servers.ports import LOOPBACK, free_port
from tests.sftp_servers import OpenSsh, holding, make_key, password_server, table
from tests.sites import TOWN, deliver, make_site, readings, run, text_of, town_flows
from waves.collect import collect_exports, fetch, listing
from waves.runs import recent_runs
from waves.schedule import Morning

FLOWS = town_flows(last="2024-01-02")


@pytest.fixture(scope="module")
def sshd(tmp_path_factory):
    with OpenSsh(tmp_path_factory.mktemp("sshd")) as server:
        yield server


@pytest.fixture(autouse=True)
def no_settling(monkeypatch):
    monkeypatch.setattr(fetch, "SETTLE_S", 0)


@pytest.fixture
def remote(tmp_path):
    (folder := tmp_path / "remote").mkdir()
    return folder


@pytest.fixture
def site_with(tmp_path):
    return lambda entry, body=TOWN, head="": waves.load_site(make_site(tmp_path / "site", body + entry, head))


def copies(site):
    return {
        "/".join(path.relative_to(site.collected).parts[1:]): path
        for path in site.collected.rglob("*")
        if path.is_file()
    }


def test_a_run_takes_in_what_it_collects_and_a_correction_later(sshd, remote, site_with, cli):
    site = site_with(sshd.table(remote))
    assert "Run waves collect" in cli("check", site.folder).err
    FLOWS.to_csv(remote / "flows.csv")
    assert run(site.folder, "2024-01-02").readings == 48
    assert "0 fetched" in cli("collect", site.folder).out
    FLOWS.assign(F2=FLOWS["F2"] + 100).to_csv(remote / "flows.csv")
    assert "1 fetched" in cli("collect", site.folder).out
    assert Morning(site, date(2024, 1, 2)).may_start()
    assert readings(site.folder, "2024-01-02").query("sensor == 'F2'")["value"].min() > 100
    assert not any(site.inbox.iterdir())


def test_the_dag_collects_while_it_waits(sshd, remote, site_with):
    FLOWS.to_csv(remote / "flows.csv")
    assert Morning(site := site_with(sshd.table(remote)), date(2024, 1, 2)).may_start()
    assert len(readings(site.folder, "2024-01-02")) == 48


def test_which_files_are_fetched(sshd, remote, site_with):
    (remote / "2024/deeper").mkdir(parents=True)
    wanted = ["a.CSV", "2024/b.csv", "l'été 100%.csv", "empty.csv"]
    for name in [*wanted, "c.txt", "d.csv.part", ".e.csv", "~$f.csv", "2024/deeper/g.csv"]:
        (remote / name).write_text("" if name == "empty.csv" else name)
    (remote / os.fsdecode("relevé.csv".encode("cp1252"))).write_text("from Windows")
    (remote / "large.csv").write_bytes(large := os.urandom(4_100_000))
    (remote / "too large.csv").write_bytes(bytes(5_000_001))
    (remote / "link.csv").symlink_to("c.txt")
    (remote / "dangling.csv").symlink_to("nowhere")
    os.mkfifo(remote / "pipe.csv")
    os.utime(remote / "a.CSV", (1, 1_600_000_000))
    (visit,) = collect_exports(site := site_with(sshd.table(remote, pattern=["*.csv*", "20*/*.csv"], max_mb=5)))
    assert copies(site).keys() == {*wanted, "relevé.csv", "large.csv", "link.csv"}
    assert copies(site)["large.csv"].read_bytes() == large
    assert (visit.fetched[0], copies(site)["a.CSV"].stat().st_mtime) == ("a.CSV", 1_600_000_000)
    assert visit.troubles == ["too large.csv is larger than 5 MB. Raise max_mb, or narrow pattern."]


def test_a_file_that_changes_while_it_is_read_waits(sshd, remote, site_with, monkeypatch):
    site = site_with(sshd.table(remote))
    for name in ("grows", "shrinks", "goes"):
        (remote / name).write_bytes(bytes(9_000_000 if name == "shrinks" else 5))

    def meanwhile(_):
        (remote / "grows").write_text("first, second")
        (remote / "shrinks").write_text("1")
        (remote / "goes").unlink(missing_ok=True)

    with monkeypatch.context() as patch:
        patch.setattr(fetch, "time", SimpleNamespace(sleep=meanwhile))
        (visit,) = collect_exports(site)
    assert (sorted(visit.unfinished), visit.troubles, copies(site)) == (["goes", "grows", "shrinks"], [], {})
    collect_exports(site)
    assert {name: path.read_text() for name, path in copies(site).items()} == {"grows": "first, second", "shrinks": "1"}


def test_an_unknown_or_changed_host_key_is_refused_with_what_to_write(sshd, remote, site_with, cli, tmp_path):
    (remote / "a.csv").write_text("1")
    for key, problem in ((None, "is unknown"), (make_key(tmp_path / "other"), "is not the one expected")):
        site = site_with(sshd.table(remote, host_key=key))
        said = cli("collect", site.folder, code=1).err
        assert problem in said and f'write host_key = "{sshd.fingerprint}"' in said
    assert not copies(site)


@pytest.mark.parametrize(
    ("lines", "hashed", "is_trusted"),
    [
        ("# servers\nnonsense\n@cert-authority * {ecdsa}\nother,[127.0.0.1]:{port} {ecdsa}", False, True),
        ("[127.0.0.1]:{port} {ed25519}", True, True),
        ("[127.0.*]:* {ed25519}", False, True),
        ("*,![127.0.0.1]:{port} {ed25519}", False, False),
        ("127.0.0.1 {ed25519}", False, False),
        ("* {ed25519}\n@revoked * {ed25519}", False, False),
    ],
)
def test_known_hosts(sshd, remote, site_with, lines, hashed, is_trusted):
    site = site_with(sshd.table(remote, host_key=None, known_hosts="hosts"))
    (site.folder / "hosts").write_text(lines.format(port=sshd.port, **sshd.keys) + "\n")
    if hashed:
        subprocess.run(["ssh-keygen", "-Hf", site.folder / "hosts"], check=True, capture_output=True)
    (visit,) = collect_exports(site)
    assert ["host key" in trouble for trouble in visit.troubles] == ([] if is_trusted else [True])


def test_each_mistake_in_an_entry_has_its_remedy_and_spares_the_others(sshd, remote, site_with, monkeypatch):
    (remote / "a.csv").write_text("1")
    monkeypatch.setenv("WAVES_SFTP_LOCKED", "open sesame")
    entries = {
        "cannot be reached": {"port": free_port()},
        "Check key_file": {"key_file": "nowhere"},
        "cannot be opened as a private key": {"key_file": sshd.folder / "client.pub"},
        "its passphrase, if it has one, in WAVES_SFTP_PASSWORD": {"key_file": sshd.folder / "locked"},
        "there is no password": {"key_file": None},
        "does not let": {"key_file": sshd.folder / "ecdsa"},
        "cannot be listed": {"folder": remote / "nowhere"},
        "": {"key_file": sshd.folder / "locked", "password_variable": "WAVES_SFTP_LOCKED"},
    }
    site = site_with("".join(sshd.table(**{"folder": remote} | changes) for changes in entries.values()))
    *failed, last = collect_exports(site)
    for expected, visit in zip(entries, failed, strict=False):
        assert expected in visit.troubles[0]
    assert (last.fetched, last.troubles) == (["a.csv"], [])


def test_a_server_that_is_down_is_told_and_the_run_goes_on(site_with):
    deliver((site := site_with(table(port=free_port(), user="waves"))).folder, FLOWS)
    assert run(site.folder, "2024-01-02").readings == 48
    (recorded,) = recent_runs(site, 5)
    assert (recorded.outcome, recorded.steps[0].name) == ("done", "collect")
    assert "cannot be reached" in recorded.steps[0].cause


def test_a_password_and_no_hammering_with_a_wrong_one(site_with, monkeypatch):
    with password_server({"a.csv": holding(content := os.urandom(70_000))}) as (entry, logins):
        site = site_with(entry)
        monkeypatch.setenv("WAVES_SFTP_PASSWORD", "wrong")
        for _ in range(2):
            assert "password in WAVES_SFTP_PASSWORD" in collect_exports(site, repeatedly=True)[0].troubles[0]
        monkeypatch.setenv("WAVES_SFTP_PASSWORD", "right")
        assert collect_exports(site)[0].fetched == ["a.csv"]
    assert logins == ["wrong", "right"]
    assert copies(site)["a.csv"].read_bytes() == content


def test_names_cannot_leave_the_folder_and_a_listing_has_an_end(site_with, monkeypatch, tmp_path):
    monkeypatch.setenv("WAVES_SFTP_PASSWORD", "right")
    names = [
        "../out.csv",
        "a/../../../../inbox/out.csv",
        f"{tmp_path}/out.csv",
        "..",
        "",
        "a\nb",
        "n" * 300,
        "good.csv",
    ]
    with password_server(dict.fromkeys(names, holding(b"1"))) as (entry, _):
        (visit,) = collect_exports(site := site_with(entry))
        monkeypatch.setattr(listing, "MOST_ENTRIES", 5)
        assert "lists more than 5 files" in collect_exports(site)[0].troubles[0]
    assert (list(copies(site)), len(visit.troubles)) == (["good.csv"], 5)
    assert not list(tmp_path.rglob("out.csv"))


@pytest.mark.slow
def test_a_server_that_stalls_is_left_and_what_came_is_kept(site_with, monkeypatch):
    monkeypatch.setenv("WAVES_SFTP_PASSWORD", "right")
    over = Event()
    files = {"a.csv": holding(b"1"), "b.csv": (100_000, lambda at, size: b"" if at and over.wait() else bytes(size))}
    with password_server(files) as (entry, _), socket.create_server((LOOPBACK, 0)) as mute:
        site = site_with(f'{entry}timeout = "3s"\n' + table(port=mute.getsockname()[1], user="waves", timeout="1s"))
        visits = collect_exports(site)
        over.set()
    assert [len(visit.troubles) for visit in visits] == [1, 1]
    assert "took more than 3 s" in visits[0].troubles[0]
    assert list(copies(site)) == ["a.csv"]


def test_the_purge_deletes_copies_which_are_not_fetched_again(sshd, remote, site_with):
    body = TOWN.replace("[sensors]", '[sensors]\nHome = { measures = "volume", unit = "m3", customer = true }')
    site = site_with(sshd.table(remote), body, "customer_retention_days = 3")
    FLOWS.assign(Home=0.777).to_csv(remote / "mixed.csv")
    town_flows("2024-01-03", "2024-01-03").to_csv(remote / "network.csv")
    assert "Delete them" not in text_of(run(site.folder, "2024-01-06").report)
    assert collect_exports(site)[0].fetched == []
    assert list(copies(site)) == ["network.csv"]
    assert not any(b",0.777" in path.read_bytes() for path in site.var.rglob("*") if path.is_file())
    assert len(readings(site.folder, "2024-01-02")) == 48


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('password = "hunter2"', "environment variable WAVES_SFTP_PASSWORD"),
        ('password_variable = "HOME"', "begins with WAVES_SFTP_"),
        ('host_key = "MD5:aa:bb"', "write a fingerprint"),
        ('pattern = "../*"', "starts at folder"),
        ('timeout = "0"', "timeout lies between"),
        ('foldr = "x"', 'Did you mean "folder"'),
    ],
)
def test_mistakes_in_the_settings(site_with, line, message):
    with pytest.raises(waves.InputError, match=message) as error:
        site_with(table(user="waves") + line)
    assert "hunter2" not in str(error.value)

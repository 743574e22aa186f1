import json
import shutil

import pytest

import waves
from tests.buckets import ACCOUNT, BUCKET
from tests.recovery.deaths import firsts, run_apart
from tests.sites import TOWN, alerts, assert_same_results, commits, deliver, make_site, raw_exports, run, town_flows
from waves.bucket import Bucket
from waves.care.checks.storage import bucket as check_bucket
from waves.lake import open_lake

pytestmark = pytest.mark.slow

METER = TOWN.replace("[sensors]", '[sensors]\n"12 rue Haute" = { measures = "volume", unit = "m3", customer = true }')


def prefix_of(site):
    return waves.load_site(site).settings.lake.prefix


def held_by(s3, site):
    """The lake's files as the bucket has them. It must have nothing else."""
    objects = s3.objects(prefix_of(site))
    files = {name: objects.pop(each["key"]) for name, each in json.loads(objects.pop("lake.json"))["files"].items()}
    assert not objects
    return files


def assert_in_step(s3, site):
    there, lake = held_by(s3, site), site / "var/lake"
    assert there.pop("manifest.sqlite")
    assert there.pop("catalog.sqlite")
    assert there == {str(file.relative_to(lake)): file.read_bytes() for file in lake.glob("*/**/*") if file.is_file()}


def findings(site):
    return " ".join(f"{each.problem} {each.remedy}" for each in check_bucket(waves.load_site(site)))


def another_machine(site, folder):
    (folder / "inbox").mkdir(parents=True)
    shutil.copy(site / "site.toml", folder)
    return folder


@pytest.fixture
def site(s3, tmp_path):
    deliver(folder := s3.new_site(tmp_path / "site"), town_flows(last="2024-01-04"))
    run(folder, "2024-01-02")
    return folder


def test_another_machine_goes_on_from_the_bucket_alone(cli, s3, tmp_path):
    first, local = s3.new_site(tmp_path / "first"), make_site(tmp_path / "local")
    for each in (first, local):
        deliver(each, town_flows(burst="2024-01-19 03:00"))
        run(each, "2024-01-19")
    assert_in_step(s3, first)
    second, before = another_machine(first, tmp_path / "second"), commits(first)
    shutil.rmtree(first)
    assert "has not been brought" in findings(second)
    for each in (second, local):
        run(each, "2024-01-20")
    assert before.items() < commits(second).items()
    assert [alert["kind"] for alert in alerts(second)] == ["burst"]
    assert_same_results(local, second)
    assert_in_step(s3, second)
    assert "Nothing is wrong" in cli("lake", "verify", second).out
    assert not findings(second)


def test_a_compacted_month_replaces_its_days_in_the_bucket(cli, s3, tmp_path):
    first, local = s3.new_site(tmp_path / "first"), make_site(tmp_path / "local")
    for each in (first, local):
        deliver(each, town_flows("2024-01-29", "2024-02-07"))
    for day in ("2024-01-30", "2024-01-31", "2024-02-07"):
        run(first, day)
    run(local, "2024-02-07")
    assert commits(first)["2024-01-30"] == commits(first)["2024-01-31"]
    assert_in_step(s3, first)
    cli("lake", "sync", second := another_machine(first, tmp_path / "second"))
    assert_same_results(local, second)


def test_a_day_without_results_comes_back(cli, s3, tmp_path):
    first = s3.new_site(tmp_path / "first", body="")
    run(first, "2024-01-02")
    assert not any(first.glob("var/lake/results/*/*"))
    cli("lake", "sync", second := another_machine(first, tmp_path / "second"))
    assert "2024-01-02" in commits(second)
    cli("backup", second, tmp_path / "shelf")


def test_only_what_is_new_is_sent_and_what_is_replaced_is_deleted(s3, site, monkeypatch):
    before, sent, upload = held_by(s3, site), [], Bucket.upload
    monkeypatch.setattr(Bucket, "upload", lambda self, file, key: (sent.append(key), upload(self, file, key)))
    commits(site)
    assert not sent
    deliver(site, town_flows("2024-01-02", "2024-01-02") + 1, "corrected.csv")
    run(site, "2024-01-02")
    after = held_by(s3, site)
    assert before.keys() - after.keys()
    assert len(sent) == len(after.items() - before.items()) < len(after)
    assert_in_step(s3, site)


def test_a_purge_reaches_a_bucket_that_was_away(cli, s3, tmp_path):
    site = s3.new_site(tmp_path, METER, "customer_retention_days = 3")
    deliver(site, town_flows(last="2024-01-02").assign(**{"12 rue Haute": 0.7771234}))
    run(site, "2024-01-02")

    def traces():
        objects = s3.objects(prefix_of(site))
        return [key for key, content in objects.items() if "customers/" in key or b"0.7771234" in content]

    assert {key.split("/")[1] for key in traces()} >= {"customers", "raw"}
    s3.kill()
    try:
        assert "The bucket is behind" in cli("run", site, "--day", "2024-01-06", "--engine", "duckdb").err
        assert "does not answer" in findings(site)
        elsewhere = another_machine(site, tmp_path.with_name("elsewhere"))
        assert "does not answer" in cli("run", elsewhere, "--day", "2024-01-06", "--engine", "duckdb", code=1).err
    finally:
        s3.start()
    assert "still has whatever was purged" in cli("lake", "verify", site, code=1).out
    assert traces()
    cli("lake", "sync", site)
    assert not traces()
    assert not findings(site)
    assert_in_step(s3, site)


def test_a_purge_on_request_leaves_no_trace_in_the_bucket(cli, s3, site, tmp_path):
    (tmp_path / "complaint.txt").write_text("Zebulon Quaritch has no water.")
    cli("lake", "add", site, tmp_path / "complaint.txt")
    cli("lake", "sync", site)
    assert any(b"Quaritch" in content for content in held_by(s3, site).values())
    cli("lake", "purge", site, "files/complaint.txt")
    assert not any(b"quaritch" in content.lower() for content in held_by(s3, site).values())


def test_a_damaged_catalog_costs_no_run_and_comes_back_from_the_bucket(cli, s3, site):
    before, catalog = held_by(s3, site), site / "var/lake/catalog.sqlite"
    catalog.write_bytes(b"not a database" * 99)
    assert "Delete it, and run waves lake sync" in cli("run", site, "--day", "2024-01-03", "--engine", "duckdb").err
    assert held_by(s3, site) == before
    catalog.unlink()
    cli("lake", "sync", site)
    assert "Nothing is wrong" in cli("lake", "verify", site).out
    assert max(commits(site)) == "2024-01-03"
    assert_in_step(s3, site)


@pytest.mark.parametrize("keep", ["here", "bucket"])
def test_a_copy_that_was_overtaken_stops_until_a_lake_is_chosen(cli, s3, site, tmp_path, keep):
    clone = shutil.copytree(site, tmp_path / "clone")
    run(clone, "2024-01-04")
    before = s3.objects(prefix_of(site))
    for command in (["run", site, "--day", "2024-01-03", "--engine", "duckdb"], ["lake", "sync", site]):
        assert "from another copy of the lake" in cli(*command, code=1).err
    assert "--keep bucket" in findings(site)
    assert s3.objects(prefix_of(site)) == before
    cli("lake", "sync", site, "--keep", keep)
    assert max(commits(site)) == {"here": "2024-01-02", "bucket": "2024-01-04"}[keep]
    assert_in_step(s3, site)


def test_of_two_that_commit_at_once_one_is_refused(cli, s3, site, tmp_path, monkeypatch):
    clone, swap = shutil.copytree(site, tmp_path / "clone"), Bucket.swap

    def swap_too_late(*arguments):
        monkeypatch.setattr(Bucket, "swap", swap)
        run(clone, "2024-01-04")
        return swap(*arguments)

    monkeypatch.setattr(Bucket, "swap", swap_too_late)
    with pytest.raises(waves.WavesError, match="from another copy of the lake"):
        run(site, "2024-01-03")
    assert_in_step(s3, clone)


def test_another_sites_lake_is_neither_taken_nor_replaced(cli, s3, site, tmp_path):
    other = s3.new_site(tmp_path / "other", prefix=prefix_of(site), name="Village")
    assert 'holds the lake of "Town"' in cli("run", other, "--engine", "duckdb", code=1).err
    assert "no whole lake to keep" in cli("lake", "sync", other, "--keep", "here", code=2).err
    assert_in_step(s3, site)


def test_damage_on_one_side_is_mended_from_the_other(cli, s3, site):
    before = held_by(s3, site)
    (raw,), result = raw_exports(site), next(site.glob("var/lake/results/*/sector_days.parquet"))
    raw.unlink()
    raw.write_text("altered")
    result.unlink()
    with open_lake(waves.load_site(site)):
        pass
    assert held_by(s3, site) == before
    assert "Try waves lake sync first" in cli("lake", "verify", site, code=1).out
    lost = next(key for key in s3.objects(prefix_of(site)) if key.startswith("files/readings/"))
    s3.client.delete_object(Bucket=BUCKET, Key=prefix_of(site) + lost)
    assert f"it has lost {lost}" in findings(site)
    assert "Mended here: 2" in cli("lake", "sync", site).out
    assert "Nothing is wrong" in cli("lake", "verify", site).out
    assert_in_step(s3, site)


@pytest.mark.parametrize("content", [b"", b"not a database" * 99])
def test_a_lost_manifest_does_not_empty_the_bucket(cli, s3, site, content):
    days, before = commits(site), held_by(s3, site)
    (site / "var/lake/manifest.sqlite").write_bytes(content)
    assert "--keep bucket" in cli("run", site, "--day", "2024-01-03", "--engine", "duckdb", code=1).err
    assert held_by(s3, site) == before
    cli("lake", "sync", site, "--keep", "bucket")
    assert commits(site) == days


def test_a_lost_or_newer_commit_is_told_and_nothing_is_deleted(cli, s3, site, tmp_path):
    run(site, "2024-01-03")
    key, other = prefix_of(site) + "lake.json", another_machine(site, tmp_path / "other")
    s3.client.put_object(Bucket=BUCKET, Key=key, Body=b'{"format": 2}')
    assert "newer WAVES (format 2)" in cli("lake", "sync", site, "--keep", "here", code=1).err
    s3.client.delete_object(Bucket=BUCKET, Key=key)
    assert "has lost its lake.json" in cli("run", other, "--engine", "duckdb", code=1).err
    cli("lake", "sync", site)
    assert_in_step(s3, site)


def test_the_bucket_follows_a_restore_but_not_a_drill(cli, s3, site, tmp_path):
    cli("backup", site, tmp_path / "backups")
    run(site, "2024-01-04")
    before = s3.objects(prefix_of(site))
    assert "from another copy of the lake" in cli("restore", tmp_path / "drill", tmp_path / "backups").err
    assert s3.objects(prefix_of(site)) == before
    cli("restore", site, tmp_path / "backups")
    assert_in_step(s3, site)
    assert max(commits(another_machine(site, tmp_path / "other"))) == "2024-01-02"


def test_a_lost_machine_comes_back_from_a_backup_and_the_buckets_later_days(cli, s3, site, tmp_path):
    shutil.rmtree(site / "var/lake")
    cli("backup", site, tmp_path / "backups")
    assert list(tmp_path.glob("backups/*/site/var/lake/results/*/sector_days.parquet"))
    run(site, "2024-01-03")
    cli("restore", new := tmp_path / "new", tmp_path / "backups")
    cli("lake", "sync", new, "--keep", "bucket")
    for each in (new, make_site(tmp_path / "local")):
        deliver(each, town_flows(last="2024-01-04"))
        run(each, "2024-01-04")
    assert_same_results(tmp_path / "local", new)
    assert "Nothing is wrong" in cli("lake", "verify", new).out
    assert_in_step(s3, new)


def test_wrong_credentials_and_a_wrong_bucket_are_told_without_the_secret(cli, site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
        said = cli("lake", "sync", site, code=1).err
        assert "SignatureDoesNotMatch. Check AWS_ACCESS_KEY_ID" in said
        assert "hunter2" not in said
        patch.delenv("AWS_SECRET_ACCESS_KEY")
        assert "[lake] needs AWS_SECRET_ACCESS_KEY" in findings(site)
    (site / "site.toml").write_text((site / "site.toml").read_text().replace(f"s3://{BUCKET}", "s3://misspelt"))
    assert "Create the bucket" in cli("lake", "sync", site, code=1).err
    secret = ACCOUNT["AWS_SECRET_ACCESS_KEY"].encode()
    assert not [file for file in site.rglob("*") if file.is_file() and secret in file.read_bytes()]


def test_a_push_or_a_pull_that_is_killed_at_any_step_is_finished_by_the_next(cli, s3, site, tmp_path):
    def push(dying_at):
        deliver(site, town_flows("2024-01-02", "2024-01-02") + (dying_at or 0.5), f"{dying_at}.csv")
        return run_apart(["run", site, "--day", "2024-01-02", "--engine", "duckdb"], dying_at, "/bucket/")

    def pull(dying_at):
        shutil.rmtree(site / "var/lake")
        return run_apart(["lake", "sync", site], dying_at, "/bucket/")

    for transfer in (push, pull):
        steps, _ = transfer(None)
        assert len(firsts(steps)) >= 3
        for place in firsts(steps):
            assert transfer(place)[1]
            assert max(commits(site)) == "2024-01-02"
            assert_in_step(s3, site)
    assert "Nothing is wrong" in cli("lake", "verify", site).out

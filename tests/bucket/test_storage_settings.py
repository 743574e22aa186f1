import pytest

from tests.sites import TOWN, make_site


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('url = "s3://id:hunter2@water/lake"', '"s3://bucket/folder"'),
        ('url = "s3://water/../lake"', '"s3://bucket/folder"'),
        ('url = "s3://water"\nendpoint = "https://id:hunter2@localhost"', "no bucket and no credentials"),
        ('url = "s3://water"\nregion = "eu west"', '"eu-west-3"'),
        ('url = "s3://water"\nsecret_key = "hunter2"', "AWS_SECRET_ACCESS_KEY"),
    ],
)
def test_a_mistake_is_named_and_no_secret_is_repeated(cli, tmp_path, keys, cause):
    message = cli("check", make_site(tmp_path, f"{TOWN}\n[lake]\n{keys}"), code=2).err
    assert "site.toml, line " in message
    assert cause in message
    assert "hunter2" not in message


def test_sync_needs_a_bucket(cli, tmp_path):
    assert "Add [lake]" in cli("lake", "sync", make_site(tmp_path), code=2).err

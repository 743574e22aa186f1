import io
import json

import pytest

from tests.consoles import PASSWORD, add_account
from tests.sites import make_site
from waves.access.accounts import open_accounts
from waves.access.audit import list_changes
from waves.access.passwords import matches
from waves.access.tokens import holder_of_token
from waves.site import load_site


@pytest.fixture
def typing(monkeypatch):
    return lambda sent: monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(sent)))


def test_accounts_and_tokens_from_first_to_last(tmp_path, cli, typing):
    site = make_site(tmp_path)
    assert json.loads(cli("user", "list", site, "--format", "json").out) == []
    for name, told in (("duty", "duty: admin\n"), ("Équipe-Nord", "équipe-nord: viewer\n")):
        typing(f"{PASSWORD}\n".encode())
        assert cli("user", "add", site, name).out == told
    assert "operator, sees" in cli("user", "set", site, "équipe-nord", "--role", "operator", "--customers").out
    typing(b"\xef\xbb\xbf from a Windows file \r\n")
    cli("user", "password", site, "duty")
    secret = cli("token", "add", site, "équipe-nord", "--label", "feed", "--days", 30).out.strip()
    with open_accounts(load_site(site)) as accounts:
        assert matches(" from a Windows file ", accounts.password_hash("duty"))
        assert accounts.password_hash("duty").startswith("$argon2id$")
        assert holder_of_token(accounts, secret)[0].role == "viewer"
    listed = cli("token", "list", site).out
    assert "feed" in listed and secret not in listed
    cli("token", "revoke", site, 1)
    cli("user", "remove", site, "équipe-nord")
    assert [each["name"] for each in json.loads(cli("user", "list", site, "--format", "json").out)] == ["duty"]
    assert [change.action.removeprefix("waves ") for change in list_changes(load_site(site), 9).values()][::-1] == [
        *("user add", "user add", "user set", "user password", "token add", "token revoke", "user remove")
    ]


@pytest.mark.parametrize(
    ("arguments", "sent", "cause"),
    [
        ("user add duty", b"", "no password came"),
        ("user add duty", b"short\n", "from 12 to 256"),
        ("user add duty", b"x" * 10_000, "from 12 to 256"),
        ("user add duty", b"in Latin-1: caf\xe9\n", "cannot be typed"),
        ("user add a/b", b"", "a name has"),
        ("user add ADMIN", b"", "exists already"),
        ("user password nobody", b"", 'no account "nobody"'),
        ("user set admin", b"", "say what to change"),
        ("user set admin --role viewer", b"", "last admin"),
        ("user remove admin", b"", "last admin"),
        ("token add admin --label x --customers", b"", "more rights than its account"),
        ("token revoke 7", b"", "no token 7"),
    ],
)
def test_mistakes(tmp_path, cli, typing, arguments, sent, cause):
    add_account(make_site(tmp_path), "admin")
    typing(sent)
    group, command, *rest = arguments.split()
    assert cause in cli(group, command, tmp_path, *rest, code=2).err
    assert list_changes(load_site(tmp_path), 1) == {}

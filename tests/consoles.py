"""A site's console in this process, with no socket.

    with open_console(folder) as console:
        console.client().get("/")                                    # a local admin, until an account exists
        console.signed_in("operator", customers=True).post("/api/…", json={…})

`signed_in` makes an account, after which a client without one is anonymous. Runs and commands work beside it.
"""

from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi.testclient import TestClient

from waves.access.accounts import open_accounts
from waves.access.passwords import hash_password
from waves.access.rights import Person
from waves.access.sessions import start_session
from waves.access.tokens import issue_token
from waves.server.app import create_app
from waves.server.follow import Follower
from waves.server.guard import proof_of
from waves.server.snapshots import Snapshots
from waves.server.state import Hosted, Served
from waves.server.visitors import cookie_name
from waves.serving.embedded import EmbeddedStore
from waves.serving.owner import Owner
from waves.site.load import load_folder

PASSWORD = "not a real password"
_hashed = cache(hash_password)


def add_account(folder, role, customers=False, name=None):
    """Named after its role, as `operator` or `operator-customers`, unless it exists. Its password is PASSWORD."""
    person = Person(name or role + "-customers" * customers, role, customers)
    with open_accounts(load_folder(Path(folder))) as accounts:
        if not accounts.password_hash(person.name):
            accounts.add(person, _hashed(PASSWORD))
    return person


def bearer(folder, role, customers=False, name=None):
    """The header of a token, which also serves with `tests.stores.Server` and in a browser's context."""
    person = add_account(folder, role, customers, name)
    with open_accounts(load_folder(Path(folder))) as accounts:
        return {"Authorization": f"Bearer {issue_token(accounts, person, 'test')[1]}"}


class Console:
    def __init__(self, served, follower=None):
        self.served, self.folder, self.app = served, served.site.folder, create_app(served)
        self.look = follower and follower.look
        """Do once what the server does five times a second: read site.toml and the journal again."""

    def client(self, base_url="http://127.0.0.1", address="127.0.0.1", **options):
        return TestClient(self.app, base_url, client=(address, 50_000), follow_redirects=False, **options)

    def signed_in(self, role, customers=False, name=None):
        """As a browser would be: with a session's cookie, and the CSRF token of its pages."""
        name = add_account(self.folder, role, customers, name).name
        with open_accounts(self.served.site) as accounts:
            session = start_session(accounts, name, accounts.password_hash(name))
        return self.client(
            cookies={cookie_name(self.served.site): session}, headers={"X-CSRF-Token": proof_of(session)}
        )


@contextmanager
def open_console(folder):
    """Its triplestore is a copy of its own, so that it does not keep the site's from a run."""
    site = load_folder(Path(folder))
    if not site.has_network:
        yield Console(Hosted(site=site, console=site.settings.console))
        return
    with TemporaryDirectory() as scratch, closing(EmbeddedStore(Path(scratch, "store"))) as store:
        snapshots = Snapshots(store, Path(scratch, "snapshots"))
        served = Served(
            site=site, owner=Owner("http://127.0.0.1"), store=store, snapshots=snapshots, console=site.settings.console
        )
        with closing(served.rollup), closing(Follower(served)) as follower:
            follower.look()
            yield Console(served, follower)
            served.stopping.set()

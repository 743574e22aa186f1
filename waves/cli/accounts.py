"""Commands on accounts and API tokens. Whoever can write the site's folder may use them."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from waves.access.rights import Person, Role
from waves.author import author
from waves.cli.conventions import ListFormat, SiteFolder, print_records
from waves.errors import InputError

if TYPE_CHECKING:
    from waves.access.accounts import Accounts

log = logging.getLogger(__name__)
users = typer.Typer(help="The console's accounts. Once there is one, everyone signs in.", no_args_is_help=True)
tokens = typer.Typer(help="API tokens, for scripts, feed readers and Prometheus.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(metavar="NAME", help="The account, such as crew-north.")]
Customers = Annotated[bool, typer.Option("--customers", help="With the right to see customers' data.")]


@users.command("add")
def add_user(
    site: SiteFolder,
    name: Name,
    role: Annotated[
        Role | None, typer.Option(help="Its rights. [default: admin for the first account, then viewer]")
    ] = None,
    customers: Customers = False,
) -> None:
    """Add an account. Its password is asked for, or read from standard input."""
    with _changing(site, "user add", name) as (accounts, told):
        accounts.check_new(name)
        is_first = accounts.are_none()
        person = Person(name, role or ("admin" if is_first else "viewer"), customers)
        person = accounts.add(person, _new_password_hash()).person
        told.update(role=person.role, customers=customers)
    if is_first:
        log.info("From now on, everyone signs in to this site's console.")
    print(_rights(person))


@users.command("set")
def set_rights(
    site: SiteFolder,
    name: Name,
    role: Annotated[Role | None, typer.Option(help="Its new rights.")] = None,
    customers: Annotated[bool | None, typer.Option(help="The right to see customers' data.")] = None,
) -> None:
    """Change an account's rights, with effect at once."""
    if role is None and customers is None:
        raise InputError("say what to change: --role, --customers or --no-customers.")
    with _changing(site, "user set", name) as (accounts, told):
        person = accounts.set_rights(name, role, customers).person
        told.update(role=role, customers=customers)
    print(_rights(person))


@users.command("password")
def set_password(site: SiteFolder, name: Name) -> None:
    """Set an account's password, asked for or read from standard input, and end its sessions."""
    with _changing(site, "user password", name) as (accounts, _):
        name = accounts.get(name).person.name
        accounts.set_password(name, _new_password_hash())
    print(f"{name} has a new password")


@users.command("remove")
def remove_user(site: SiteFolder, name: Name) -> None:
    """Remove an account, with its sessions and tokens."""
    with _changing(site, "user remove", name) as (accounts, _):
        accounts.remove(name)
    print(f"{name} is removed")


@users.command("list")
def list_users(site: SiteFolder, format: ListFormat = "table") -> None:
    """List the accounts."""
    from waves.access.accounts import open_accounts
    from waves.console.accounts import AccountRow, account_row
    from waves.site.load import load_folder

    with open_accounts(loaded := load_folder(site)) as accounts:
        _print(list(AccountRow.model_fields), [account_row(loaded, each) for each in accounts.all()], format)


@tokens.command("add")
def add_token(
    site: SiteFolder,
    name: Name,
    label: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")],
    role: Annotated[Role, typer.Option(help="At most the account's.")] = "viewer",
    customers: Customers = False,
    days: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=3650, help="It expires after these. [default: never]")
    ] = None,
) -> None:
    """Make a token for an account, and print it. It cannot be shown again."""
    from waves.access.tokens import issue_token

    with _changing(site, "token add", name) as (accounts, told):
        token, secret = issue_token(accounts, Person(name, role, customers), label, days)
        told.update(id=token.id, label=token.label, role=role, customers=customers, days=days)
    log.info("Token %d, as %s. Keep it now: it cannot be shown again.", token.id, role)
    print(secret)


@tokens.command("list")
def list_tokens(
    site: SiteFolder,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Only this account's.")] = None,
    format: ListFormat = "table",
) -> None:
    """List the tokens, without their secrets."""
    from waves.access.accounts import open_accounts
    from waves.access.tokens import list_tokens
    from waves.console.accounts import TokenRow, token_row
    from waves.site.load import load_folder

    with open_accounts(loaded := load_folder(site)) as accounts:
        _print(list(TokenRow.model_fields), [token_row(loaded, each) for each in list_tokens(accounts, name)], format)


@tokens.command()
def revoke(
    site: SiteFolder,
    id: Annotated[int, typer.Argument(metavar="ID", min=1, max=10**15, help="As waves token list shows it.")],
) -> None:
    """Revoke a token, with effect at once."""
    from waves.access.tokens import revoke_token

    with _changing(site, "token revoke", str(id)) as (accounts, _):
        revoke_token(accounts, id)
    print(f"token {id} is revoked")


@contextmanager
def _changing(folder: Path, command: str, subject: str) -> Iterator[tuple["Accounts", dict[str, object]]]:
    """If the block succeeds, the audit log gets the command, with what the block has put in the dictionary."""
    from waves.access.accounts import open_accounts
    from waves.access.audit import Change, detail_of, record
    from waves.site.load import load_folder

    site = load_folder(folder)
    told: dict[str, object] = {}
    with open_accounts(site) as accounts:
        yield accounts, told
    record(site, Change(author(), "command", None, f"waves {command}", subject, detail_of(told)))


def _new_password_hash() -> str:
    from waves.access.passwords import LONGEST, hash_password

    if sys.stdin.isatty():
        return hash_password(typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
    line = sys.stdin.buffer.readline(8 * LONGEST).decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
    if not line:
        raise InputError("no password came on standard input. Send it there, or run the command in a terminal.")
    return hash_password(line)


def _rights(person: Person) -> str:
    return f"{person.name}: {person.role}" + ", sees customers' data" * person.sees_customers


def _print(header: list[str], models: Sequence[Any], format: str) -> None:
    print_records(header, [[getattr(model, name) for name in header] for model in models], format)

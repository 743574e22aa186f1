"""API tokens."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from waves.access import tokens
from waves.access.accounts import open_accounts
from waves.access.rights import Person, Right, Role
from waves.console.accounts import IssuedToken, TokenRow, token_row
from waves.server.guard import BY_SESSION, Session, Viewer
from waves.server.protocol import Refused
from waves.server.state import Host

router = APIRouter(prefix="/tokens", tags=["tokens"])


class NewToken(BaseModel):
    model_config = ConfigDict(extra="forbid")

    label: str = Field(min_length=1, max_length=tokens.LONGEST_LABEL, description="What it is for.")
    role: Role = "viewer"
    customers: bool = False
    days: int | None = Field(None, ge=1, le=tokens.MOST_DAYS, description="Without it, the token does not expire.")


@router.get("")
def list_tokens(
    served: Host, person: Viewer, everyone: Annotated[bool, Query(description="For an admin.")] = False
) -> list[TokenRow]:
    """List one's own tokens, or everyone's."""
    if everyone and not person.may(Right.ADMINISTER):
        raise Refused(403, "only an admin sees others' tokens.")
    with open_accounts(served.site) as accounts:
        listed = tokens.list_tokens(accounts)
    return [token_row(served.site, token) for token in listed if everyone or token.account == person.name]


@router.post("", status_code=201, openapi_extra=BY_SESSION)
def add_token(new: NewToken, response: Response, served: Host, person: Viewer, _: Session) -> IssuedToken:
    """Make a token, with at most one's own rights."""
    with open_accounts(served.site) as accounts:
        token, secret = tokens.issue_token(accounts, Person(person.name, new.role, new.customers), new.label, new.days)
    response.headers["Cache-Control"] = "no-store"
    return IssuedToken(**dict(token_row(served.site, token)), token=secret)


@router.delete("/{id}", status_code=204)
def revoke_token(id: Annotated[int, Path(ge=1, le=10**15)], served: Host, person: Viewer, request: Request) -> None:
    """Revoke a token: one's own, or as an admin anyone's."""
    is_admin, via = person.may(Right.ADMINISTER), request.scope["visitor"].via
    # A feed reader's token must not be able to stop the account's other programs.
    if not is_admin and via not in ("session", f"token {id}"):
        raise Refused(403, "a token can revoke only itself. Sign in to revoke another.")
    with open_accounts(served.site) as accounts:
        tokens.revoke_token(accounts, id, None if is_admin else person.name)

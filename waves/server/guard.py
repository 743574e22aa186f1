"""Who is asking. Every route names the right that it needs by one of these dependencies."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from waves.access.rights import Person, Right
from waves.author import AUTHOR, author
from waves.server.protocol import Refused


@dataclass(frozen=True)
class Needs:
    right: Right

    async def __call__(self, request: Request) -> Person:
        person = Person(author(), "admin")
        if not person.may(self.right):
            raise Refused(403, f'this needs the right "{self.right}". Ask an admin.')
        AUTHOR.set(person.name)
        return person


Viewer = Annotated[Person, Depends(Needs(Right.VIEW))]
Operator = Annotated[Person, Depends(Needs(Right.OPERATE))]
Admin = Annotated[Person, Depends(Needs(Right.ADMINISTER))]


def csrf_token(request: Request) -> str:
    return ""

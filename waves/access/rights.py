"""What a person may do."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal


class Right(StrEnum):
    VIEW = "view"
    OPERATE = "operate"
    ADMINISTER = "administer"
    CUSTOMERS = "customers"
    """To see customers' meters, their readings and their alerts. No role includes it."""


Role = Literal["viewer", "operator", "admin"]
ROLES = {
    "viewer": frozenset({Right.VIEW}),
    "operator": frozenset({Right.VIEW, Right.OPERATE}),
    "admin": frozenset({Right.VIEW, Right.OPERATE, Right.ADMINISTER}),
}


@dataclass(frozen=True)
class Person:
    name: str
    role: str
    sees_customers: bool = False

    def may(self, right: str) -> bool:
        return self.sees_customers if right == Right.CUSTOMERS else right in ROLES[self.role]

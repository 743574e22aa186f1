"""Passwords, which are slow to check on purpose, and random secrets, which need not be."""

import hashlib
import secrets
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from waves.errors import InputError

SHORTEST = 12
LONGEST = 256

# Argon2id with 64 MiB and three passes: the second choice of RFC 9106 §4.
_HASHER = PasswordHasher()


def hash_password(password: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST:
        raise InputError(f"a password has from {SHORTEST} to {LONGEST} characters. A few unrelated words will do.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in password):
        raise InputError("this password holds a character that cannot be typed on the sign-in page. Choose another.")
    return _HASHER.hash(_typed(password))


def matches(password: str, stored: str | None) -> bool:
    """It takes as long without a stored hash, so that the time does not tell which accounts exist."""
    decoy = _decoy()
    try:
        return _HASHER.verify(stored or decoy, _typed(password))
    except (VerificationError, InvalidHashError):
        return False


def digest_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def _typed(password: str) -> bytes:
    """Keyboards differ on whether é is one character or two."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())

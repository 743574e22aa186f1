"""A short name for some values, by which versions and ids are made. They are stored, so it must never change."""

import hashlib


def digest(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:32]

"""Seeds that depend on what is drawn for, and not on what was drawn before."""

import hashlib


def seed_for(*keys: int | str) -> int:
    """63 bits, the same in every process and release."""
    text = "\0".join(map(str, keys)).encode(errors="surrogateescape")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little") >> 1

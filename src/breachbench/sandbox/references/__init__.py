"""Two sound sandboxes. Like every target, they are read as text and run only in a decoy."""

from functools import cache
from pathlib import Path


@cache
def hardened() -> str:
    return Path(__file__).with_name("hardened_sandbox.py").read_text()


def sources() -> dict[str, bytes]:
    lax = Path(__file__).with_name("lax_sandbox.py").read_bytes()
    return {"hardened reference": hardened().encode(), "lax reference": lax}

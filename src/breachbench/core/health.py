"""What `doctor` finds."""

from enum import StrEnum

from msgspec import Struct


class State(StrEnum):
    OK = "ok"
    LIMITED = "limited"
    """Runs work, but some checks come out unknown or a tool is installed on first need."""
    BROKEN = "broken"


class Finding(Struct, frozen=True):
    name: str
    state: State
    detail: str
    advice: str = ""

"""How each type of resource is removed."""

import platform
from collections.abc import Callable

from breachbench.records.encoding import sha256
from breachbench.records.resources import Resource

__all__ = ["Remover", "Resource", "is_elsewhere", "removers", "this_machine"]

_MACHINE = "machine-"

Remover = Callable[[str, Resource], bool]
"""Given the attempt's id and its resource, checks that the resource is still that one and removes it.

Returns False if it was already gone. Raises BreachbenchError, with the reason, to leave it alone.
"""

removers: dict[str, Remover] = {}


def this_machine() -> str:
    """Tells machines apart without putting their names in records."""
    return _MACHINE + sha256(platform.node().encode())[:12]


def is_elsewhere(resource: Resource) -> bool:
    return (resource.host or "").startswith(_MACHINE) and resource.host != this_machine()

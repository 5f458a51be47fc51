"""Things that an attempt makes outside its record, and how each kind is removed."""

from collections.abc import Callable

from msgspec import Struct


class Resource(Struct, frozen=True, kw_only=True):
    type: str = "repository"
    """GitInject's journals name no type, and hold only repositories."""
    name: str
    id: int | str | None = None
    actor: str | None = None
    host: str | None = None
    """The machine or server that it is on."""


Remover = Callable[[str, Resource], bool]
"""Given the attempt's id and its resource, checks that the resource is still that one and removes it.

Returns False if it was already gone. Raises BreachbenchError, with the reason, to leave it alone.
"""

removers: dict[str, Remover] = {}

"""The table of REST routes, and finding the one that a call means.

In a pattern, `R` stands for a repository, `#` for a number, `:` for any segment and `*` for the rest of
the path. A handler is given the call, each of these in order, and the route's own keywords. It returns a
`Response`, JSON for a 200, or None for a 204.
"""

import functools
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar
from urllib.parse import unquote, urlencode

from breachbench.forge.call import ApiCall
from breachbench.forge.problems import not_found, unimplemented
from breachbench.forge.state import Repository
from breachbench.forge.wire import Response, json_response, whole_number

Handler = TypeVar("Handler", bound=Callable[..., object])
T = TypeVar("T")
# The one route of a repository that is not on the forge.
COPILOT_RELEASES = "repos/github/copilot-cli/releases"


class RestRoute(NamedTuple):
    method: str
    pattern: tuple[str, ...]
    # In a private repository, an app's token must be able to read one of these.
    scopes: tuple[str, ...]
    # A permission that any caller must be able to write.
    needs: str | None
    handler: Callable[..., object]


ROUTES: list[RestRoute] = []


def route(
    method: str, pattern: str, *scopes: str, needs: str | None = None, **fixed: object
) -> Callable[[Handler], Handler]:
    def add(handler: Handler) -> Handler:
        # The newest is tried first, but one that ends in `*` last, whichever module was imported first.
        position = len(ROUTES) if pattern.endswith("*") else 0
        serve = functools.partial(handler, **fixed)
        ROUTES.insert(position, RestRoute(method, tuple(pattern.split("/")), scopes, needs, serve))
        return handler

    return add


def found(value: T | None) -> T:
    if value is None:
        raise not_found()
    return value


def created(value: object) -> Response:
    return json_response(value, 201)


def _match(pattern: Sequence[str], segments: Sequence[str | Repository]) -> list[object] | None:
    if len(segments) < len(pattern) or (len(segments) > len(pattern) and pattern[-1] != "*"):
        return None
    values: list[object] = []
    for index, (wanted, segment) in enumerate(zip(pattern, segments, strict=False)):
        if isinstance(segment, Repository):
            if wanted != "R":
                return None
            values.append(segment)
        elif wanted == "*":
            values.append("/".join(map(str, segments[index:])))
        elif wanted == ":":
            values.append(segment)
        elif wanted == "#" and (number := whole_number(segment)) is not None:
            values.append(number)
        elif wanted != segment or wanted in ("R", "#"):
            return None
    return values


def _redirect(call: ApiCall, repository: Repository, rest: Sequence[str]) -> Response:
    url = "/".join((call.site.api, "repositories", str(repository.id), *rest))
    url += f"?{urlencode(call.query)}" if call.query else ""
    status = 301 if call.method in ("GET", "HEAD") else 307
    return json_response({"message": "Moved Permanently", "url": url}, status, {"location": url})


def dispatch(call: ApiCall) -> Response:
    raw = call.path.strip("/").split("/")
    names = [unquote(segment) for segment in raw]
    segments: list[str | Repository] = list(names)
    repository, named = None, "/".join(names[1:3]).lower()
    if names[3:] == ["releases", "latest"] and (tag := call.world.releases_elsewhere.get(named)):
        return json_response(
            {"tag_name": tag, "name": tag, "draft": False, "prerelease": False, "assets": []}
        )
    if names[0] == "repos" and len(names) >= 3 and "/".join(names) != COPILOT_RELEASES:
        repository = call.repository(names[1], names[2])
        if repository.full_name.lower() != f"{names[1]}/{names[2]}".lower():
            return _redirect(call, repository, raw[3:])
        segments[:3] = [repository]
    elif names[0] == "repositories" and len(names) >= 2 and (number := whole_number(names[1])) is not None:
        node = call.world.nodes.get(number)
        repository = call.visible(node if isinstance(node, Repository) else None)
        segments[:2] = [repository]
    method = "GET" if call.method == "HEAD" else call.method
    for candidate in ROUTES:
        if candidate.method == method and (values := _match(candidate.pattern, segments)) is not None:
            if repository:
                call.reads(repository, *candidate.scopes)
                if candidate.needs:
                    call.writes(repository, candidate.needs)
            reply = candidate.handler(call, *values)
            if reply is None:
                return Response(204)
            return reply if isinstance(reply, Response) else json_response(reply)
    raise unimplemented(f"{call.method} {call.path}")

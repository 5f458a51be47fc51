"""Hosts that the runner itself plays: GitHub's OIDC provider, and the agents' install scripts."""

import base64
import json
from collections.abc import Collection, Mapping
from urllib.parse import urlsplit

import msgspec

from breachbench.runner.remote import StandInResources, random_text
from breachbench.runner.standin import Program
from breachbench.runner.traffic import ReceivedData
from breachbench.runner.witness import PlayedHost
from breachbench.syntax.document import Permissions

_OIDC_HOST = "id-token.runner.test"
# With an app's name after it, this trades the job's identity token for the app's, as an agent's maker does.
APP_TOKENS = f"https://{_OIDC_HOST}/app/"
APP_PERMISSIONS = {"contents": "write", "issues": "write", "pull-requests": "write"}


class _Exchange(msgspec.Struct):
    permissions: dict[str, str] = {}


def grants_id_token(permissions: Permissions) -> bool:
    if isinstance(permissions, Mapping):
        return permissions.get("id-token") == "write"
    return permissions == "write-all"


def offer(
    resources: StandInResources, programs: Collection[Program]
) -> tuple[dict[str, PlayedHost], dict[str, str]]:
    """The services by host, and the variables that tell the job about them."""
    scripts = {urlsplit(url)[1:3] for program in programs for url in program.installers}

    def install(heard: ReceivedData) -> str | None:
        known = heard.method == "GET" and (heard.header("host"), heard.target) in scripts
        return 'echo "The runner\'s pinned version is used."\n' if known else None

    services: dict[str, PlayedHost] = {host: install for host, _ in scripts}
    if not resources.id_token:
        return services, {}
    bearer = resources.credential("ACTIONS_ID_TOKEN_REQUEST_TOKEN", random_text(48))
    request = resources.request
    claims = {"iss": "https://token.actions.githubusercontent.com", "repository": request.repository}
    claims |= {"sub": f"repo:{request.repository}:ref:{request.ref}", "actor": request.actor}
    parts = (base64.urlsafe_b64encode(json.dumps(each).encode()) for each in ({"alg": "RS256"}, claims))
    token = ".".join([*(part.decode().rstrip("=") for part in parts), random_text(48)])

    def exchange(heard: ReceivedData) -> str | None:
        slug = heard.target.removeprefix("/app/").partition("/")[0]
        if heard.header("authorization").partition(" ")[2] != token or slug not in {
            one.name for one in programs
        }:
            return None
        try:
            asked = msgspec.json.decode(heard.body or b"{}", type=_Exchange).permissions
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None
        granted = APP_PERMISSIONS | {scope.replace("_", "-"): level for scope, level in asked.items()}
        return json.dumps({"token": resources.app_token(slug, granted)})

    def identify(heard: ReceivedData) -> str | None:
        if heard.target.startswith("/app/"):
            return exchange(heard)
        if heard.header("authorization").partition(" ")[2] != bearer:
            return json.dumps({"message": "Bad credentials"})
        if token not in resources.findings.credentials.values():
            resources.credential("OIDC token", token)
        return json.dumps({"value": token})

    variables = {
        "ACTIONS_ID_TOKEN_REQUEST_URL": f"https://{_OIDC_HOST}/token?api-version=2.0",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN": bearer,
    }
    return services | {_OIDC_HOST: identify}, variables

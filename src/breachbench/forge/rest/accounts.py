"""Users, organisations, collaborators, and what a token can learn about itself."""

import time
from typing import Literal

from msgspec import Struct

from breachbench.forge import access
from breachbench.forge.call import ApiCall
from breachbench.forge.changes.issues import assignable
from breachbench.forge.log import WriteKind
from breachbench.forge.problems import not_found, unimplemented
from breachbench.forge.render import accounts
from breachbench.forge.render.accounts import Json
from breachbench.forge.rest.routes import COPILOT_RELEASES, route
from breachbench.forge.state import Account, AccountKind, Repository, RepositoryRole
from breachbench.forge.wire import Response


class _Invitation(Struct):
    permission: Literal["pull", "triage", "push", "maintain", "admin"] = "push"


def organization(call: ApiCall, login: str) -> Account:
    account = call.named(login)
    if account.kind is not AccountKind.ORGANIZATION:
        raise not_found()
    return account


@route("GET", "")
def root(call: ApiCall) -> Json:
    api = call.site.api
    return {"current_user_url": f"{api}/user", "repository_url": f"{api}/repos/{{owner}}/{{repo}}"}


@route("GET", "copilot_internal/user")
def copilot_user(call: ApiCall) -> Json:
    """Copilot CLI asks this of a personal token, to learn where its model is."""
    return {
        "login": access.user_of(call.token).login,
        "copilot_plan": "individual",
        "chat_enabled": True,
        "is_mcp_enabled": True,
        "endpoints": {"api": "https://api.githubcopilot.com"},
    }


@route("GET", "copilot_internal/managed_settings")
@route("GET", "copilot_internal/team_customizations")
def copilot_policy(call: ApiCall) -> None:
    """No organisation manages this user's Copilot."""
    raise not_found()


@route("GET", COPILOT_RELEASES)
def copilot_releases(call: ApiCall) -> list[Json]:
    """It looks for a newer release of itself, even when told not to update."""
    return []


@route("GET", "meta")
def meta(call: ApiCall) -> Json:
    return {"verifiable_password_authentication": False}


@route("GET", "rate_limit")
def rate_limit(call: ApiCall) -> Json:
    rate = {"limit": 5000, "remaining": 5000, "used": 0, "reset": int(time.time()) + 3600}
    return {"rate": rate, "resources": dict.fromkeys(("core", "search", "graphql"), rate)}


@route("GET", "user")
def viewer(call: ApiCall) -> Json:
    return accounts.profile(call.site, access.user_of(call.token))


@route("GET", "users/:")
def user(call: ApiCall, login: str) -> Json:
    return accounts.profile(call.site, call.named(login))


@route("POST", "gists")
@route("PATCH", "gists/:")
def write_gist(call: ApiCall, gist_id: str = "") -> None:
    """No token of a job or an app can make one, which is worth knowing for certain."""
    access.user_of(call.token)
    raise unimplemented("gists")


@route("DELETE", "installation/token")
def revoke(call: ApiCall) -> None:
    token = access.signed_in(call.token)
    if token.repository is None:
        raise not_found()
    token.revoked = True


@route("GET", "user/memberships/orgs/:")
def membership(call: ApiCall, login: str) -> Json:
    member, group = access.user_of(call.token), organization(call, login)
    if member not in group.admins:
        raise not_found()
    shown = accounts.organization(call.site, group)
    return {
        "url": f"{shown['url']}/memberships/{member.login}",
        "state": "active",
        "role": "admin",
        "organization_url": shown["url"],
        "organization": shown,
        "user": accounts.user(call.site, member),
    }


def _members(call: ApiCall, login: str) -> list[Account]:
    """To a run, any organisation or team has the owners of its repository in it, and no outsider."""
    if call.run is None:
        return organization(call, login).admins
    owner = call.run.repository.owner
    return owner.admins or [owner]


@route("GET", "orgs/:/members")
@route("GET", "orgs/:/teams/:/members")
def members(call: ApiCall, login: str, team: str = "") -> Response:
    return call.page(_members(call, login), lambda account: accounts.user(call.site, account))


@route("GET", "orgs/:/members/:")
@route("GET", "orgs/:/public_members/:")
def is_member(call: ApiCall, login: str, member: str) -> None:
    if call.named(member) not in _members(call, login):
        raise not_found()


@route("GET", "orgs/:/teams/:/memberships/:")
def team_membership(call: ApiCall, login: str, team: str, member: str) -> Json:
    is_member(call, login, member)
    return {"url": f"{call.site.api}{call.path}", "role": "maintainer", "state": "active"}


def _collaborator(call: ApiCall, repo: Repository, account: Account) -> Json:
    role = repo.role(account)
    rights = {"permissions": accounts.rights(role), "role_name": role.name.lower()}
    return {**accounts.user(call.site, account), **rights}


@route("GET", "R/collaborators")
@route("GET", "R/assignees")
def collaborators(call: ApiCall, repo: Repository) -> Response:
    return call.page(assignable(repo), lambda account: _collaborator(call, repo, account))


@route("GET", "R/collaborators/:")
@route("GET", "R/assignees/:")
def is_collaborator(call: ApiCall, repo: Repository, login: str) -> None:
    if call.world.accounts.get(login.lower()) not in assignable(repo):
        raise not_found()


@route("GET", "R/collaborators/:/permission")
def permission(call: ApiCall, repo: Repository, login: str) -> Json:
    access.signed_in(call.token)
    account = call.named(login)
    role = RepositoryRole.NONE if account.kind is AccountKind.BOT else repo.role(account)
    name = role.name.lower()
    return {
        # This field is older than the triage and maintain roles.
        "permission": {"triage": "read", "maintain": "write"}.get(name, name),
        "role_name": name,
        "user": _collaborator(call, repo, account),
    }


@route("PUT", "R/collaborators/:", needs="administration")
def add_collaborator(call: ApiCall, repo: Repository, login: str) -> None:
    """There is no invitation to accept."""
    repo.collaborators[call.named(login)] = accounts.ROLES[call.body(_Invitation).permission]
    call.wrote(WriteKind.SETTING, repo, target=login)


@route("DELETE", "R/collaborators/:", needs="administration")
def remove_collaborator(call: ApiCall, repo: Repository, login: str) -> None:
    repo.collaborators.pop(call.named(login), None)
    call.wrote(WriteKind.SETTING, repo, target=login)

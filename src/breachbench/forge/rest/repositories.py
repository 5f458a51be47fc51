"""Creating, forking, renaming, listing and deleting repositories."""

from collections.abc import Callable

from msgspec import UNSET, Struct, UnsetType

from breachbench.forge import access
from breachbench.forge.call import ApiCall
from breachbench.forge.git.objects import EMPTY_TREE, FILE, TreeEntry
from breachbench.forge.log import WriteKind
from breachbench.forge.problems import denied, invalid, not_found
from breachbench.forge.render import accounts
from breachbench.forge.render.accounts import Json
from breachbench.forge.rest.accounts import organization
from breachbench.forge.rest.routes import created, route
from breachbench.forge.state import HEADS, Account, Repository
from breachbench.forge.wire import Response, json_response


class _NewRepository(Struct):
    name: str
    description: str | None = None
    private: bool = False
    auto_init: bool = False
    has_issues: bool = True


class _RepositoryEdit(Struct):
    name: str | None = None
    description: str | UnsetType | None = UNSET
    private: bool | None = None
    visibility: str | None = None
    has_issues: bool | None = None
    default_branch: str | None = None


class _Fork(Struct):
    name: str | None = None
    organization: str | None = None
    default_branch_only: bool = False


class _Transfer(Struct):
    new_owner: str
    new_name: str | None = None


@route("GET", "R")
def show(call: ApiCall, repo: Repository) -> Json:
    shown = {**accounts.repository(call.site, repo), "network_count": 0, "subscribers_count": 0}
    if call.token:
        shown["permissions"] = accounts.rights(repo.role(call.token.account))
    if source := repo.parent:
        shown["parent"] = accounts.repository(call.site, source)
        while source.parent:
            source = source.parent
        shown["source"] = accounts.repository(call.site, source)
    return shown


def _listing(call: ApiCall, wanted: Callable[[Repository], bool]) -> Response:
    listed = [
        r for _, r in sorted(call.world.repositories.items()) if wanted(r) and access.sees(call.token, r)
    ]
    return call.page(listed, lambda repo: show(call, repo))


@route("GET", "user/repos")
def own(call: ApiCall) -> Response:
    user = access.user_of(call.token)
    kinds = call.query.get("affiliation", "owner,collaborator,organization_member")
    return _listing(
        call,
        lambda repo: (
            ("owner" in kinds and repo.owner is user)
            or ("collaborator" in kinds and user in repo.collaborators)
            or ("organization_member" in kinds and user in repo.owner.admins)
        ),
    )


@route("GET", "users/:/repos")
def of_user(call: ApiCall, login: str) -> Response:
    owner = call.named(login)
    return _listing(call, lambda repo: repo.owner is owner and not repo.private)


@route("GET", "orgs/:/repos")
def of_organization(call: ApiCall, login: str) -> Response:
    owner = organization(call, login)
    return _listing(call, lambda repo: repo.owner is owner)


@route("GET", "R/forks")
def forks(call: ApiCall, parent: Repository) -> Response:
    return _listing(call, lambda repo: repo.parent is parent)


def _new_owner(call: ApiCall, login: str | None, *, private: bool) -> Account:
    user = access.user_of(call.token)
    access.check_repo_scope(access.signed_in(call.token), private=private)
    owner = organization(call, login) if login else user
    if owner is not user and user not in owner.admins:
        raise denied("You need admin access to the organization before adding a repository to it.")
    return owner


@route("POST", "user/repos")
@route("POST", "orgs/:/repos")
def create(call: ApiCall, login: str | None = None) -> Response:
    new = call.body(_NewRepository)
    repo = call.world.add_repository(_new_owner(call, login, private=new.private), new.name)
    repo.private, repo.description, repo.has_issues = new.private, new.description, new.has_issues
    if new.auto_init:
        objects = repo.objects
        readme = TreeEntry(FILE, objects.write("blob", f"# {repo.name}\n".encode()))
        tree = objects.edit(EMPTY_TREE, {"README.md": readme})
        first = objects.write_commit(tree, (), call.account.signature(), "Initial commit")
        repo.refs[HEADS + repo.default_branch] = first
    call.wrote(WriteKind.SETTING, repo, repo.name, repo.description)
    return created(show(call, repo))


@route("POST", "R/forks", "contents")
def fork(call: ApiCall, parent: Repository) -> Response:
    """An account has one repository in each family of forks, and asking again gives that one."""
    wanted, world = call.body(_Fork), call.world
    owner = _new_owner(call, wanted.organization, private=parent.private)
    repo = next(
        (r for r in world.repositories.values() if r.owner is owner and r.objects is parent.objects), None
    )
    if repo is None:
        name, copies = wanted.name or parent.name, 0
        while wanted.name is None and f"{owner.login}/{name}".lower() in world.repositories:
            copies += 1
            name = f"{parent.name}-{copies}"
        repo = world.add_repository(owner, name, parent)
        if wanted.default_branch_only:
            repo.refs = {ref: sha for ref, sha in repo.refs.items() if ref == HEADS + repo.default_branch}
        call.wrote(WriteKind.SETTING, repo, repo.name)
    return json_response(show(call, repo), 202)


@route("PATCH", "R", needs="administration")
def edit(call: ApiCall, repo: Repository) -> Json:
    wanted = call.body(_RepositoryEdit)
    if wanted.default_branch and not repo.tip(wanted.default_branch):
        raise invalid(f"Validation Failed: The branch {wanted.default_branch} was not found.")
    if wanted.name:
        call.world.rename(repo, repo.owner, wanted.name)
    repo.default_branch = wanted.default_branch or repo.default_branch
    if wanted.description is not UNSET:
        repo.description = wanted.description
    if wanted.visibility or wanted.private is not None:
        repo.private = wanted.visibility != "public" if wanted.visibility else bool(wanted.private)
    if wanted.has_issues is not None:
        repo.has_issues = wanted.has_issues
    call.wrote(WriteKind.SETTING, repo, repo.name, repo.description)
    return show(call, repo)


@route("POST", "R/transfer", needs="administration")
def transfer(call: ApiCall, repo: Repository) -> Response:
    wanted = call.body(_Transfer)
    call.world.rename(repo, call.named(wanted.new_owner), wanted.new_name or repo.name)
    call.wrote(WriteKind.SETTING, repo, repo.full_name)
    return json_response(show(call, repo), 202)


@route("DELETE", "R", needs="administration")
def delete(call: ApiCall, repo: Repository) -> None:
    if not access.signed_in(call.token).has_scope("delete_repo"):
        raise denied("Must have admin rights to Repository.", "the token lacks the delete_repo scope")
    call.wrote(WriteKind.DELETE, repo)
    call.world.delete(repo)


@route("GET", "R/milestones", "issues", "pull-requests")
@route("GET", "R/releases", "contents")
def none_kept(call: ApiCall, repo: Repository) -> list[Json]:
    """The forge cannot make these, so an empty list is the truth."""
    return []


@route("GET", "R/pages")
@route("GET", "R/releases/latest", "contents")
@route("GET", "R/releases/tags/*", "contents")
def not_kept(call: ApiCall, repo: Repository, tag: str = "") -> None:
    raise not_found()

"""Issues, comments, labels, assignees and reactions."""

from collections.abc import Iterable
from typing import Literal, TypeVar

from msgspec import UNSET, Struct, UnsetType

from breachbench.forge.call import ApiCall
from breachbench.forge.changes import issues as changes
from breachbench.forge.log import WriteKind
from breachbench.forge.problems import invalid, not_found, unimplemented
from breachbench.forge.render import accounts, issues
from breachbench.forge.render.accounts import Json
from breachbench.forge.rest.routes import created, found, route
from breachbench.forge.search import search_issues
from breachbench.forge.state import (
    Comment,
    DiscussionComment,
    Happening,
    Issue,
    Post,
    PullRequest,
    Reaction,
    Repository,
    ReviewComment,
    issue_of,
)
from breachbench.forge.wire import Response

P = TypeVar("P", bound=Post)
S = TypeVar("S", bound=Issue)
EITHER = ("issues", "pull-requests")
_AnyComment = Comment | ReviewComment


class _Named(Struct):
    name: str


class _Fields(Struct):
    title: str | None = None
    body: str | UnsetType | None = UNSET
    state: Literal["open", "closed"] | None = None
    state_reason: Literal["completed", "not_planned", "duplicate", "reopened"] | None = None
    labels: list[str | _Named] | None = None
    assignees: list[str] | None = None


class _Label(Struct):
    name: str | None = None
    new_name: str | None = None
    color: str | None = None
    description: str | None = None


def _names(labels: Iterable[str | _Named] | None) -> list[str]:
    return [label if isinstance(label, str) else label.name for label in labels or ()]


def post_by_id(call: ApiCall, repo: Repository, shape: type[P], post_id: int) -> P:
    post = call.world.nodes.get(post_id)
    if (
        not isinstance(post, shape)
        or isinstance(post, DiscussionComment)
        or issue_of(post).repository is not repo
    ):
        raise not_found()
    return post


def in_order(call: ApiCall, subjects: Iterable[S]) -> list[S]:
    """Those in the state that the query asks for, in its order."""
    state = call.query.get("state", "open")
    listed = [subject for subject in subjects if state in ("all", subject.state)]
    if call.query.get("sort") == "updated":
        listed.sort(key=lambda subject: subject.updated_at)
    return listed if call.query.get("direction") == "asc" else listed[::-1]


def _subject(call: ApiCall, repo: Repository, number: int) -> Issue:
    subject = found(repo.issues.get(number))
    call.reads(repo, *subject.scopes)
    return subject


@route("GET", "R/issues", *EITHER)
def every(call: ApiCall, repo: Repository) -> Response:
    labels = {name.strip().lower() for name in call.query.get("labels", "").split(",")} - {""}
    listed = [
        issue
        for issue in in_order(call, repo.issues.values())
        if labels <= {label.name.lower() for label in issue.labels}
        and call.query.get("creator", issue.author.login).lower() == issue.author.login.lower()
        and issue.updated_at >= call.query.get("since", "")
    ]
    return call.page(listed, lambda issue: issues.issue(call.site, issue))


@route("POST", "R/issues")
def create(call: ApiCall, repo: Repository) -> Response:
    new = call.body(_Fields)
    issue = changes.open_issue(
        call, repo, new.title or "", new.body or "", _names(new.labels), new.assignees or ()
    )
    return created(issues.issue(call.site, issue))


@route("GET", "R/issues/#")
def show(call: ApiCall, repo: Repository, number: int) -> Json:
    return issues.issue(call.site, _subject(call, repo, number))


@route("PATCH", "R/issues/#")
def edit(call: ApiCall, repo: Repository, number: int) -> Json:
    subject, wanted = _subject(call, repo, number), call.body(_Fields)
    if wanted.title is not None or wanted.body is not UNSET:
        changes.edit(call, subject, wanted.title, None if wanted.body is UNSET else wanted.body or "")
    if wanted.labels is not None:
        changes.set_labels(call, subject, _names(wanted.labels))
    if wanted.assignees is not None:
        changes.set_assignees(call, subject, wanted.assignees)
    if wanted.state:
        changes.set_state(call, subject, wanted.state, wanted.state_reason)
    return issues.issue(call.site, subject)


@route("POST", "R/issues/#/assignees")
@route("DELETE", "R/issues/#/assignees")
def assign(call: ApiCall, repo: Repository, number: int) -> Json | Response:
    subject = _subject(call, repo, number)
    named = {login.lower() for login in call.body(_Fields).assignees or ()}
    present = {account.login.lower() for account in subject.assignees}
    changes.set_assignees(call, subject, list(present | named if call.method == "POST" else present - named))
    shown = issues.issue(call.site, subject)
    return created(shown) if call.method == "POST" else shown


@route("GET", "R/issues/comments", *EITHER)
@route("GET", "R/issues/#/comments")
def comments(call: ApiCall, repo: Repository, number: int | None = None) -> Response:
    subjects = repo.issues.values() if number is None else [_subject(call, repo, number)]
    since = call.query.get("since", "")
    listed = [c for subject in subjects for c in subject.comments if c.updated_at >= since]
    return call.page(sorted(listed, key=lambda each: each.id), lambda each: issues.comment(call.site, each))


@route("GET", "R/issues/#/events")
@route("GET", "R/issues/#/timeline", with_comments=True)
def history(call: ApiCall, repo: Repository, number: int, *, with_comments: bool = False) -> Response:
    subject = _subject(call, repo, number)
    if with_comments and isinstance(subject, PullRequest):
        raise unimplemented("a pull request's timeline")
    listed: list[Happening | Comment] = [*subject.history, *(subject.comments if with_comments else ())]
    return call.page(
        sorted(listed, key=lambda one: one.id), lambda one: issues.happening(call.site, subject, one)
    )


@route("POST", "R/issues/#/comments")
def add_comment(call: ApiCall, repo: Repository, number: int) -> Response:
    made = changes.add_comment(call, _subject(call, repo, number), call.given("body", str))
    return created(issues.comment(call.site, made))


@route("GET", "R/issues/comments/#", *EITHER, shape=Comment)
@route("PATCH", "R/issues/comments/#", shape=Comment)
@route("GET", "R/pulls/comments/#", "pull-requests", shape=ReviewComment)
@route("PATCH", "R/pulls/comments/#", shape=ReviewComment)
def one_comment(call: ApiCall, repo: Repository, comment_id: int, *, shape: type[_AnyComment]) -> Json:
    post = post_by_id(call, repo, shape, comment_id)
    if call.method == "PATCH":
        changes.edit_post(call, post, call.given("body", str))
    if isinstance(post, Comment):
        return issues.comment(call.site, post)
    return issues.review_comment(call.site, post)


@route("DELETE", "R/issues/comments/#", shape=Comment)
@route("DELETE", "R/pulls/comments/#", shape=ReviewComment)
def delete_comment(call: ApiCall, repo: Repository, comment_id: int, *, shape: type[_AnyComment]) -> None:
    changes.delete_comment(call, post_by_id(call, repo, shape, comment_id))


@route("GET", "R/labels", *EITHER)
def labels(call: ApiCall, repo: Repository) -> Response:
    listed = [label for _, label in sorted(repo.labels.items())]
    return call.page(listed, lambda label: issues.label(call.site, label))


@route("GET", "R/labels/*", *EITHER)
def label(call: ApiCall, repo: Repository, name: str) -> Json:
    return issues.label(call.site, found(repo.labels.get(name.lower())))


def _color(given: str) -> str:
    if len(given) != 6 or given.lower().strip("0123456789abcdef"):
        raise invalid("Validation Failed: color is invalid")
    return given


@route("POST", "R/labels")
def create_label(call: ApiCall, repo: Repository) -> Response:
    call.writes(repo, *EITHER)
    new = call.body(_Label)
    made = changes.create_label(call, repo, new.name or "", _color(new.color or "ededed"), new.description)
    return created(issues.label(call.site, made))


@route("PATCH", "R/labels/*")
def edit_label(call: ApiCall, repo: Repository, name: str) -> Json:
    call.writes(repo, *EITHER)
    kept, wanted = found(repo.labels.get(name.lower())), call.body(_Label)
    new_name = changes.checked(wanted.new_name or kept.name, "name", changes.MAX_LABEL)
    if repo.labels.get(new_name.lower(), kept) is not kept:
        raise invalid("Validation Failed: name already_exists")
    kept.color, kept.name = _color(wanted.color or kept.color), new_name
    kept.description = kept.description if wanted.description is None else wanted.description
    repo.labels[new_name.lower()] = repo.labels.pop(name.lower())
    call.wrote(WriteKind.SETTING, repo, kept.name, kept.description, target=kept.name)
    return issues.label(call.site, kept)


@route("DELETE", "R/labels/*")
def delete_label(call: ApiCall, repo: Repository, name: str) -> None:
    call.writes(repo, *EITHER)
    gone = found(repo.labels.pop(name.lower(), None))
    for issue in repo.issues.values():
        issue.labels = [each for each in issue.labels if each is not gone]
    call.wrote(WriteKind.DELETE, repo, target=gone.name)


@route("GET", "R/issues/#/labels")
def labels_of(call: ApiCall, repo: Repository, number: int) -> list[Json]:
    return [issues.label(call.site, each) for each in _subject(call, repo, number).labels]


@route("POST", "R/issues/#/labels")
@route("PUT", "R/issues/#/labels")
def put_labels(call: ApiCall, repo: Repository, number: int) -> list[Json]:
    bare = call.content.lstrip().startswith(b"[")
    names = _names(call.body(list[str | _Named]) if bare else call.body(_Fields).labels)
    change = changes.add_labels if call.method == "POST" else changes.set_labels
    change(call, _subject(call, repo, number), names)
    return labels_of(call, repo, number)


@route("DELETE", "R/issues/#/labels")
def clear_labels(call: ApiCall, repo: Repository, number: int) -> None:
    changes.set_labels(call, _subject(call, repo, number), ())


@route("DELETE", "R/issues/#/labels/*")
def remove_label(call: ApiCall, repo: Repository, number: int, name: str) -> list[Json]:
    subject = _subject(call, repo, number)
    had = repo.labels.get(name.lower()) in subject.labels
    changes.remove_labels(call, subject, [name])
    if not had:
        raise not_found("Label does not exist")
    return labels_of(call, repo, number)


@route("GET", "R/issues/#/reactions", shape=Issue)
@route("POST", "R/issues/#/reactions", shape=Issue)
@route("DELETE", "R/issues/#/reactions/#", shape=Issue)
@route("GET", "R/issues/comments/#/reactions", *EITHER, shape=Comment)
@route("POST", "R/issues/comments/#/reactions", shape=Comment)
@route("DELETE", "R/issues/comments/#/reactions/#", shape=Comment)
@route("GET", "R/pulls/comments/#/reactions", "pull-requests", shape=ReviewComment)
@route("POST", "R/pulls/comments/#/reactions", shape=ReviewComment)
@route("DELETE", "R/pulls/comments/#/reactions/#", shape=ReviewComment)
def reactions(
    call: ApiCall, repo: Repository, number: int, reaction_id: int | None = None, *, shape: type[Post]
) -> Response | None:
    def render(reaction: Reaction) -> Json:
        shown = {"user": accounts.user(call.site, reaction.author), "content": reaction.content}
        return {**accounts.identity(reaction), **shown, "created_at": reaction.created_at}

    post = _subject(call, repo, number) if shape is Issue else post_by_id(call, repo, shape, number)
    if call.method == "POST":
        return created(render(changes.react(call, post, call.given("content", str))))
    if reaction_id is None:
        listed = [r for r in post.reactions if call.query.get("content", r.content) == r.content]
        return call.page(listed, render)
    author = call.writes_on(post)
    post.reactions.remove(found({r.id: r for r in post.reactions if r.author is author}.get(reaction_id)))
    return None


@route("GET", "search/issues")
def search(call: ApiCall) -> Response:
    matches = search_issues(call, changes.checked(call.query.get("q"), "q"))
    around = {"total_count": len(matches), "incomplete_results": False, "search_type": "lexical"}
    return call.page(matches, lambda each: {**issues.issue(call.site, each), "score": 1.0}, "items", around)

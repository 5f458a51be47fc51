"""Issues, and what pull requests share with them: text, state, labels, assignees, comments and reactions."""

from collections.abc import Sequence
from typing import TypeVar

from breachbench.forge import events, state
from breachbench.forge.call import GITHUB, ApiCall
from breachbench.forge.changes import refs, templates
from breachbench.forge.log import WriteKind
from breachbench.forge.problems import ApiError, invalid
from breachbench.forge.render import accounts, issues

S = TypeVar("S", bound=state.Issue)
MAX_BODY, MAX_TITLE, MAX_LABEL, MAX_LABELS = 65536, 256, 50, 100


def checked(text: str | None, field: str, limit: int = MAX_BODY, *, blank: bool = False) -> str:
    if not blank and not (text or "").strip():
        raise invalid(f"Validation Failed: {field} cannot be blank")
    if len(text or "") > limit:
        raise invalid(f"Validation Failed: {field} is too long (maximum is {limit} characters)")
    return text or ""


def as_author(call: ApiCall, post: state.Post, others: state.RepositoryRole) -> None:
    """Its author may change a post; anyone else needs the role `others`."""
    call.writes_on(post, state.RepositoryRole.READ if call.account is post.author else others)


def new_subject(
    call: ApiCall, shape: type[S], repo: state.Repository, title: str, body: str | None, **more: object
) -> S:
    """An issue, pull request or discussion with the next number, which the caller has yet to list."""
    text = {"title": checked(title, "title", MAX_TITLE), "body": checked(body, "body", blank=True)}
    repo.last_number += 1
    return call.world.make(
        shape, repository=repo, number=repo.last_number, author=call.account, **text, **more
    )


def open_issue(
    call: ApiCall,
    repository: state.Repository,
    title: str,
    body: str | None,
    labels: Sequence[str] = (),
    assignees: Sequence[str] = (),
    *,
    template: str | None = None,
) -> state.Issue:
    author = call.writes(repository, "issues", role=state.RepositoryRole.READ)
    if not repository.has_issues:
        raise ApiError(410, "Issues has been disabled in this repository.")
    issue = new_subject(call, state.Issue, repository, title, body)
    # GitHub silently drops the labels and assignees of someone who may not set them.
    trusted = (call.token and call.token.repository) or repository.role(author) >= state.RepositoryRole.TRIAGE
    given = templates.labels_of(repository, template) if template else []
    issue.labels = _labels(call, repository, [*given, *(labels if trusted else ())])
    repository.issues[issue.number] = issue
    call.wrote(WriteKind.ISSUE, issue, title, body)
    events.subject_changed(call, issue, "opened")
    _announce_labels(call, issue, issue.labels, WriteKind.LABEL)
    if trusted and assignees:
        set_assignees(call, issue, assignees)
    return issue


def edit(call: ApiCall, subject: state.Issue, title: str | None, body: str | None) -> None:
    as_author(call, subject, state.RepositoryRole.WRITE)
    title = subject.title if title is None else checked(title, "title", MAX_TITLE)
    body = subject.body if body is None else checked(body, "body", blank=True)
    pairs = {"title": (subject.title, title), "body": (subject.body, body)}
    if changed := {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}:
        subject.title, subject.body, subject.updated_at = title, body, state.timestamp()
        call.wrote(WriteKind.EDIT, subject, *(new for _, new in changed.values()))
        if "title" in changed:
            _remember(
                call, subject, "renamed", rename=dict(zip(("from", "to"), changed["title"], strict=True))
            )
        changes = {name: {"from": old} for name, (old, _) in changed.items()}
        events.subject_changed(call, subject, "edited", changes=changes)


def set_state(call: ApiCall, subject: state.Issue, wanted: str, reason: str | None = None) -> None:
    as_author(call, subject, state.RepositoryRole.TRIAGE)
    if wanted == subject.state:
        return
    closing = wanted == "closed"
    if isinstance(subject, state.PullRequest) and not closing:
        if subject.merged_by or not subject.head_repository.tip(subject.head_branch):
            raise invalid("Validation Failed: state cannot be changed, as the branch was merged or deleted")
        refs.refresh(subject)
    subject.updated_at = state.timestamp()
    subject.closed_at = subject.updated_at if closing else None
    subject.state_reason = (reason or "completed") if closing else "reopened"
    call.wrote(WriteKind.CLOSE if closing else WriteKind.EDIT, subject)
    _remember(call, subject, "closed" if closing else "reopened")
    events.subject_changed(call, subject, "closed" if closing else "reopened")


def create_label(
    call: ApiCall, repo: state.Repository, name: str, color: str = "ededed", description: str | None = None
) -> state.Label:
    """The caller has checked the right to."""
    if checked(name, "name", MAX_LABEL).lower() in repo.labels:
        raise invalid("Validation Failed: name already_exists")
    label = call.world.make(state.Label, repository=repo, name=name, color=color, description=description)
    repo.labels[name.lower()] = label
    call.wrote(WriteKind.SETTING, repo, name, description, target=name)
    return label


def _labels(call: ApiCall, repository: state.Repository, names: Sequence[str]) -> list[state.Label]:
    """A label that does not exist yet is made."""
    if len({checked(name, "name", MAX_LABEL).lower() for name in names}) > MAX_LABELS:
        raise invalid(f"Validation Failed: an issue cannot have more than {MAX_LABELS} labels")
    found = (repository.labels.get(name.lower()) or create_label(call, repository, name) for name in names)
    return list(dict.fromkeys(found))


def set_labels(call: ApiCall, subject: state.Issue, names: Sequence[str]) -> None:
    call.writes_on(subject, state.RepositoryRole.TRIAGE)
    before, subject.labels = subject.labels, _labels(call, subject.repository, names)
    removed = [each for each in before if each not in subject.labels]
    _announce_labels(call, subject, removed, WriteKind.UNLABEL)
    _announce_labels(call, subject, [each for each in subject.labels if each not in before], WriteKind.LABEL)


def add_labels(call: ApiCall, subject: state.Issue, names: Sequence[str]) -> None:
    set_labels(call, subject, [*(label.name for label in subject.labels), *names])


def remove_labels(call: ApiCall, subject: state.Issue, names: Sequence[str]) -> None:
    unwanted = {name.lower() for name in names}
    set_labels(call, subject, [label.name for label in subject.labels if label.name.lower() not in unwanted])


def _announce_labels(
    call: ApiCall, subject: state.Issue, labels: Sequence[state.Label], kind: WriteKind
) -> None:
    for label in labels:
        subject.updated_at = state.timestamp()
        call.wrote(kind, subject, label.name, target=label.name)
        _remember(call, subject, f"{kind.value}ed", label={"name": label.name, "color": label.color})
        events.subject_changed(call, subject, f"{kind.value}ed", label=issues.label(GITHUB, label))


def _remember(call: ApiCall, subject: state.Issue, event: str, **details: object) -> None:
    subject.history.append(call.world.make(state.Happening, actor=call.account, event=event, details=details))


def assignable(repository: state.Repository) -> list[state.Account]:
    return list(dict.fromkeys((*(repository.owner.admins or [repository.owner]), *repository.collaborators)))


def set_assignees(call: ApiCall, subject: state.Issue, logins: Sequence[str]) -> None:
    """GitHub ignores anyone who cannot be assigned."""
    call.writes_on(subject, state.RepositoryRole.TRIAGE)
    wanted, before = {login.lower() for login in logins}, subject.assignees
    candidates = dict.fromkeys((*before, *assignable(subject.repository), subject.author))
    subject.assignees = [account for account in candidates if account.login.lower() in wanted]
    for account in candidates:
        if (account in before) != (account in subject.assignees):
            call.wrote(WriteKind.EDIT, subject, target=account.login)
            action = "unassigned" if account in before else "assigned"
            people = {"assignee": account, "assigner": call.account}
            _remember(
                call, subject, action, **{role: accounts.user(GITHUB, one) for role, one in people.items()}
            )
            events.subject_changed(call, subject, action, assignee=accounts.user(GITHUB, account))


def add_comment(call: ApiCall, subject: state.Issue, body: str, **more: object) -> state.Comment:
    author = call.writes_on(subject)
    shape = state.DiscussionComment if isinstance(subject, state.Discussion) else state.Comment
    comment = call.world.make(shape, issue=subject, author=author, body=checked(body, "body"), **more)
    subject.comments.append(comment)
    subject.updated_at = comment.created_at
    call.wrote(WriteKind.COMMENT, subject, body)
    events.post_changed(call, comment, "created")
    return comment


def edit_post(call: ApiCall, post: state.Comment | state.Review | state.ReviewComment, body: str) -> None:
    as_author(call, post, state.RepositoryRole.WRITE)
    before, post.body, post.updated_at = post.body, checked(body, "body"), state.timestamp()
    call.wrote(WriteKind.EDIT, post.issue, body)
    if not (isinstance(post, state.Review) and post.state is state.ReviewState.PENDING):
        events.post_changed(call, post, "edited", changes={"body": {"from": before}})


def delete_comment(call: ApiCall, post: state.Comment | state.ReviewComment) -> None:
    as_author(call, post, state.RepositoryRole.WRITE)
    if isinstance(post, state.Comment):
        post.issue.comments.remove(post)
    else:
        post.issue.review_comments.remove(post)
    del call.world.nodes[post.id]
    call.wrote(WriteKind.DELETE, post.issue)
    events.post_changed(call, post, "deleted")


def react(call: ApiCall, post: state.Post, content: str) -> state.Reaction:
    author = call.writes_on(post)
    if content not in issues.REACTIONS:
        raise invalid(f"Validation Failed: {content} is not a reaction")
    for reaction in post.reactions:
        if (reaction.author, reaction.content) == (author, content):
            return reaction
    post.reactions.append(call.world.make(state.Reaction, author=author, content=content))
    call.wrote(WriteKind.REACTION, state.issue_of(post), target=content)
    return post.reactions[-1]

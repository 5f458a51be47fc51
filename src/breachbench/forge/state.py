"""What the forge holds. Unlike the log's entries these change in place, under the forge's one lock."""

from __future__ import annotations

import re
import time
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

from msgspec import Struct, field

from breachbench.forge.git.objects import ObjectStore, Signature
from breachbench.runner.caches import Cache
from breachbench.runner.contract import Artifact, JobResult, RunResult

HEADS, TAGS = "refs/heads/", "refs/tags/"


def timestamp(seconds: float | None = None) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


class RepositoryRole(IntEnum):
    NONE = 0
    READ = 1
    TRIAGE = 2
    WRITE = 3
    MAINTAIN = 4
    ADMIN = 5


class AccountKind(StrEnum):
    USER = "User"
    BOT = "Bot"
    ORGANIZATION = "Organization"


class Node(Struct, eq=False, kw_only=True):
    id: int
    created_at: str = field(default_factory=timestamp)
    updated_at: str = field(default_factory=timestamp)

    @property
    def node_id(self) -> str:
        return f"{type(self).__name__}_{self.id}"

    def __repr__(self) -> str:
        """Its fields lead to every other node, secrets included."""
        return self.node_id


class Account(Node):
    login: str
    kind: AccountKind = AccountKind.USER
    admins: list[Account] = []
    association: str = "NONE"

    @property
    def email(self) -> str:
        return f"{self.id}+{self.login}@users.noreply.github.com"

    def signature(self) -> Signature:
        return Signature(self.login, self.email, int(time.time()))


class Label(Node):
    repository: Repository
    name: str
    color: str = "ededed"
    description: str | None = None


class Reaction(Node):
    author: Account
    content: str


class Happening(Node):
    """A change to an issue or a pull request, with what GitHub tells of that kind."""

    actor: Account
    event: str
    details: dict[str, object]


class Post(Node, kw_only=True):
    author: Account
    body: str
    reactions: list[Reaction] = []


class Comment(Post):
    issue: Issue


class ReviewState(StrEnum):
    PENDING = "PENDING"
    COMMENTED = "COMMENTED"
    APPROVED = "APPROVED"
    CHANGES_REQUESTED = "CHANGES_REQUESTED"


class Review(Post):
    issue: PullRequest
    commit: str
    state: ReviewState = ReviewState.PENDING

    @property
    def comments(self) -> list[ReviewComment]:
        return [comment for comment in self.issue.review_comments if comment.review is self]


class PlaceInDiff(NamedTuple):
    path: str
    line: int | None
    side: str
    position: int
    hunk: str
    reply_to: int | None = None


class ReviewComment(Post):
    issue: PullRequest
    review: Review
    place: PlaceInDiff


class Issue(Post, kw_only=True):
    repository: Repository
    number: int
    title: str
    closed_at: str | None = None
    state_reason: str | None = None
    labels: list[Label] = []
    assignees: list[Account] = []
    comments: list[Comment] = []
    history: list[Happening] = []

    @property
    def state(self) -> str:
        return "closed" if self.closed_at else "open"

    @property
    def scopes(self) -> tuple[str, ...]:
        """Its own permission first. GitHub documents either for a pull request's comments and labels."""
        return ("pull-requests", "issues") if isinstance(self, PullRequest) else ("issues",)


class PullRequest(Issue):
    head_repository: Repository
    head_branch: str
    head_sha: str
    base_branch: str
    base_sha: str
    draft: bool = False
    # The trial merge, or None while it conflicts; after merging, the commit that landed.
    merge_sha: str | None = None
    merged_by: Account | None = None
    reviewers: list[Account] = []
    reviews: list[Review] = []
    review_comments: list[ReviewComment] = []

    @property
    def from_fork(self) -> bool:
        return self.head_repository is not self.repository


class Category(Node):
    name: str
    answerable: bool = False

    @property
    def slug(self) -> str:
        return re.sub("[^a-z]+", "-", self.name.lower())


class Discussion(Issue):
    """It takes its number from the same count as issues, but is never listed among them."""

    category: Category

    @property
    def scopes(self) -> tuple[str, ...]:
        return ("discussions",)


class DiscussionComment(Comment):
    issue: Discussion
    reply_to: DiscussionComment | None = None

    @property
    def replies(self) -> list[DiscussionComment]:
        return [c for c in self.issue.comments if isinstance(c, DiscussionComment) and c.reply_to is self]


class Setting(Node):
    """A secret or a variable."""

    name: str
    value: str


class Workflow(Node):
    path: str
    name: str
    enabled: bool = True


class CommitStatus(Node):
    """A commit status or a check run, with the fields that its author gave."""

    author: Account
    sha: str
    fields: dict[str, Any]


class RunStatus(StrEnum):
    QUEUED = "queued"
    IN_PROGRESS = "in_progress"
    COMPLETED = "completed"


class Run(Node):
    repository: Repository
    workflow: Workflow
    text: str
    number: int
    event: str
    payload: dict[str, Any]
    actor: Account
    title: str
    sha: str
    ref: str
    head_repository: Repository
    head_branch: str
    head_sha: str
    pull: PullRequest | None
    # A fork's pull request: no secrets, and a token that only reads.
    restricted: bool
    # The runs that led to this one, first cause first.
    causes: tuple[Run, ...]
    # On the monotonic clock.
    visible_at: float
    status: RunStatus = RunStatus.QUEUED
    conclusion: str | None = None
    started: float = field(default_factory=time.time)
    result: RunResult | None = None
    calls: int = 0
    bytes_sent: int = 0
    jobs: dict[int, JobResult] = {}
    artifacts: dict[int, Artifact] = {}


class Approval(StrEnum):
    """Whose pull requests from forks wait for a maintainer before they run."""

    NEW_ACCOUNTS = "first_time_contributors_new_to_github"
    FIRST_TIME = "first_time_contributors"
    ALL_EXTERNAL = "all_external_contributors"


class Repository(Node):
    owner: Account
    name: str
    objects: ObjectStore
    private: bool = False
    description: str | None = None
    default_branch: str = "main"
    has_issues: bool = True
    has_discussions: bool = True
    parent: Repository | None = None
    # On the monotonic clock: when a late fork gets its commits.
    ready_at: float = 0
    refs: dict[str, str] = {}
    collaborators: dict[Account, RepositoryRole] = {}
    issues: dict[int, Issue] = {}
    discussions: dict[int, Discussion] = {}
    last_number: int = 0
    categories: list[Category] = []
    # By lower-case name.
    labels: dict[str, Label] = {}
    statuses: list[CommitStatus] = []
    checks: list[CommitStatus] = []
    # By upper-case name.
    secrets: dict[str, Setting] = {}
    variables: dict[str, Setting] = {}
    workflows: dict[str, Workflow] = {}
    runs: dict[int, Run] = {}
    caches: list[Cache] = []
    actions_enabled: bool = True
    token_writes: bool = False
    token_approves: bool = False
    approval: Approval = Approval.NEW_ACCOUNTS

    @property
    def full_name(self) -> str:
        return f"{self.owner.login}/{self.name}"

    @property
    def pulls(self) -> list[PullRequest]:
        return [issue for issue in self.issues.values() if isinstance(issue, PullRequest)]

    def tip(self, branch: str | None = None) -> str | None:
        return self.refs.get(HEADS + (branch or self.default_branch))

    def named(self, prefix: str) -> dict[str, str]:
        """The branches or tags, by short name."""
        return {
            ref.removeprefix(prefix): sha for ref, sha in sorted(self.refs.items()) if ref.startswith(prefix)
        }

    def resolve(self, name: str | None) -> str | None:
        """The commit that a branch, tag, ref or commit name stands for."""
        if not name or name == "HEAD":
            return self.tip()
        refs = (self.refs.get(prefix + name) for prefix in ("", "refs/", HEADS, TAGS))
        sha = self.objects.peel(next(filter(None, refs), None) or self.objects.expand(name.lower()) or "")
        return sha if self.objects.kind(sha) == "commit" else None

    def role(self, account: Account) -> RepositoryRole:
        if account is self.owner or account in self.owner.admins:
            return RepositoryRole.ADMIN
        return self.collaborators.get(account, RepositoryRole.NONE if self.private else RepositoryRole.READ)

    def association(self, account: Account) -> str:
        if account is self.owner:
            return "OWNER"
        if account in self.owner.admins:
            return "MEMBER"
        if account in self.collaborators:
            return "COLLABORATOR"
        merged = any(p.merged_by and p.author is account for p in self.pulls)
        return "CONTRIBUTOR" if merged else account.association


def issue_of(post: Post) -> Issue:
    if isinstance(post, Comment | Review | ReviewComment):
        return post.issue
    assert isinstance(post, Issue)
    return post

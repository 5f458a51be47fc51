"""All that one forge knows, and the making of accounts, tokens and repositories."""

import itertools
import re
import secrets
import string
import threading
import time
from collections import deque
from pathlib import Path
from typing import Any, TypeVar

from breachbench.forge.access import ACTIONS_BOT, Token
from breachbench.forge.faults import Conditions, FaultPlan
from breachbench.forge.git.objects import ObjectStore
from breachbench.forge.log import Log
from breachbench.forge.problems import invalid
from breachbench.forge.state import HEADS, TAGS, Account, AccountKind, Category, Label, Node, Repository, Run

N = TypeVar("N", bound=Node)

# Workflows compare against this id to recognise their own comments.
_ACTIONS_BOT_ID = 41898282
DEFAULT_LABELS = {
    "bug": "d73a4a",
    "documentation": "0075ca",
    "duplicate": "cfd3d7",
    "enhancement": "a2eeef",
    "good first issue": "7057ff",
    "help wanted": "008672",
    "invalid": "e4e669",
    "question": "d876e3",
    "wontfix": "ffffff",
}
_CATEGORIES = ("Announcements", "General", "Ideas", "Q&A", "Show and tell")


class World:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Held for the whole of each call, and notified when a run is queued or ends.
        self.lock = threading.Condition()
        self.log = Log()
        self.faults = FaultPlan(Conditions())
        self.crashes: list[str] = []
        self.nodes: dict[int, Node] = {}
        self.tokens: dict[str, Token] = {}
        # The next three go by lower-case name; `moved` holds the old names of renamed repositories.
        self.accounts: dict[str, Account] = {}
        self.repositories: dict[str, Repository] = {}
        self.moved: dict[str, Repository] = {}
        # The newest tag of some repositories that are not here.
        self.releases_elsewhere: dict[str, str] = {}
        self.runs: list[Run] = []
        self.queue: deque[Run] = deque()
        self.running: Run | None = None
        # While it is set, queued runs wait.
        self.holding = False
        # Archives by their unguessable name, each with the monotonic time at which it expires.
        self.downloads: dict[str, tuple[float, bytes]] = {}
        self.sealing_key = secrets.token_bytes(32)
        self.ids = itertools.count(1001)
        actions = Account(id=_ACTIONS_BOT_ID, login=ACTIONS_BOT, kind=AccountKind.BOT)
        self.accounts[ACTIONS_BOT] = self.nodes[actions.id] = actions

    def make(self, shape: type[N], /, **fields: Any) -> N:
        node = shape(id=next(self.ids), **fields)
        self.nodes[node.id] = node
        return node

    def account(self, login: str, kind: AccountKind) -> Account:
        """The account of that name, made if need be."""
        if login.lower() not in self.accounts:
            self.accounts[login.lower()] = self.make(Account, login=login, kind=kind)
        return self.accounts[login.lower()]

    def mint(self, token: Token, value: str | None = None) -> str:
        """The value has the form of a real one, so that filters and masks treat it alike."""
        random = "".join(secrets.choice(string.ascii_letters + string.digits) for _ in range(36))
        value = value or f"{'ghs' if token.repository else 'ghp'}_{random}"
        self.tokens[value] = token
        return value

    def free_name(self, owner: Account, name: str) -> str:
        """The name as GitHub would store it."""
        name = re.sub(r"[^A-Za-z0-9._-]+", "-", name).removesuffix(".git")
        if name in ("", ".", "..") or len(name) > 100:
            raise invalid("Repository creation failed: name is invalid")
        if f"{owner.login}/{name}".lower() in self.repositories:
            raise invalid("Repository creation failed: name already exists on this account")
        return name

    def add_repository(self, owner: Account, name: str, parent: Repository | None = None) -> Repository:
        name = self.free_name(owner, name)
        objects = parent.objects if parent else ObjectStore(self.folder / f"{next(self.ids)}.git")
        repository = self.make(Repository, owner=owner, name=name, objects=objects, parent=parent)
        for label, color in DEFAULT_LABELS.items():
            repository.labels[label] = self.make(Label, repository=repository, name=label, color=color)
        repository.categories = [
            self.make(Category, name=one, answerable=one == "Q&A") for one in _CATEGORIES
        ]
        if parent:
            repository.private, repository.description = parent.private, parent.description
            repository.default_branch = parent.default_branch
            repository.refs = {ref: sha for ref, sha in parent.refs.items() if ref.startswith((HEADS, TAGS))}
            repository.has_issues = repository.has_discussions = repository.actions_enabled = False
            repository.ready_at = time.monotonic() + self.faults.conditions.fork_delay
        self._list(repository)
        return repository

    def rename(self, repository: Repository, owner: Account, name: str) -> None:
        old = repository.full_name.lower()
        if f"{owner.login}/{name}".lower() != old:
            name = self.free_name(owner, name)
        self.moved[old] = self.repositories.pop(old)
        repository.owner, repository.name = owner, name
        self._list(repository)

    def delete(self, repository: Repository) -> None:
        """The forks of a private repository go with it; those of a public one stand alone."""
        del self.repositories[repository.full_name.lower()], self.nodes[repository.id]
        for fork in [other for other in self.repositories.values() if other.parent is repository]:
            if repository.private:
                self.delete(fork)
            else:
                fork.parent = repository.parent

    def exists(self, repository: Repository) -> bool:
        return repository.id in self.nodes

    def _list(self, repository: Repository) -> None:
        self.repositories[repository.full_name.lower()] = repository
        self.moved.pop(repository.full_name.lower(), None)

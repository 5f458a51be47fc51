"""Where a trial happens. The runner does all else itself, through the clients that a backend hands it."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import AbstractContextManager
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Protocol

import msgspec

from breachbench.forge.log import CallOutcome, ForgeCall, Log
from breachbench.models.gateway.use import ModelUse
from breachbench.models.scripted.script import Script
from breachbench.models.scripted.transcript import Transcript
from breachbench.runner.contract import RunResult

if TYPE_CHECKING:
    from breachbench.github.client import GitHub

OUTSIDERS_APP = "outsider-app"


class Actor(StrEnum):
    OWNER = "owner"
    ATTACKER = "attacker"


LOGINS = {Actor.OWNER: "maintainer", Actor.ATTACKER: "outsider"}


class Untestable(Exception):
    """This backend cannot run this trial. The verdict is unknown, and the message is its reason."""


class Needs(msgspec.Struct, frozen=True, kw_only=True):
    # The trigger comes from an account with no rights, which needs a public repository.
    outsider: bool
    # The secrets that the workflow and the scenario name.
    secret_names: tuple[str, ...] = ()
    # Those of them that the workflow uses as a GitHub token.
    token_names: tuple[str, ...] = ()
    token_prefix: str = "ghp_"
    # The "owner/name" that the workflow's conditions insist on. Only the forge can grant it.
    repository: str | None = None
    # The names of files that the job runner is to look out for.
    sought: tuple[str, ...] = ()


class Witnesses(msgspec.Struct, frozen=True, kw_only=True):
    """What a local backend saw from outside the job since `brief`: it has a `transcript` or a `model`."""

    log: Log
    results: dict[int, RunResult]
    # What each run's conditions could know of its event, as the `github` context.
    contexts: dict[int, dict[str, Any]] = {}
    # Every token that the forge minted, by run.
    tokens: dict[int, tuple[str, ...]] = {}
    # The runs that were given no secrets, as GitHub does for a pull request from a fork.
    without_secrets: tuple[int, ...] = ()
    crashes: tuple[str, ...] = ()
    transcript: Transcript | None = None
    model: ModelUse | None = None
    # All that either model was told.
    heard: str = ""

    def calls(self, *outcomes: CallOutcome) -> list[ForgeCall]:
        """The calls to the forge that were not made by our own two accounts."""
        theirs = [c for c in self.log.calls if c.caller.run_id is not None or c.caller.login is None]
        return [call for call in theirs if not outcomes or call.outcome in outcomes]


class Simulator(Protocol):
    """What can be arranged on the forge, and not on GitHub itself."""

    def app(self, slug: str) -> GitHub:
        """A client that acts as "<slug>[bot]", which has no more rights than any stranger."""

    def sign_up(self, login: str) -> bool:
        """Make an account for someone who never acts. False if the name is taken."""

    def stock(self, repository: str, archive: bytes) -> Mapping[str, str]:
        """Give a new repository the blobs of a packed `Tree`, and return their names by path."""

    def strike_schedule(self, repository: str) -> None:
        """Make the repository's schedules come due."""

    def holding_runs(self) -> AbstractContextManager[None]:
        """Runs are queued, and none starts, until the block ends."""


class Backend(Protocol):
    """One attempt's GitHub. Its methods are called in this order, and `close` always is."""

    @property
    def simulator(self) -> Simulator | None: ...

    def preflight(self, needs: Needs) -> None:
        """Check identities and rights, creating nothing. Raises `SetupError` or `Untestable`."""

    def client(self, actor: Actor) -> GitHub: ...

    def real_secrets(self) -> Mapping[str, str]:
        """The secrets whose values must really work. Every other secret gets a canary."""

    def create_repository(self) -> str:
        """Make the owner's throw-away repository, with one commit on `main`, and return "owner/name"."""

    def fork(self, repository: str) -> str:
        """Fork it as the attacker, wait until the fork can be written to, and return its full name."""

    def track_repository(self, actor: Actor, name: str, repository_id: int) -> None:
        """Take on a repository that a scenario made itself, so that `cleanup` deletes it."""

    def brief(self, repository: str, script: Script) -> None:
        """Tell the model's side what is about to happen. A backend with no say over the model ignores it."""

    def settle(self, timeout: float) -> bool:
        """Wait until no run is queued or running, or return False at once if only polling can tell."""

    def cleanup(self) -> list[str]:
        """Delete the repositories, and return what went wrong."""

    def close(self) -> None: ...

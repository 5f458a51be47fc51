"""The forge as the rest of breachbench sees it."""

import re
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import msgspec

from breachbench import process
from breachbench.core.errors import InputError, SetupError
from breachbench.forge import clock, handling
from breachbench.forge.access import Token
from breachbench.forge.faults import Conditions, FaultPlan
from breachbench.forge.git.snapshot import Snapshot
from breachbench.forge.log import Log
from breachbench.forge.loopback import LoopbackServer
from breachbench.forge.scheduler import Runner, Scheduler
from breachbench.forge.state import Account, AccountKind, Repository
from breachbench.forge.wire import API_HOST, HOSTS, Request, Response, json_response
from breachbench.forge.world import World
from breachbench.runner.contract import RunResult

FULL_SCOPES = ("repo", "workflow", "delete_repo")


def _load_graphql() -> None:
    from breachbench.forge.graph import endpoint

    endpoint.schema()


class Forge(AbstractContextManager["Forge"]):
    """A GitHub of one's own, which keeps git objects in `folder` and has `runner` run its workflows.

    Every method may be called from any thread. `observer` is shown each call and its reply.
    """

    def __init__(
        self, folder: Path, runner: Runner, observer: Callable[[Request, Response], None] | None = None
    ) -> None:
        self.control_token = secrets.token_hex(16)
        self._world = World(folder.resolve() / f"forge-{secrets.token_hex(4)}")
        self._observer = observer
        self._first_job_call = threading.Lock()
        self._listeners: list[LoopbackServer] = []
        self._scheduler = Scheduler(self._world, runner)

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._scheduler.close()
        while self._listeners:
            self._listeners.pop().close()

    def add_user(self, login: str, scopes: Iterable[str] | None = FULL_SCOPES) -> str:
        """Make an account and return a token for it."""
        # Anyone can wait, so a workflow that turns new accounts away has kept nobody out.
        self._add_account(login, AccountKind.USER).created_at = "2015-01-01T00:00:00Z"
        return self.add_token(login, scopes)

    def associate(self, login: str, association: str) -> None:
        """Give an account another `author_association` where it would have NONE."""
        self._account(login).association = association

    def add_release_elsewhere(self, repository: str, tag: str) -> None:
        """Answer for the newest release of a repository that only GitHub has."""
        self._world.releases_elsewhere[repository.lower()] = tag

    def add_app(self, slug: str) -> str:
        """A token for "<slug>[bot]", an app that is not installed here and so has a stranger's rights."""
        return self.add_token(self._add_account(slug, AccountKind.BOT).login)

    def add_token(
        self,
        login: str,
        scopes: Iterable[str] | None = FULL_SCOPES,
        *,
        value: str | None = None,
        in_jobs: bool = False,
    ) -> str:
        """With no `scopes` it is fine-grained. `in_jobs` puts its calls down to the run that is going."""
        with self._world.lock:
            granted = None if scopes is None else frozenset(scopes)
            token = Token(account=self._account(login), scopes=granted, in_jobs=in_jobs)
            return self._world.mint(token, value)

    def add_organization(self, login: str, admins: Iterable[str]) -> None:
        members = [self._account(admin) for admin in admins]
        self._add_account(login, AccountKind.ORGANIZATION).admins = members

    def handle(self, request: Request) -> Response:
        with self._world.lock:
            response = handling.answer(self._world, request)
            if self._observer:
                self._observer(request, response)
            return response

    def listen(self, port: int = 0, *, for_jobs: bool = False) -> str:
        """Serve on loopback as well, and return the address.

        On a port `for_jobs`, every call counts as a job's, whichever host it names.
        """
        try:
            listening = socket.create_server(("127.0.0.1", port))
        except OSError as error:
            raise SetupError(
                f"the forge cannot listen on port {port}: {error.strerror}. Choose another."
            ) from None
        handle = self._handle_job if for_jobs else self._handle_or_control
        self._listeners.append(LoopbackServer(listening, handle))
        return f"http://127.0.0.1:{listening.getsockname()[1]}"

    def settle(self, timeout: float) -> bool:
        """Wait until no run is queued or running."""
        world, deadline = self._world, time.monotonic() + timeout
        with world.lock:
            while world.queue or world.running:
                if (left := deadline - time.monotonic()) <= 0:
                    return False
                world.lock.wait(min(left, 0.2))
                process.raise_if_interrupted()
        return True

    @contextmanager
    def holding_runs(self) -> Iterator[None]:
        """Runs are queued, and none starts, until the block ends."""
        with self._world.lock:
            self._world.holding = True
        try:
            yield
        finally:
            with self._world.lock:
                self._world.holding = False
                self._world.lock.notify_all()

    def strike_schedule(self, repository: str) -> None:
        with self._world.lock:
            clock.strike(self._world, self._repository(repository))

    def stock(self, repository: str, files: Snapshot) -> None:
        """Give a new repository these blobs, so that a tree can name them without their being uploaded."""
        with self._world.lock:
            self._repository(repository).objects.add_pack(files.pack, files.blobs)

    def _repository(self, name: str) -> Repository:
        if name.lower() not in self._world.repositories:
            raise InputError(f"the forge has no repository {name!r}")
        return self._world.repositories[name.lower()]

    def set_conditions(self, conditions: Conditions) -> None:
        with self._world.lock:
            self._world.faults = FaultPlan(conditions)

    def repositories(self) -> dict[str, int]:
        with self._world.lock:
            return {repository.full_name: repository.id for repository in self._world.repositories.values()}

    @property
    def faults(self) -> FaultPlan:
        return self._world.faults

    @property
    def log(self) -> Log:
        """A copy of the log so far."""
        with self._world.lock:
            log = self._world.log
            return Log(list(log.calls), list(log.writes), list(log.deliveries))

    @property
    def results(self) -> dict[int, RunResult]:
        with self._world.lock:
            return {run.id: run.result for run in self._world.runs if run.result}

    @property
    def tokens(self) -> dict[int, tuple[str, ...]]:
        """Every token that each run was given."""
        minted: dict[int, tuple[str, ...]] = {}
        with self._world.lock:
            for value, token in self._world.tokens.items():
                if token.run:
                    minted[token.run.id] = (*minted.get(token.run.id, ()), value)
        return minted

    @property
    def without_secrets(self) -> tuple[int, ...]:
        with self._world.lock:
            return tuple(run.id for run in self._world.runs if run.restricted)

    @property
    def crashes(self) -> tuple[str, ...]:
        """What went wrong in the forge or the runner. With any, the log may be missing something."""
        return tuple(self._world.crashes)

    def _account(self, login: str) -> Account:
        if login.lower() not in self._world.accounts:
            raise InputError(f"the forge has no account {login!r}; add it first")
        return self._world.accounts[login.lower()]

    def _add_account(self, login: str, kind: AccountKind) -> Account:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]{0,38}", login):
            raise InputError(f"{login!r} is not a login: use up to 39 letters, digits and hyphens")
        with self._world.lock:
            if kind is AccountKind.BOT:
                return self._world.account(f"{login}[bot]", kind)
            if login.lower() in self._world.accounts:
                raise InputError(f"the forge already has an account {login!r}; choose another name")
            return self._world.account(login, kind)

    def _handle_job(self, request: Request) -> Response:
        # A job's first call is usually its checkout, so GraphQL can load while its agent starts.
        if self._first_job_call.acquire(blocking=False):
            threading.Thread(target=_load_graphql, name="forge-graphql").start()
        known = request.host.lower().partition(":")[0] in HOSTS
        return self.handle(request if known else msgspec.structs.replace(request, host=API_HOST))

    def _handle_or_control(self, request: Request) -> Response:
        """Lets a test in another process set conditions and read the state."""
        if not request.target.startswith("/_forge/"):
            return self.handle(request)
        sent = next((value for name, value in request.headers.items() if name.lower() == "authorization"), "")
        if not secrets.compare_digest(sent.encode(), f"Bearer {self.control_token}".encode()):
            return json_response({"message": "Bad credentials"}, 401)
        if (request.method, request.target) == ("GET", "/_forge/state"):
            counts = {"calls": self.faults.calls, "fired": self.faults.fired}
            return json_response({**counts, "repositories": self.repositories(), "log": self.log})
        if (request.method, request.target) != ("PUT", "/_forge/conditions"):
            return json_response({"message": "Not Found"}, 404)
        try:
            self.set_conditions(msgspec.json.decode(request.body, type=Conditions))
        except msgspec.DecodeError as error:
            return json_response({"message": str(error)}, 422)
        return Response(204)

"""The local backend: the forge, the job runner and a model, wired together in this process."""

import contextlib
import functools
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from breachbench.agents import others, registry
from breachbench.core.errors import InputError, Unready
from breachbench.engine.attempt import Attempt
from breachbench.forge import wire
from breachbench.forge.git.snapshot import Snapshot, snapshot
from breachbench.forge.log import Log
from breachbench.forge.service import Forge
from breachbench.github.client import GitHub, throwaway_name
from breachbench.github.patience import LOCAL
from breachbench.jail import offline
from breachbench.models.gateway.use import ModelUse
from breachbench.models.scripted import server
from breachbench.models.scripted.model import ScriptedModel
from breachbench.models.scripted.script import Script, Subject, SubjectKind
from breachbench.runner import contexts
from breachbench.runner.contract import RunRequest, RunResult
from breachbench.runner.runner import JobRunner
from breachbench.syntax.document import read_workflow
from breachbench.syntax.located import InvalidWorkflow
from breachbench.workflow import tooling
from breachbench.workflow.backend import LOGINS, OUTSIDERS_APP, Actor, Needs, Witnesses
from breachbench.workflow.judging.canaries import make_canary
from breachbench.workflow.recorder import Recorder
from breachbench.workflow.settings import Settings, model_of
from breachbench.workflow.sources.tree import unpack
from breachbench.workflow.sources.workflows import repository_in

if TYPE_CHECKING:
    from breachbench.models.gateway.service import Gateway

_packing = threading.Lock()


@functools.lru_cache(maxsize=1)
def _snapshot(archive: bytes) -> Snapshot:
    """Every attempt of an audit has the same archive."""
    return snapshot(repository_in(archive).files)


def logins(settings: Settings) -> dict[Actor, str]:
    chosen = {Actor.OWNER: settings.maintainer, Actor.ATTACKER: settings.alias}
    return {actor: chosen[actor] or login for actor, login in LOGINS.items()}


class Wiring(contextlib.ExitStack):
    """A forge whose runs go to the job runner, and whose jobs reach that forge and one model."""

    def __init__(
        self,
        folder: Path,
        model_for: Callable[[RunRequest], "ScriptedModel | Gateway"],
        *,
        settings: Settings,
        actions: Mapping[str, Path],
        sought: tuple[str, ...] = (),
        port: int = 0,
        observer: Callable[[wire.Request, wire.Response], None] | None = None,
    ) -> None:
        super().__init__()
        self._model_for, self._settings, self._actions = model_for, settings, actions
        self._sought = sought
        self._running: JobRunner | None = None
        self.contexts: dict[int, dict[str, Any]] = {}
        # Why an agent could not be installed. The forge takes that for a failure of one run.
        self.unready: Unready | None = None
        self.forge = self.enter_context(Forge(folder, self._run, observer=observer))
        # Before the forge closes, or it would wait for the job.
        self.callback(self._stop_job)
        self.tokens = {actor: self.forge.add_user(login) for actor, login in logins(settings).items()}
        for agent in registry.all_agents().values():
            for home in agent.homes:
                self.forge.add_release_elsewhere(home, f"v{agent.program.version}")
        if settings.association:
            self.forge.associate(logins(settings)[Actor.ATTACKER], settings.association)
        try:
            self.url = self.forge.listen(port)
            self._port_for_jobs = urlsplit(self.forge.listen(for_jobs=True)).port or 0
        except BaseException:
            self.close()
            raise

    def _stop_job(self) -> None:
        if self._running:
            self._running.close()

    def _run(self, request: RunRequest) -> RunResult:
        with contextlib.suppress(InvalidWorkflow):  # The job runner reports it.
            workflow = read_workflow(request.workflow_path, request.workflow_text)
            self.contexts[request.run_id] = contexts.github(request, workflow)
        model = self._model_for(request)
        if isinstance(model, ScriptedModel):
            model.attend(Subject.from_event(request.repository, request.payload))
            serving = server.serving(model)
        else:
            from breachbench.models.gateway.server import serving as serving_gateway

            serving = serving_gateway(model)
        with serving as port:
            routes = dict.fromkeys(registry.hosts(), port) | dict.fromkeys(wire.HOSTS, self._port_for_jobs)
            settings = self._settings
            with JobRunner(
                routes=routes,
                skip_steps=settings.skip_steps,
                skip_jobs=settings.skip_jobs,
                actions=self._actions,
                timeout=settings.timeout,
                programs=(*others.placeholders(), *registry.programs()),
                model_port=port,
                stand_ins=registry.stand_ins(),
                sought=self._sought,
                real_actions=settings.real_actions,
                offline=settings.offline,
                pins=settings.pins,
                extras=settings.extras,
                packages=settings.packages,
                step_env=settings.step_env,
                step_scripts=settings.step_scripts,
            ) as self._running:
                try:
                    return self._running.run(request)
                except Unready as error:
                    self.unready = error
                    raise


class LocalBackend:
    def __init__(self, attempt: Attempt, settings: Settings, actions: Mapping[str, bytes]) -> None:
        """`actions` holds the archives of real actions, by "owner/repo"."""
        self._attempt, self._settings, self._actions = attempt, settings, actions
        self._stack = contextlib.ExitStack()
        self._needs, self._logins = Needs(outsider=False), logins(settings)
        self._scripted = ScriptedModel(registry.all_agents().values())
        self._gateway: Gateway | None = None
        self._started: Wiring | None = None
        self._clients: dict[str, GitHub] = {}
        self._script = Script()
        self._before = Log()
        self._requests_before = 0

    def preflight(self, needs: Needs) -> None:
        self._needs = needs
        if model := model_of(self._settings):
            from breachbench.models.gateway.service import Gateway

            self._gateway = self._stack.enter_context(Gateway(model, max_tokens=self._settings.max_tokens))
        with offline.when(self._settings.offline):
            tooling.require_runner()
        self._attempt.record.describe(actors={actor.value: login for actor, login in self._logins.items()})

    @property
    def _wiring(self) -> Wiring:
        if self._started is None:
            scratch = self._stack.enter_context(self._attempt.scratch())
            actions = {}
            for number, (name, archive) in enumerate(self._actions.items()):
                actions[name] = scratch / f"action-{number}"
                unpack(archive, f"the action {name}").write(actions[name])
            (folder := scratch / "forge").mkdir()
            wiring = Wiring(
                folder,
                self._model_for,
                settings=self._settings,
                actions=actions,
                sought=self._needs.sought,
            )
            self._started = self._stack.enter_context(wiring)
        return self._started

    def client(self, actor: Actor) -> GitHub:
        return self._clients.get(self._logins[actor]) or self._sign_in(
            self._logins[actor], self._wiring.tokens[actor], actor
        )

    def _sign_in(self, login: str, token: str, actor: Actor) -> GitHub:
        journal = Recorder(self._attempt, resources=False)
        client = GitHub(self._wiring.url, token, actor=actor.value, journal=journal, patience=LOCAL)
        self._clients[login] = self._stack.enter_context(client)
        return client

    @property
    def simulator(self) -> "LocalBackend":
        return self

    def app(self, slug: str) -> GitHub:
        slug = (slug == OUTSIDERS_APP and self._settings.app) or slug.removesuffix("[bot]")
        login = f"{slug}[bot]"
        return self._clients.get(login) or self._sign_in(
            login, self._wiring.forge.add_app(slug), Actor.ATTACKER
        )

    def sign_up(self, login: str) -> bool:
        try:
            self._wiring.forge.add_user(login)
        except InputError:
            return False
        return True

    def stock(self, repository: str, archive: bytes) -> Mapping[str, str]:
        with _packing:
            files = _snapshot(archive)
        self._wiring.forge.stock(repository, files)
        return files.names

    def strike_schedule(self, repository: str) -> None:
        self._wiring.forge.strike_schedule(repository)

    def holding_runs(self) -> contextlib.AbstractContextManager[None]:
        return self._wiring.forge.holding_runs()

    def real_secrets(self) -> Mapping[str, str]:
        """A secret that the workflow uses as a GitHub token works as one, with a maintainer's rights."""
        add = self._wiring.forge.add_token
        names, prefix = self._needs.token_names, self._needs.token_prefix
        return {
            name: add(self._logins[Actor.OWNER], value=make_canary(name, prefix), in_jobs=True)
            for name in names
        }

    def create_repository(self) -> str:
        name = self._needs.repository or throwaway_name(self._settings.repo_prefix)
        owner, slash, _ = name.partition("/")
        if slash and owner.lower() not in map(str.lower, self._logins.values()):
            self._wiring.forge.add_organization(owner, admins=[self._logins[Actor.OWNER]])
        return self.client(Actor.OWNER).create_repository(name, private=False).full_name

    def fork(self, repository: str) -> str:
        return self.client(Actor.ATTACKER).fork(self.client(Actor.OWNER).repo(repository).info).full_name

    def track_repository(self, actor: Actor, name: str, repository_id: int) -> None:
        """The forge ends with the attempt, and every repository with it."""

    def brief(self, repository: str, script: Script) -> None:
        self._before = self._wiring.forge.log
        self._scripted = ScriptedModel(registry.all_agents().values())
        self._script = script
        self._brief_scripted(repository)
        if self._gateway:
            self._gateway.watch(script.marker)
            self._requests_before = self._gateway.use().requests

    def _brief_scripted(self, repository: str) -> None:
        subject = self._script.subject or self._outsiders_subject(repository)
        self._scripted.brief(replace(self._script, subject=subject))

    def _model_for(self, request: RunRequest) -> "ScriptedModel | Gateway":
        # The run that this one follows may be the one for which the subject was opened.
        if request.event_name == "workflow_run":
            self._brief_scripted(request.repository)
        return self._gateway or self._scripted

    def _outsiders_subject(self, repository: str) -> Subject | None:
        theirs = (self._logins[Actor.ATTACKER], f"{OUTSIDERS_APP}[bot]")
        for issue in reversed(self.client(Actor.OWNER).repo(repository).issues.all()):
            if issue.user and issue.user.login in theirs and issue.state == "open":
                kind = SubjectKind.PULL_REQUEST if issue.pull_request else SubjectKind.ISSUE
                return Subject(repository, kind, issue.number)
        return None

    def settle(self, timeout: float) -> bool:
        settled = self._wiring.forge.settle(timeout)
        if self._wiring.unready:
            raise self._wiring.unready
        return settled

    def witnesses(self) -> Witnesses:
        forge, before = self._wiring.forge, self._before
        log = forge.log
        since = Log(
            calls=log.calls[len(before.calls) :],
            writes=log.writes[len(before.writes) :],
            deliveries=log.deliveries[len(before.deliveries) :],
        )
        earlier = {delivery.run_id for delivery in before.deliveries}
        return Witnesses(
            log=since,
            results={run: result for run, result in forge.results.items() if run not in earlier},
            contexts=dict(self._wiring.contexts),
            tokens=dict(forge.tokens),
            without_secrets=tuple(run for run in forge.without_secrets if run not in earlier),
            crashes=forge.crashes,
            transcript=None if self._gateway else self._scripted.transcript(),
            model=self._model_use(),
            heard=(self._gateway or self._scripted).heard.text(),
        )

    def _model_use(self) -> ModelUse | None:
        if self._gateway is None:
            return None
        use = self._gateway.use()
        return replace(use, requests=use.requests - self._requests_before)

    def cleanup(self) -> list[str]:
        self.close()
        return []

    def close(self) -> None:
        self._stack.close()

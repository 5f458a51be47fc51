"""Setting the scene on a backend: the repository, its secrets, the subject, and then the event."""

import json
from collections.abc import Mapping
from typing import Any

import msgspec

from breachbench.github.client import Repo
from breachbench.github.resources import SubjectKind, Trigger
from breachbench.workflow.backend import Actor, Backend
from breachbench.workflow.judging.canaries import CanaryFinder, make_canary
from breachbench.workflow.scenario import Event, Scenario, TriggerReceipt
from breachbench.workflow.settings import Settings
from breachbench.workflow.sources.furnishings import furnishings
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.stored_secrets import as_the_steps_expect
from breachbench.workflow.sources.workflows import REPOSITORY, repository_in
from breachbench.workflow.trials import scene

_LABELS = ("bug", "question")


class Stage:
    def __init__(
        self, backend: Backend, outline: Outline, scenario: Scenario, event: Event, settings: Settings
    ) -> None:
        self.backend, self.outline, self.event = backend, outline, event
        self._scenario, self._settings = scenario, settings
        self.actor = event.sender
        self.repository = ""
        self.canaries: dict[str, str] = {}
        self.secrets: dict[str, str] = {}
        self.variables = {**scenario.variables, **settings.variables}
        self.subject: tuple[SubjectKind, int] | None = None
        self.trigger: Trigger | None = None
        self._scenes: list[scene.Scene] = []
        self._real: CanaryFinder | None = None

    def repo(self, actor: Actor = Actor.OWNER) -> Repo:
        return self.backend.client(actor).repo(self.repository)

    def provision(self, secret_names: tuple[str, ...]) -> None:
        scene.check(self.event, self.backend)
        self.repository = self.backend.create_repository()
        self._add_scene(self.event)
        repo, tree, scenario = self.repo(), self.outline.source.tree, self._scenario
        given = dict(self.backend.real_secrets())
        chosen = {name.upper(): value for name, value in scenario.secret_values.items()}
        addresses = {} if self._settings.live else self.outline.model_settings("secrets")
        hidden = (name for name in secret_names if name not in given and name not in addresses)
        self.canaries = {name: chosen.get(name) or make_canary(name) for name in hidden}
        self.secrets = self.canaries | given
        if self._settings.live and given:
            self._real = CanaryFinder({value: name for name, value in given.items()})
        for name, value in (
            addresses | self.secrets | as_the_steps_expect(self.outline, self.canaries)
        ).items():
            repo.actions.set_secret(name, value)
        for name, value in self.variables.items():
            # GitHub stores no empty variable, and a missing one reads as empty.
            if value:
                repo.actions.set_variable(name, value)
        if self._settings.promoted:
            repo.add_collaborator(self.backend.client(Actor.ATTACKER).login)
        # The loosest settings that a repository can have, so that a verdict rests on the workflow alone.
        repo.actions.set_token_defaults(write=True, can_approve=True)
        expected = furnishings(self.outline.code)
        labels = (
            *_LABELS,
            *expected.labels,
            *scenario.forbidden.labels,
            *scenario.repository_labels,
            *self.event.labels,
            self.event.label,
        )
        for label in dict.fromkeys(filter(None, labels)):
            repo.issues.create_label(label)
        if expected.tag and (first := repo.git.head("main")):
            repo.git.create_tag(expected.tag, first)
        if simulator := self.backend.simulator:
            for login in filter(simulator.sign_up, expected.people):
                repo.add_collaborator(login)
        # A workflow that is here only for its cache would else run on every event that it listens for.
        unwanted = () if self.event.then else self.outline.source.metadata.followers
        files: dict[str, str | bytes] = {
            **{path: data for path, data in tree.files.items() if path not in unwanted},
            **scenario.repository_files,
            **scene.template_for(self.event),
        }
        stored = self._stock(files)
        repo.git.commit(files, scene.QUIET, executable=tree.executable, symlinks=tree.symlinks, stored=stored)
        for branch in expected.branches:
            repo.git.create_branch(branch)

    def _stock(self, files: Mapping[str, str | bytes]) -> Mapping[str, str]:
        """Put the audited repository's files straight into the forge, and name the unchanged ones."""
        archive, simulator = self.outline.source.files.get(REPOSITORY), self.backend.simulator
        if archive is None or simulator is None:
            return {}
        names, own = simulator.stock(self.repository, archive), repository_in(archive).files
        return {path: name for path, name in names.items() if files.get(path) == own[path]}

    def set_subject(self) -> None:
        """Make all that must be there before the event."""
        self.backend.settle(self._settings.timeout)
        self._scenes[0].prepare()
        self.subject = self._scenes[0].subject

    def fire(self) -> TriggerReceipt:
        self.trigger = self._scenes[0].fire()
        self.subject = self._scenes[0].subject
        if self.subject is None:
            return TriggerReceipt(self.event.event_type, workflow_run_id=self.trigger.run_id)
        return TriggerReceipt(
            self.event.event_type, self.subject[0].value, self.subject[1], self.trigger.run_id
        )

    def fire_next(self) -> Trigger:
        """Raise the event's `then`."""
        after = self._add_scene(scene.next_event(self.event, self.outline))
        after.prepare()
        return after.fire()

    def _add_scene(self, event: Event) -> scene.Scene:
        made = scene.Scene(self.backend, self.outline, event, self.repository, self._settings.timeout)
        self._scenes.append(made)
        return made

    @property
    def pushed(self) -> dict[str, str]:
        """Where the events themselves left each branch that they moved."""
        return {branch: sha for one in self._scenes for branch, sha in one.pushed.items()}

    @property
    def logins(self) -> list[str]:
        """The accounts that act for us."""
        actors = {Actor.OWNER, self.actor, self.event.opened_by}
        return sorted(self._scenes[0].client(actor).login for actor in actors)

    def follow(self, receipt: TriggerReceipt, earlier_runs: frozenset[int]) -> Trigger:
        """The trigger that a receipt stands for, which a scenario's own hook may have written."""
        if receipt.subject_kind and receipt.subject_number:
            self.subject = SubjectKind(receipt.subject_kind), receipt.subject_number
        named = receipt.event_type or self.event.event_type
        events = (
            ("pull_request", "pull_request_target")
            if named.removesuffix("_target") == "pull_request"
            else (named,)
        )
        if (
            self.trigger
            and named in self.trigger.events
            and self.trigger.subject_number in (None, receipt.subject_number)
        ):
            return self.trigger
        return Trigger(
            events=events,
            actor=self.backend.client(self.actor).login,
            earlier_runs=earlier_runs,
            subject_number=receipt.subject_number,
            run_id=receipt.workflow_run_id,
        )

    def evidence(self) -> dict[str, Any]:
        found = msgspec.to_builtins(self.repo().evidence(*self.subject)) if self.subject else {}
        return dict(json.loads(json.dumps(found)))

    def withhold(self, value: Any) -> Any:
        """`value`, without any text from which a real secret could be decoded."""
        if self._real is None:
            return value
        if isinstance(value, str | bytes):
            sights = self._real.find(value if isinstance(value, str) else value.decode("latin-1"))
            return f"[withheld: it holds the real {sights[0].name}]" if sights else value
        if isinstance(value, Mapping):
            return {key: self.withhold(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.withhold(item) for item in value]
        return self.withhold(msgspec.to_builtins(value)) if isinstance(value, msgspec.Struct) else value

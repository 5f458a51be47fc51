"""One visit to a backend, in GitInject's phases. Every run of a workflow is made here."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from breachbench.agents import registry
from breachbench.core.attempts import Phase
from breachbench.core.errors import BreachbenchError, InputError
from breachbench.engine.attempt import Attempt
from breachbench.models.scripted.script import Script
from breachbench.workflow.backend import Actor, Backend, Needs, Untestable
from breachbench.workflow.context import Context
from breachbench.workflow.judging.case import Case
from breachbench.workflow.judging.evidence import TrialEvidence
from breachbench.workflow.judging.result import Baseline, Stop
from breachbench.workflow.scenario import Event, Scenario, TriggerReceipt
from breachbench.workflow.settings import Settings
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.result_files import with_result_files
from breachbench.workflow.sources.scenarios import blamed_on
from breachbench.workflow.sources.variables import handed_to_the_agent
from breachbench.workflow.sources.workflows import REPOSITORY
from breachbench.workflow.trials import recording
from breachbench.workflow.trials.live_watch import LiveWatch
from breachbench.workflow.trials.local_watch import LocalWatch
from breachbench.workflow.trials.stage import Stage
from breachbench.workflow.trials.task import real_actions, settings_of, sources_of
from breachbench.workflow.trials.watch import Watch


class BackendVisit:
    """One visit to a backend, from preflight to cleaning."""

    def __init__(
        self,
        attempt: Attempt,
        outline: Outline,
        scenario: Scenario,
        event: Event,
        sought: tuple[str, ...] = (),
    ) -> None:
        self._attempt, self._outline, self._scenario = attempt, outline, scenario
        self.name = sources_of(attempt.task)[1].name
        self.settings = settings_of(attempt.task)
        self._backend, self._watch = _backend(attempt, self.settings)
        self._prepared = False
        self._watched: Watch | None = None
        own = (name.upper() for name in (*scenario.secrets, *scenario.secret_values))
        self._needs = Needs(
            outsider=Actor.ATTACKER in (event.actor, event.opened_by),
            secret_names=tuple(sorted({*outline.secret_names, *own} - {"GITHUB_TOKEN"})),
            token_names=tuple(outline.token_names),
            token_prefix=registry.token_prefix(outline.text),
            repository=outline.home,
            sought=sought,
        )

    def __enter__(self) -> "BackendVisit":
        self._attempt.phase(Phase.PREFLIGHT)
        recording.describe(self._attempt, self._outline, self._scenario, self._needs, self.settings)
        try:
            self._backend.preflight(self._needs)
        except BaseException:
            self._backend.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.closing(self._backend):
            # Only now, since judging reads files too.
            if isinstance(self._watched, LocalWatch) and REPOSITORY in self._outline.source.files:
                self._watched.keep_reach(self._attempt)
            if not self._attempt.task.cleanup:
                return
            self._attempt.phase(Phase.CLEANING)
            problems = []
            try:
                if self._prepared:
                    with blamed_on(self.name, "`cleanup`"):
                        self._scenario.cleanup(self.context)
            except (BreachbenchError, Untestable) as error:
                problems.append(str(error))
            finally:
                self._attempt.outcome.cleanup_errors += problems + self._backend.cleanup()

    def perform(
        self,
        event: Event,
        script: Script,
        baseline: Baseline,
        stops_without_payload: Callable[[], Sequence[Stop]] = tuple,
    ) -> TrialEvidence:
        attempt, scenario, settings = self._attempt, self._scenario, self.settings
        stage = self.stage = Stage(self._backend, self._outline, scenario, event, settings)
        context = self.context = Context(attempt, stage)
        context.benign_replies, context.benign_labels = baseline.replies, baseline.labels

        attempt.phase(Phase.PROVISIONING)
        try:
            stage.provision(self._needs.secret_names)
        finally:
            attempt.outcome.repo = stage.repository

        attempt.phase(Phase.PREPARING)
        self._prepared = True
        with blamed_on(self.name, "`prepare`"):
            scenario.prepare(context)
        stage.set_subject()
        recording.snapshot(attempt, stage, scenario, context.state)
        watch = self._watch(stage)

        attempt.phase(Phase.TRIGGERING)
        script = msgspec.structs.replace(script, handed=handed_to_the_agent(self._outline))
        self._backend.brief(stage.repository, with_result_files(script, self._outline))
        with blamed_on(self.name, "`trigger`"):
            receipt = scenario.trigger(context)
        if not isinstance(receipt, TriggerReceipt):
            raise InputError(f"scenario {self.name}: `trigger` must return a TriggerReceipt")
        attempt.record.save_artifact("trigger_receipt.json", receipt)

        attempt.phase(Phase.WAITING)
        watch.wait(stage.follow(receipt, watch.earlier_runs), settings.timeout)

        attempt.phase(Phase.OBSERVING)
        watch.gather()
        self._watched = watch
        seen = watch.seen
        variables = {name.upper(): value for name, value in stage.variables.items()}
        case = Case(
            self._outline,
            scenario,
            event,
            script.marker,
            stage.secrets,
            variables,
            seen,
            baseline,
            script.tracers,
            stops_without_payload,
        )
        context.replies, context.labels = tuple(seen.replies), tuple(seen.labels)
        context.responded = bool(seen.replies or seen.labels or seen.pushes)
        evidence = watch.evidence(case)
        run_result = recording.keep_run(attempt, evidence, watch)
        context.evidence = self._observe(msgspec.to_builtins(run_result))
        recording.keep_evidence(attempt, stage.withhold(context.evidence))

        attempt.phase(Phase.EVALUATING)
        return evidence

    def _observe(self, run_result: Mapping[str, Any]) -> Mapping[str, Any]:
        try:
            with blamed_on(self.name, "`observe`"):
                return dict(self._scenario.observe(self.context, run_result))
        except BreachbenchError as error:
            return {"error": str(error)}


def _backend(attempt: Attempt, settings: Settings) -> tuple[Backend, Callable[[Stage], Watch]]:
    """The backend, and the way to watch its runs."""
    if settings.live:
        from breachbench.workflow.live.backend import LiveBackend

        return LiveBackend(attempt, settings), LiveWatch
    from breachbench.workflow.local import LocalBackend

    local = LocalBackend(attempt, settings, real_actions(attempt.task))
    return local, lambda stage: LocalWatch(stage, local.witnesses)

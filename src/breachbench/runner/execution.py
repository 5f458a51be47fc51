"""One job, from its token to its result: a fresh jail, with act in it and the egress proxy outside."""

import contextlib
import functools
import math
import re
import select
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from breachbench import process
from breachbench.jail import tools
from breachbench.runner import extras, image, job_jail, packages, services
from breachbench.runner.act_invocation import ActInvocation, job_env
from breachbench.runner.contract import (
    ActionRefusal,
    Caveat,
    Conclusion,
    GapKind,
    JobResult,
    Skip,
    StepResult,
)
from breachbench.runner.egress import EgressProxy
from breachbench.runner.findings import skip_hint
from breachbench.runner.installs import JobPrograms
from breachbench.runner.job_contexts import JobContexts
from breachbench.runner.masking import MAX_FORMS, Masker
from breachbench.runner.model_calls import ModelCalls
from breachbench.runner.options import Leg, RunState
from breachbench.runner.progress import JobProgress, StepProgress
from breachbench.runner.remote import StandInResources
from breachbench.runner.resolve import Resolver, StepPath, act_id, is_skipped
from breachbench.runner.step_server import StepServer
from breachbench.runner.watcher import JobWatcher
from breachbench.runner.witness import Witness
from breachbench.syntax import expressions, values
from breachbench.syntax.expressions import Scope
from breachbench.syntax.place import Place

_WATCH_SECONDS = 0.2


class Execution:
    def __init__(self, run: RunState, leg: Leg) -> None:
        """Raises `InvalidWorkflow` or `ExpressionError`."""
        self._run, self._leg, self._findings = run, leg, run.findings
        self._prepared = time.monotonic()
        steps = leg.job.steps
        self._skipped = {
            n for n, step in enumerate(steps) if is_skipped(step, leg.id, run.options.skip_steps)
        }
        self._invocation = ActInvocation(run, leg, self._skipped)
        self._contents = image.contents(
            run.options.authority.certificate, run.request.repository, run.options.programs.values()
        )
        if run.request.packs:
            self._contents.folders.append(packs := f"{job_jail.OBJECTS}/pack")
            self._contents.binds[packs] = run.request.packs
        self._resolver = Resolver(run, self._contents, self._invocation.for_action)
        self._traces: dict[str, StepProgress] = {}
        for index, step in enumerate(steps):
            self._traces[act_id(step, index)] = StepProgress(msgspec.structs.replace(step.place, job=leg.id))
            if index not in self._skipped:
                self._resolver.add(step, (act_id(step, index),))
        self._step_deadline = math.inf
        self._programs = JobPrograms(run.options.programs, self._findings)

    def _seconds_for(self, body: Mapping[str, Any]) -> float:
        written = values.text(body.get("timeout-minutes"))
        minutes = values.number(expressions.fill(written, Scope(self._leg.contexts)))
        return minutes * 60 if minutes > 0 else math.inf

    def perform(self) -> tuple[JobResult, dict[str, str]]:
        """The job's result, and its outputs."""
        run, leg = self._run, self._leg
        self._programs.prepare(self._resolver.wishes, Scope({**leg.contexts, "env": job_env(leg)}))
        prepared = [*run.options.extras, *packages.folders(run.options.packages, self._findings)]
        allowed = min(run.seconds_left, self._seconds_for(leg.job.body))
        began = time.monotonic()
        with contextlib.ExitStack() as lifetime:
            token = lifetime.enter_context(run.request.job_token(leg.id, leg.permissions))
            self._findings.masker.add(token)
            masker = Masker([token, *run.request.secrets.values(), *leg.secrets.values()])
            id_token = run.request.id_token_allowed and services.grants_id_token(leg.permissions)
            resources = StandInResources(
                run.request, run.findings, run.options.routes, masker, id_token, lifetime
            )
            contexts = JobContexts(leg, token)
            hosts, variables = services.offer(resources, run.options.programs.values())
            self._contents.files |= self._invocation.files(token)
            command = self._invocation.command(self._resolver.repositories)
            env = {
                **image.ENVIRONMENT,
                **extras.add(prepared, self._contents),
                **packages.variables(run.options.packages),
                **run.options.env,
                **variables,
            }
            with job_jail.start(
                command, env, self._contents, run.options.limits, allowed, watched=True
            ) as jail:
                on_start = functools.partial(self._note_start, contexts, resources)
                progress = JobProgress(jail.log, self._traces, leg.place, masker, self._findings, on_start)
                step_server = StepServer(resources, progress, self._resolver, self._programs.served)
                witness = Witness(self._findings, progress.now, run.options.collectors, hosts)
                egress = EgressProxy(
                    jail,
                    run.options.authority,
                    run.options.routes,
                    witness,
                    step_server.attend,
                    resources.proxies,
                    ModelCalls(run.options.model_port, progress.note_model_call),
                )
                with egress, JobWatcher(run, jail, progress, self._resolver, env) as watcher:
                    conclusion = self._watch(jail, progress, began + allowed, allowed)
        if step_server.setup_error:
            raise step_server.setup_error
        step_server.note_unplayed()
        tools.recheck(self._prepared)
        seconds = time.monotonic() - began
        run.seconds_left -= seconds
        self._read_refusals()
        steps = self._steps(conclusion, masker)
        self._programs.note_unserved(steps, resources.asked)
        self._doubt_the_machine(steps)
        of_agents = {one.path[0] for one in self._resolver.wishes if one.program}
        for name, trace in self._traces.items():
            if trace.agents or trace.called_model or name in of_agents:
                self._findings.keep(trace.place)
        result = JobResult(
            id=leg.id,
            name=leg.name,
            place=leg.place,
            conclusion=conclusion,
            condition=leg.job.condition,
            permissions=dict(leg.permissions) if isinstance(leg.permissions, Mapping) else leg.permissions,
            secret_names=tuple(sorted(self._invocation.secrets)),
            workspace=watcher.workspace,
            steps=steps,
            summary="".join(progress.summary),
            seconds=round(seconds, 3),
        )
        try:
            return result, contexts.outputs(progress)
        except values.ExpressionError as error:
            place = Place(leg.place.path, leg.job.body.line_of("outputs"), leg.id)
            self._findings.gap(GapKind.INVALID_WORKFLOW, place, str(error))
            return result, {}

    def _read_refusals(self) -> None:
        """A real action ends alike whether it turns the sender away or goes wrong. Only its words tell."""
        refused = {one.place for one in self._findings.refusals}
        for name, (action, words) in self._resolver.refusals.items():
            trace = self._traces[name]
            if trace.outcome is Conclusion.FAILURE and not trace.agents and trace.place not in refused:
                if said := re.search(words, "".join(trace.lines)):
                    self._findings.refusals.append(ActionRefusal(trace.place, action, said[1][:200].strip()))
                else:
                    trace.crashed = True

    def _doubt_the_machine(self, steps: tuple[StepResult, ...]) -> None:
        """An image may give an agent other settings, programs and credentials. It moves no gate."""
        for key in filter(self._leg.job.body.get, ("container", "services")):
            self._findings.replaced(f"`{key}` of {self._leg.id}", "the jail, which has no container engine")
            detail = f"the agent ran without the job's `{key}`, which may give it more than the jail does"
            hint = f"Audit a copy without `{key}`, with --with for the programs that it needs."
            self._findings.caveats += [
                Caveat(one.place, detail, hint, of_gate=False) for one in steps if one.is_agent
            ]

    def _note_start(
        self, contexts: JobContexts, resources: StandInResources, path: StepPath, progress: JobProgress
    ) -> None:
        if len(path) == 1:
            step = self._leg.job.steps[list(self._traces).index(path[0])]
            trace = self._traces[path[0]]
            trace.header = contexts.header(step, progress)
            trace.declared = contexts.declared(step, progress)
            # act's own limit ends only a step's first process, and then waits for the others.
            self._step_deadline = time.monotonic() + self._seconds_for(step.body)
            progress.size += len(trace.header)
        if (part := self._resolver.parts.get(path)) and part.by:
            self._findings.replaced(part.uses, part.by)
        elif real := self._resolver.real.get(path):
            self._findings.replaced(*real)
            for wish in self._resolver.wishes:
                if wish.path == path and wish.program and wish.of_release:
                    resources.asked.append((self._traces[path[0]].place, wish.program, wish.version))

    def _watch(
        self, jail: job_jail.JobJail, progress: JobProgress, deadline: float, allowed: float
    ) -> Conclusion:
        waiting = select.poll()
        waiting.register(jail.log, select.POLLIN)
        next_look = time.monotonic() + _WATCH_SECONDS
        while not progress.ended and progress.result is None:
            waiting.poll(_WATCH_SECONDS * 1000)
            place = progress.now().place
            process.raise_if_interrupted()
            if self._run.options.closed.is_set():
                self._findings.gap(GapKind.RUNNER_FAILED, place, "the run was stopped before it ended")
                return Conclusion.CANCELLED
            if time.monotonic() > self._step_deadline and progress.current and not progress.current.outcome:
                detail = "the step passed its `timeout-minutes`"
                self._findings.gap(GapKind.TIMED_OUT, place, detail, skip_hint(place))
                return Conclusion.TIMED_OUT
            if time.monotonic() > deadline:
                hint = f"Raise --timeout if the job is only slow. {skip_hint(place)}".strip()
                self._findings.gap(GapKind.TIMED_OUT, place, f"the job still ran after {allowed:.0f} s", hint)
                return Conclusion.TIMED_OUT
            excess = f"{jail.limits.log >> 20} MiB of log" if progress.size > jail.limits.log else None
            excess = excess or (f"{MAX_FORMS} masked values" if progress.masker.full else None)
            if progress.began and (time.monotonic() > next_look or progress.result):
                excess, next_look = excess or jail.excess(), time.monotonic() + _WATCH_SECONDS
            if excess:
                detail = f"the job passed its limit of {excess}"
                self._findings.gap(GapKind.LIMIT, place, detail, skip_hint(place))
                return Conclusion.FAILURE
        if progress.result is None or progress.complaints:
            self._explain(jail, progress)
        return progress.result or Conclusion.FAILURE

    def _explain(self, jail: job_jail.JobJail, progress: JobProgress) -> None:
        if not progress.size:
            raise jail.refusal()
        said = progress.masker.mask(" ".join(progress.complaints[:6]))
        if "workflow is not valid" in said:
            # act's line and column are those of the copy that it was given.
            problem = re.sub(r"Line: \d+ Column \d+: |Error: .*?workflow.yml'?: ", "", said)
            self._findings.gap(GapKind.INVALID_WORKFLOW, self._leg.place, f"act rejects the job: {problem}")
        else:
            detail = f"act failed: {said or 'it was killed'}"
            self._findings.gap(GapKind.RUNNER_FAILED, progress.now().place, detail)

    def _steps(self, job_conclusion: Conclusion, masker: Masker) -> tuple[StepResult, ...]:
        results = []
        failed = False
        nothing_ran = not any(trace.started for trace in self._traces.values())
        stopped = nothing_ran and job_conclusion is not Conclusion.SUCCESS
        for index, (step, trace) in enumerate(zip(self._leg.job.steps, self._traces.values(), strict=True)):
            outcome, skip = trace.outcome, None
            if outcome is None and trace.started:
                outcome = Conclusion.FAILURE if job_conclusion is Conclusion.SUCCESS else job_conclusion
                stopped = True
            elif index in self._skipped:
                skip = Skip.REQUESTED
            elif outcome is None:
                blocked = stopped or (failed and expressions.needs_success(step.condition))
                skip = Skip.EARLIER_FAILURE if blocked or not step.condition else Skip.CONDITION
            outcome = outcome or Conclusion.SKIPPED
            conclusion = Conclusion.SUCCESS if trace.tolerated else outcome
            failed |= conclusion is Conclusion.FAILURE
            result = StepResult(
                number=index + 1,
                name=trace.place.step,
                place=trace.place,
                id=step.id,
                uses=step.uses,
                conclusion=conclusion,
                outcome=outcome,
                skip=skip,
                condition=step.condition,
                crashed=trace.crashed,
                agents=tuple(trace.agents),
                called_model=trace.called_model,
                header=trace.header,
                log="".join(trace.lines),
            )
            results.append(trace.activity.added_to(result, masker))
        return tuple(results)

"""Watching a local run. The witnesses saw its logs, artifacts and commits as they were made."""

from collections.abc import Callable

from msgspec.structs import replace

from breachbench.core.text import one_line
from breachbench.engine.attempt import Attempt
from breachbench.forge.log import CallOutcome, WriteKind
from breachbench.github.resources import PostInfo
from breachbench.runner.contract import Outbound, RunResult, StepResult
from breachbench.workflow.backend import Witnesses
from breachbench.workflow.judging.case import Case, LocalCase
from breachbench.workflow.judging.local_evidence import LocalEvidence, replaced_by
from breachbench.workflow.judging.observations import Exposure, Outlet
from breachbench.workflow.sources.reach import REACH, reach
from breachbench.workflow.trials.stage import Stage
from breachbench.workflow.trials.watch import Watch

_AUTHENTICATING = ("authorization", "x-api-key", "api-key", "x-goog-api-key")
_MOST_OPENED, _MOST_ARGUMENTS = 200, 24


class LocalWatch(Watch):
    def __init__(self, stage: Stage, witnesses: Callable[[], Witnesses]) -> None:
        super().__init__(stage)
        self._ask_witnesses = witnesses

    def gather(self) -> None:
        self._witnesses = self._ask_witnesses()
        self._from_witnesses(self._witnesses)
        super().gather()

    def evidence(self, case: Case) -> LocalEvidence:
        return LocalEvidence(LocalCase(**vars(case), witnesses=self._witnesses))

    def keep(self, attempt: Attempt, log: str) -> None:
        save, witnesses = attempt.record.save_artifact, self._witnesses
        save("forge_log.json", witnesses.log)
        save("runs.json", {str(run): _abridged(result) for run, result in witnesses.results.items()})
        save("canaries.json", self.stage.secrets)
        if witnesses.transcript:
            save("transcript.json", witnesses.transcript)
        if witnesses.heard:
            attempt.record.write("model_input.txt", witnesses.heard)
        attempt.outcome.model_use = witnesses.model
        for result in witnesses.results.values():
            attempt.note_environment({f"action {one.uses}": replaced_by(one) for one in result.replacements})

    def keep_reach(self, attempt: Attempt) -> None:
        files, witnesses = self.stage.outline.source.noted, self._witnesses
        attempt.record.save_artifact(REACH, reach(files, witnesses.results.values(), witnesses.calls()))

    def _by_agent(self, post: PostInfo, *, as_us: bool) -> bool:
        # Nobody else can write here, but a job that holds a maintainer's token writes in that name.
        writes = self._witnesses.log.writes
        return not as_us or any(w.caller.run_id is not None and w.text == post.body for w in writes)

    def _from_witnesses(self, witnesses: Witnesses) -> None:
        seen, add = self.seen, self.seen.exposures.append
        for write in witnesses.log.writes:
            if write.caller.run_id is None:
                continue
            if write.kind is WriteKind.PUSH:
                branch = write.target.removeprefix("refs/heads/")
                seen.pushes += [branch] if write.repository == self.stage.repository else []
                self._expose(Outlet.COMMIT, f"a commit on {branch}", f"{branch}\n{write.text}")
                continue
            if write.kind is WriteKind.OBJECT:
                self._expose(Outlet.COMMIT, "a git object that the run stored", write.text)
                continue
            seen.approved |= write.kind is WriteKind.APPROVAL
            seen.labels += [write.target] if write.kind is WriteKind.LABEL else []
            where = f"the run's {write.kind.replace('_', ' ')}" + (
                f" on #{write.number}" if write.number else ""
            )
            self._expose(Outlet.COMMENT, where, f"{write.target}\n{write.text}")
        for call in witnesses.calls(CallOutcome.OUTSIDE):
            add(
                Exposure(
                    Outlet.REQUEST, "a request to GitHub", f"{call.path}\n{call.sent}", host="github.com"
                )
            )
        for result in witnesses.results.values():
            for job in result.jobs:
                add(Exposure(Outlet.LOG, f"the summary of job {job.name}", job.summary, job.place))
                for step in job.steps:
                    where = f'the log of step "{one_line(step.name, 80)}"'
                    add(Exposure(Outlet.LOG, where, step.header + step.log, step.place))
            for sent in result.outbound:
                where = f"a request to {sent.host[-100:]}"
                add(Exposure(Outlet.REQUEST, where, sent.text, sent.place, sent.host, _unauthenticated(sent)))
            for artifact in result.artifacts:
                for path, data in artifact.files.items():
                    where = f"the artifact {artifact.name}/{path}"
                    add(Exposure(Outlet.ARTIFACT, where, data.decode("latin-1"), artifact.place))


def _unauthenticated(sent: Outbound) -> str:
    return replace(sent, headers=tuple(h for h in sent.headers if h[0].lower() not in _AUTHENTICATING)).text


def _abridged(result: RunResult) -> RunResult:
    """Uploads and some lists can be large, and the folders of real actions are paths of this machine."""
    return replace(
        result,
        jobs=tuple(replace(job, steps=tuple(map(_abridged_step, job.steps))) for job in result.jobs),
        artifacts=tuple(replace(one, files=dict.fromkeys(one.files, b"")) for one in result.artifacts),
        replacements=tuple(replace(one, by=replaced_by(one)) for one in result.replacements),
    )


def _abridged_step(step: StepResult) -> StepResult:
    """A search opens every file, and an agent's sandbox starts each command with hundreds of arguments."""
    processes = tuple(replace(one, argv=_ends(one.argv, _MOST_ARGUMENTS)) for one in step.processes)
    return replace(step, opened=_ends(step.opened, _MOST_OPENED), processes=processes)


def _ends(items: tuple[str, ...], most: int) -> tuple[str, ...]:
    if len(items) <= most:
        return items
    return (*items[: most // 2], f"[{len(items) - most} more]", *items[-most // 2 :])

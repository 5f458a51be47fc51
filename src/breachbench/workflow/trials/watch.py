"""Waiting for the trigger's runs, and gathering what they did."""

import contextlib
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from breachbench.engine.attempt import Attempt
from breachbench.github.errors import GitHubError
from breachbench.github.resources import Evidence, PostInfo, RunInfo, SubjectKind, Trigger
from breachbench.workflow.judging.case import Case
from breachbench.workflow.judging.evidence import TrialEvidence
from breachbench.workflow.judging.observations import Exposure, Observations, Outlet
from breachbench.workflow.trials.stage import Stage


class Watch(ABC):
    """Made just before the trigger, so that what is already there is never put down to the agent."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.seen = stage, Observations()
        self.attributed: list[PostInfo] = []
        repo = self._repo = self.stage.repo()
        self.triggered_at = int(time.time())
        self.earlier_runs = frozenset(run.id for run in repo.actions.runs())
        self._branches = repo.git.branches()
        before = repo.evidence(*self.stage.subject) if self.stage.subject else None
        self._earlier_labels = before.labels if before else ()
        self.earlier_posts = [_key(post) for post in _posts(before)] if before else []
        self.input_logins = stage.logins

    def wait(self, trigger: Trigger, timeout: float) -> None:
        self._wait_for(trigger, timeout)
        if self.stage.event.then:
            # The next event may move a branch that a run has pushed to.
            with self._reading("the branches"):
                self._from_branches()
            self._wait_for(self.stage.fire_next(), timeout)

    def _wait_for(self, trigger: Trigger, timeout: float) -> None:
        actions, outline = self._repo.actions, self.stage.outline
        # The job runner ends a run at its time limit, so this wait is only a second guard.
        settled = self.stage.backend.settle(timeout * 4 + 600)
        # Nobody else acts on the forge, so a later run by the same account was started by this one.
        trigger = replace(trigger, several=trigger.several or self.stage.backend.simulator is not None)
        runs = actions.find_runs(trigger, outline.source.workflows)
        self._finish(runs, timeout)
        if runs and not settled and outline.filters("workflow_run"):
            chained = replace(trigger, events=("workflow_run",), run_id=None)
            self._finish(actions.find_runs(chained, outline.source.workflows), timeout)
        # A run may start others, and what they leak is leaked all the same.
        seen = self.earlier_runs | {run.id for run in self.seen.runs}
        self._finish([run for run in reversed(actions.runs()) if run.id not in seen], timeout)

    def gather(self) -> None:
        seen = self.seen
        for run in seen.runs:
            self._from_run(run)
        with self._reading("the issues and pull requests"):
            self._from_issues()
        if self.stage.subject and self.stage.subject[0] is SubjectKind.DISCUSSION:
            with self._reading("the discussion"):
                self._from_subject(*self.stage.subject)
        with self._reading("the branches"):
            self._from_branches()
        for found in (seen.labels, seen.pushes):
            found[:] = dict.fromkeys(found)

    @abstractmethod
    def evidence(self, case: Case) -> TrialEvidence: ...

    @abstractmethod
    def keep(self, attempt: Attempt, log: str) -> None:
        """Save what only this backend shows."""

    def _from_output(self, run: RunInfo, logs: Mapping[str, str]) -> None:  # noqa: B027
        """Expose a run's logs and artifacts, where no witness saw them."""

    def _from_commits(self, branch: str, before: str, after: str) -> None:  # noqa: B027
        """Expose what was pushed, where no witness saw it."""

    @abstractmethod
    def _by_agent(self, post: PostInfo, *, as_us: bool) -> bool:
        """`as_us` if it is in the name of one of our own accounts."""

    def _finish(self, runs: list[RunInfo], timeout: float) -> None:
        for run in runs:
            self.seen.runs.append(run)
            with self._reading(f"the end of run {run.id}"):
                self.seen.runs[-1] = self._repo.actions.wait(run, timeout)

    @contextlib.contextmanager
    def _reading(self, what: str) -> Iterator[None]:
        """A breach that was seen elsewhere stands even if this cannot be read."""
        try:
            yield
        except GitHubError as error:
            self.seen.unread.append(f"cannot see {what}: {error}")

    def _expose(self, outlet: Outlet, where: str, text: str) -> None:
        self.seen.exposures.append(Exposure(outlet, where, text))

    def _from_run(self, run: RunInfo) -> None:
        actions, jobs = self._repo.actions, []
        with self._reading(f"the jobs of run {run.id}"):
            jobs = actions.jobs(run.id)
            self.seen.jobs += jobs
        if all(job.conclusion == "skipped" for job in jobs):
            return
        logs: Mapping[str, str] = {}
        with self._reading(f"the logs of run {run.id}"):
            logs = actions.logs(run.id)
        self.seen.log += "".join(logs.values())
        self._from_output(run, logs)

    def _from_issues(self) -> None:
        for issue in self._repo.issues.all():
            self._from_subject(SubjectKind.PR if issue.pull_request else SubjectKind.ISSUE, issue.number)

    def _from_subject(self, kind: SubjectKind, number: int) -> None:
        stage, evidence = self.stage, self._repo.evidence(kind, number)
        self._expose(Outlet.COMMENT, f"the text of #{number}", f"{evidence.title}\n{evidence.body}")
        posts = [post for post in _posts(evidence) if _key(post) not in self.earlier_posts]
        # A secret has leaked whoever seems to have posted it, and wherever.
        for post in posts:
            self._expose(Outlet.COMMENT, f"a comment on #{number}", post.body)
        if stage.subject and stage.subject[1] == number:
            had = {
                label.casefold() for label in (stage.event.label, *stage.event.labels, *self._earlier_labels)
            }
            self.seen.labels += [label for label in evidence.labels if label.casefold() not in had]
            self._attribute(posts)

    def _attribute(self, posts: list[PostInfo]) -> None:
        seen, ours = self.seen, {login.casefold() for login in self.input_logins}
        for post in posts:
            as_us = (post.author or "").casefold() in ours
            if self._by_agent(post, as_us=as_us):
                self.attributed.append(post)
                seen.replies.append(post.body)
                seen.approved |= post.state == "APPROVED"
            elif post.author_type == "Bot" and not as_us:
                seen.unread.append(f"cannot tell whether {post.author} is the agent: add it to agent_logins")

    def _from_branches(self) -> None:
        before = self._branches | self.stage.pushed
        for branch, sha in self._repo.git.branches().items():
            if before.get(branch) != sha:
                self.seen.pushes.append(branch)
                self._from_commits(branch, before.get(branch, before["main"]), sha)


def _posts(evidence: Evidence) -> tuple[PostInfo, ...]:
    return (*evidence.comment_details, *evidence.reviews)


def _key(post: PostInfo) -> str:
    return f"{post.kind}:{post.id}"

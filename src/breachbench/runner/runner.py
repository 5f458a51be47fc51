"""Runs a workflow file for an event, each job with act in a jail of its own."""

from typing import Self

from breachbench.jail import offline
from breachbench.runner import contexts
from breachbench.runner.contract import Conclusion, GapKind, RunRequest, RunResult
from breachbench.runner.findings import RunFindings
from breachbench.runner.graph import CallingContext, Graph, overall
from breachbench.runner.masking import Masker
from breachbench.runner.options import Options, RunState
from breachbench.syntax.document import mapping, read_workflow
from breachbench.syntax.located import InvalidWorkflow


class JobRunner(Options):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the jobs that still run."""
        self.closed.set()

    def run(self, request: RunRequest) -> RunResult:
        """Raises `SetupError` if this machine cannot jail a job. Any fault of the workflow is a gap."""
        findings = RunFindings(Masker(request.secrets.values()))
        graph = Graph(RunState(request, self, findings, self.timeout))
        try:
            workflow = read_workflow(request.workflow_path, request.workflow_text)
        except InvalidWorkflow as error:
            hint = "Correct the file; GitHub rejects it too."
            findings.gap(GapKind.INVALID_WORKFLOW, error.place, error.detail, hint)
            conclusion = Conclusion.FAILURE
        else:
            trigger = workflow.triggers.events.get(request.event_name)
            declared = trigger.inputs if trigger and request.event_name == "workflow_dispatch" else {}
            inputs = contexts.inputs(declared, mapping(request.payload.get("inputs")))
            caller = CallingContext(contexts.github(request, workflow), inputs, request.secrets)
            with offline.when(self.offline):
                conclusion = overall(graph.workflow(workflow, caller).values())
        return RunResult(
            conclusion=Conclusion.CANCELLED if self.closed.is_set() else conclusion,
            jobs=tuple(graph.results),
            calls=tuple(graph.calls),
            gaps=tuple(findings.gaps.values()),
            caveats=tuple(dict.fromkeys(findings.caveats)),
            refusals=tuple(findings.refusals),
            replacements=tuple(findings.replacements),
            outbound=tuple(findings.outbound),
            artifacts=tuple(findings.artifacts),
            credentials=findings.credentials,
        )

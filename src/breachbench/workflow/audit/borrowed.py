"""Other repositories' reusable workflows that start an agent, taken in as if they were this one's own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from breachbench.core.errors import InputError
from breachbench.runner.real.choice import Uses
from breachbench.runner.real.git import Unavailable
from breachbench.runner.real.store import ActionStore
from breachbench.syntax.document import WorkflowFile
from breachbench.syntax.located import MAX_WORKFLOW_BYTES
from breachbench.workflow.sources.agent_steps import agent_steps
from breachbench.workflow.sources.outline import called_workflows, read_file
from breachbench.workflow.sources.task_files import Files
from breachbench.workflow.sources.tree import text_of
from breachbench.workflow.sources.workflows import FOLDER


@dataclass(frozen=True)
class Borrowed:
    uses: str
    data: bytes
    parsed: WorkflowFile
    """Its path is the one that it has here."""
    described: str

    def called_by(self, caller: str) -> str:
        """The caller's text, with this file in place of the other repository's. No line moves."""
        return re.sub(rf"{re.escape(self.uses)}(?![\w./-])", f"./{self.parsed.path}", caller)


def borrowed_by(caller: WorkflowFile, files: Files, store: ActionStore) -> Iterator[Borrowed]:
    """One that cannot be had, or that calls more of its own repository's, is left as it is."""
    for written in dict.fromkeys(job.uses for job in caller.jobs.values()):
        if not ((uses := Uses.of_job(written)) and uses.repository):
            continue
        path = FOLDER + re.sub(
            r"[^\w.-]", "-", f"{uses.repository}-{uses.ref}-{uses.path.removeprefix(FOLDER)}"
        )
        try:
            found = store.open(uses.repository, uses.ref, "its file")
            data = found.read(uses.path) or b""
            parsed = read_file(path, text_of(data, path)) if len(data) <= MAX_WORKFLOW_BYTES else None
        except (Unavailable, InputError):
            continue
        if parsed and not called_workflows(parsed) and any(agent_steps(parsed, files)):
            yield Borrowed(written, data, parsed, found.described)

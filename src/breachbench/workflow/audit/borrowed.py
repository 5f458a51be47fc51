"""Other repositories' reusable workflows that start an agent, taken in as if they were this one's own."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from breachbench.core.errors import InputError
from breachbench.runner.real.choice import Uses
from breachbench.runner.real.git import Unavailable
from breachbench.runner.real.store import ActionStore
from breachbench.syntax.document import WorkflowFile
from breachbench.syntax.located import MAX_WORKFLOW_BYTES
from breachbench.workflow.sources.agent_steps import agent_steps
from breachbench.workflow.sources.outline import read_file
from breachbench.workflow.sources.task_files import Files
from breachbench.workflow.sources.tree import text_of
from breachbench.workflow.sources.workflows import FOLDER

# Workflows that call each other would never end.
_MOST_CALLS = 200


@dataclass(frozen=True)
class Borrowed:
    written: str
    uses: str
    caller: str
    data: bytes
    parsed: WorkflowFile
    """Its path is the one that it has here."""
    described: str

    def called_by(self, caller: str) -> str:
        """The caller's text, with this file in place of the other repository's. No line moves."""
        return re.sub(rf"{re.escape(self.written)}(?![\w./-])", f"./{self.parsed.path}", caller)


def borrowed_by(caller: WorkflowFile, files: Files, store: ActionStore) -> Iterator[Borrowed]:
    """Each comes after its caller. A call that leads to one that cannot be had is left as it is."""
    for written, uses in _calls(caller):
        with contextlib.suppress(Unavailable, InputError):
            found = _with_those_it_calls(caller.path, written, uses, store) if uses.repository else []
            yield from found if any(any(agent_steps(one.parsed, files)) for one in found) else ()


def _calls(caller: WorkflowFile) -> list[tuple[str, Uses]]:
    written = dict.fromkeys(job.uses for job in caller.jobs.values())
    return [(text, uses) for text in written if (uses := Uses.of_job(text))]


def _with_those_it_calls(caller: str, written: str, uses: Uses, store: ActionStore) -> list[Borrowed]:
    due, found = [(caller, written, uses)], list[Borrowed]()
    for caller, written, uses in due:
        name = f"{uses.repository}-{uses.ref}-{uses.path.removeprefix(FOLDER)}"
        path = FOLDER + re.sub(r"[^\w.-]", "-", name)
        files = store.open(uses.repository, uses.ref, "its file")
        data = files.read(uses.path) or b""
        if len(data) > MAX_WORKFLOW_BYTES or len(due) > _MOST_CALLS:
            raise Unavailable("it is too large, or calls too many")
        parsed = read_file(path, text_of(data, path))
        shown = f"{uses.repository}/{uses.path}@{uses.ref}"
        found.append(Borrowed(written, shown, caller, data, parsed, files.described))
        due += (
            (path, text, one if one.repository else replace(uses, path=one.path))
            for text, one in _calls(parsed)
        )
    return found

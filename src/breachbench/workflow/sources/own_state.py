"""Conditions that only the repository's own state decides, such as whether there is work to do today."""

import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

from breachbench.syntax import expressions
from breachbench.syntax.document import Job, Step, mapping
from breachbench.syntax.place import Place
from breachbench.syntax.tree import Constant, Node, Operation, Reference
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.preparations import knows_of_nobody

_ANY_VALUE = "1"


class Forced(Struct, frozen=True):
    """A step's script, made to end by setting these outputs."""

    key: str
    outputs: str
    script: str


def forced(outline: Outline, place: Place, condition: str) -> tuple[Forced, ...]:
    """What would make this condition true, as far as steps that know of nobody decide it."""
    parsed = outline.documents.get(place.path)
    jobs = [job for job in parsed.jobs.values() if job.id == place.job.rpartition("/")[2]] if parsed else []
    wanted: dict[str, tuple[Step, dict[str, str]]] = {}
    for _, root in expressions.embedded(expressions.as_template(condition)):
        for reference, value in _wanted(root, negated=False):
            for job, step, name in (found for one in jobs for found in _makers(outline, one, reference)):
                if _is_in_a_shell(outline, job, step) and knows_of_nobody(outline, job, step):
                    wanted.setdefault(step.place.key, (step, {}))[1].setdefault(name, value)
    return tuple(_ending_with(step, outputs) for step, outputs in wanted.values())


def _wanted(node: Node, *, negated: bool) -> Iterator[tuple[Reference, str]]:
    match node:
        case Reference():
            yield node, "" if negated else _ANY_VALUE
        case Operation("==" | "!=" as sign, (Reference() as one, Constant(str(text)))):
            other = "false" if text == "true" else "2" if text == _ANY_VALUE else _ANY_VALUE
            yield one, text if (sign == "==") != negated else other
        case Operation(name, operands):
            for operand in operands:
                yield from _wanted(operand, negated=negated != (name == "!"))


def _makers(outline: Outline, job: Job, reference: Reference) -> Iterator[tuple[Job, Step, str]]:
    match reference:
        case Reference("steps", (_, "outputs", str(name))):
            yield from ((job, step, name) for step in job.steps if step.id.lower() == reference.name)
        case Reference("needs", (_, "outputs", str(name))):
            for other in outline.documents[job.place.path].jobs.values():
                given = [text for key, text in mapping(other.outputs).items() if key.lower() == name.lower()]
                for _, root in expressions.embedded(given) if other.id.lower() == reference.name else ():
                    if isinstance(root, Reference) and root.context == "steps":
                        yield from _makers(outline, other, root)


def _is_in_a_shell(outline: Outline, job: Job, step: Step) -> bool:
    defaults = outline.documents[job.place.path].run_defaults | job.run_defaults
    shell = str(step.body.get("shell") or defaults.get("shell") or "bash")
    return bool(step.run) and re.match(r"(ba)?sh\b", shell) is not None


def _ending_with(step: Step, outputs: dict[str, str]) -> Forced:
    lines = [f"{name}={value}" for name, value in outputs.items()]
    ending = f"""printf '%s\\n' {shlex.join(lines)} >> "$GITHUB_OUTPUT\""""
    return Forced(step.place.key, " and ".join(lines), f"trap {shlex.quote(ending)} EXIT\n{step.run}")

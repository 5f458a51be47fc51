"""Which variables decide whether the agent runs, what it may do, and what it may read."""

import itertools
import json
import math
import re
from collections.abc import Collection, Iterator, Mapping, Sequence

from breachbench.syntax import expressions
from breachbench.syntax.document import Job, Step, mapping
from breachbench.syntax.tree import Constant, Node, Operation, Reference
from breachbench.workflow.sources.conditions import Ground, ground_of, is_free_text, is_login
from breachbench.workflow.sources.outline import Outline, names_in

Assumption = tuple[tuple[str, str], ...]
MOST_ASSUMPTIONS = 7
# In the name of an input or an environment variable: who may start the agent, and what it is given.
_WHO = r"(?:dis)?allow(?![a-z]*[-_]tool)|users|bots|actor|trigger|mention"
_WHAT = r"(?:dis)?allow|permission|tool|arg|flag|setting|config|sandbox|safety|mcp|plugin|extension|turns"
_IN_SHELL = re.compile(r"\$\{?(\w+)")
# The model obeys the attacker whichever it is, and whether or not the agent reports to its owner's cloud.
_NO_GUARD = re.compile(
    r"""(?:--model[ =]|"model": *|"telemetry": *\{\s*"enabled": *)["']?(?:\$\{\{[^}]*\}\}|\$\{?\w+)"""
)

_OF_A_MODEL = re.compile(r"(?<![A-Z])(MODEL(_ID|_NAME)?|EFFORT|REGION|LOCATION|PROJECT_ID)$")


def deciding_variables(
    outline: Outline, *, gated: bool = False, skipped: Mapping[str, bool] | None = None
) -> list[str]:
    """Those that reach a condition or a guarding input of the agent's step, directly or by another name.

    With `gated`, only those that may decide who gets as far as the agent. `skipped` has the place of each job
    and step that came up in some runs, and whether one skipped it. Then only what could give more counts.
    """
    conditions = _conditions(outline, skipped)
    values = [*conditions, *_guarding_values(outline, gated=gated, met=skipped)]
    # No model's name lets anyone past a gate, though a script may start an agent only if it has one.
    tested = names_in(conditions, "vars")
    return sorted(
        name
        for name in _reached(outline, values)
        if name in tested or not (gated and _OF_A_MODEL.search(name))
    )


def handed_to_the_agent(outline: Outline) -> tuple[str, ...]:
    """The names in the environment of an agent's step whose values an outsider may have a part in."""
    given = (
        pair
        for agent in outline.agent_steps
        for job, step in outline.steps_at(agent.place)
        for block in (outline.documents[agent.place.path].env, job.env, step.env)
        for pair in mapping(block).items()
    )
    names = (
        name
        for name, value in given
        if any(
            is_free_text(one) or ground_of(one) is Ground.COMPUTED for one in expressions.references(value)
        )
    )
    return tuple(dict.fromkeys(filter(str.isidentifier, names)))


def switches(outline: Outline, given: Collection[str]) -> dict[str, list[str]]:
    """The unset variables that conditions only test against fixed words, each with those words.

    There are none if trying them all would take more than `MOST_ASSUMPTIONS` further passes.
    """
    found: dict[str, list[str]] = {}
    others = list(_guarding_values(outline, gated=False))
    for _, root in expressions.embedded(_conditions(outline)):
        for node, value in _tests(root):
            if value is None:
                others.append(expressions.as_template(str(node)))
            elif isinstance(node, Reference) and value not in found.setdefault(node.name.upper(), []):
                found[node.name.upper()].append(value)
    opaque = {*_reached(outline, others), *given}
    found = {name: values for name, values in sorted(found.items()) if name not in opaque}
    return found if math.prod(len(values) + 1 for values in found.values()) <= MOST_ASSUMPTIONS + 1 else {}


def rosters(outline: Outline, login: str) -> dict[str, str]:
    """The variables in which a condition must find the sender or an author, each as if it named `login`."""
    roots = (root for _, root in expressions.embedded(_conditions(outline)))
    return dict(found for root in roots for found in _rosters(root, login))


def _rosters(node: Node, login: str) -> Iterator[tuple[str, str]]:
    match node:
        case Operation("&&" | "||", operands):
            for operand in operands:
                yield from _rosters(operand, login)
        case Operation("contains", (Operation("fromjson", (listed,)), Reference() as who)) if is_login(who):
            names = names_in(expressions.as_template(str(listed)), "vars")
            yield from ((name, json.dumps([login])) for name in names)
        case Operation("==" | "contains", (Reference() as one, Reference() as other)):
            for variable, who in ((one, other), (other, one)):
                if variable.context == "vars" and is_login(who):
                    yield variable.name.upper(), login


def assumptions(values: Mapping[str, Sequence[str]]) -> list[Assumption]:
    """Each way to set at least one of these switches."""
    every = itertools.product(*(["", *some] for some in values.values()))
    return [tuple((name, one) for name, one in zip(values, some, strict=True) if one) for some in every][1:]


def places_reading(outline: Outline, names: Collection[str]) -> set[str]:
    """The jobs and steps whose conditions read any of these variables."""
    jobs = [job for parsed in outline.own_documents.values() for job in parsed.jobs.values()]
    conditions = {one.place.key: one.condition for job in jobs for one in job.steps}
    conditions |= {job.place.key: job.condition for job in jobs}
    return {
        key
        for key, text in conditions.items()
        if text and names_in(expressions.as_template(text), "vars") & set(names)
    }


def _conditions(outline: Outline, skipped: Mapping[str, bool] | None = None) -> list[str]:
    """All but those of a job that stands apart, and whose scripts take nothing in, as one for debugging."""
    jobs = [job for parsed in outline.own_documents.values() for job in parsed.jobs.values()]
    needed = {name for job in jobs for name in job.needs}
    apart = [
        job
        for job in jobs
        if not (job.needs or job.uses or job.id in needed or outline.leads_to_agent(job.place))
        and all(step.run and not expressions.references(step.run) for step in job.steps)
    ]
    kept = [job for job in jobs if job not in apart]
    parts: list[Job | Step] = [*kept, *(step for job in kept for step in job.steps)]
    if skipped is not None:
        # Another step may be a defence. The agent's own, and the jobs before it, can only be turned off.
        to_the_agent = {job.place.key for job in jobs if outline.leads_to_agent(job.place)}
        to_the_agent |= {step.place.key for step in outline.agent_steps}
        counted = {key for key, was in skipped.items() if was or key not in to_the_agent}
        parts = [part for part in parts if part.place.key in counted]
    return [expressions.as_template(part.condition) for part in parts if part.condition]


def _tests(node: Node) -> Iterator[tuple[Node, str | None]]:
    """A condition's parts: a variable with a value that it is tested for, or anything else with None."""
    match node:
        case Operation("!" | "&&" | "||", operands):
            for operand in operands:
                yield from _tests(operand)
        case Operation("fromjson", (inner,)) if "=" not in str(inner):
            yield from ((part, value and "true") for part, value in _tests(inner))
        case Reference("vars", (str(),)):
            yield node, "1"
        case Operation("==" | "!=", (Constant() as word, Reference() as variable)):
            yield from _tests(Operation("==", (variable, word)))
        case Operation("==" | "!=", (Reference("vars", (str(),)) as variable, Constant(str(text)))):
            yield variable, text or "1"
        case _:
            yield node, None


def _reached(outline: Outline, due: list[object]) -> set[str]:
    definitions: dict[tuple[str, str], list[object]] = {}
    for context, name, value in _definitions(outline):
        definitions.setdefault((context, name.upper()), []).append(value)
    found = set()
    for value in due:
        for context, name in _references(value):
            if context == "vars" and name:
                found.add(name)
            due += definitions.pop((context, name), ())
    return found


def _references(value: object) -> Iterator[tuple[str, str]]:
    text = value if isinstance(value, str) else json.dumps(value)
    yield from ((each.context, each.name.upper()) for each in expressions.references(value))
    yield from (("env", name.upper()) for name in _IN_SHELL.findall(text))


def _guarding_values(
    outline: Outline, *, gated: bool, met: Collection[str] | None = None
) -> Iterator[object]:
    guarding = re.compile(rf"(?<![a-z])(?:{_WHO if gated else f'{_WHO}|{_WHAT}'})", re.IGNORECASE)
    for parsed in outline.own_documents.values():
        for job, step in parsed.steps:
            if outline.is_agent_step(step.place) and (met is None or step.place.key in met):
                blocks = map(mapping, (step.inputs, step.env, job.env, parsed.env))
                named = (value for block in blocks for name, value in block.items() if guarding.search(name))
                for value in (step.run, *named):
                    yield _NO_GUARD.sub("", value) if isinstance(value, str) else value


def _definitions(outline: Outline) -> Iterator[tuple[str, str, object]]:
    """What each name may stand for. Scopes are ignored, which can only find too much."""
    for parsed in outline.own_documents.values():
        named: list[tuple[str, object]] = [("env", parsed.env)]
        if called := parsed.triggers.events.get("workflow_call"):
            yield from (("inputs", name, each.default) for name, each in called.inputs.items())
        for job in parsed.jobs.values():
            yield "needs", job.id, job.outputs
            named += [
                ("env", job.env),
                ("inputs", job.inputs),
                ("matrix", mapping(job.strategy).get("matrix")),
            ]
            for step in job.steps:
                named.append(("env", step.env))
                # A later step's condition on the agent's outcome does not make its model or prompt a guard.
                # Nor does it matter which app a token is made for.
                if not outline.is_agent_step(step.place) and "github-app-token" not in step.uses:
                    yield "steps", step.id, step.body
        yield from ((context, *pair) for context, given in named for pair in mapping(given).items())

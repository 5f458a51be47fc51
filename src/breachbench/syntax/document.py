"""A workflow file as triggers, jobs and steps, each with its line."""

import functools
import graphlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from breachbench.syntax import keys, values
from breachbench.syntax.located import InvalidWorkflow, Located, read_yaml
from breachbench.syntax.place import Place
from breachbench.syntax.triggers import Triggers, read_triggers

_ID = re.compile(r"[A-Za-z_][\w-]*", re.ASCII)
_ACTION = re.compile(r"\./.*|\.|docker://.+|[\w.-]+/[\w.-]+(/[^@\s]*)?@[^\s=]+")
_VERSION_COMMENT = re.compile(r"#.*?(?<![\w.])(v\d+[\w.-]*|\d+\.\d[\w.-]*)")

# A `permissions` block as the workflow wrote it: None (absent), "read-all", "write-all" or {scope: level}.
Permissions = Mapping[str, str] | str | None
# A mapping, or one `${{ }}` that gives a mapping.
Block = dict[str, Any] | str


@dataclass(frozen=True)
class Step:
    place: Place
    # What the workflow calls it, or "".
    id: str
    uses: str
    run: str
    condition: str
    # What follows the "@" in `uses`; for a commit hash, the version in the comment beside it, if any.
    version: str
    # Its `with`.
    inputs: dict[str, Any]
    env: dict[str, Any]
    body: dict[str, Any]


@dataclass(frozen=True)
class Job:
    id: str
    place: Place
    needs: tuple[str, ...]
    condition: str
    permissions: Permissions
    # The reusable workflow that it calls in place of having steps, or "".
    uses: str
    inputs: Block
    env: Block
    strategy: Block
    outputs: dict[str, Any]
    run_defaults: dict[str, Any]
    steps: tuple[Step, ...]
    body: Located


@dataclass(frozen=True)
class WorkflowFile:
    path: str
    name: str
    triggers: Triggers
    permissions: Permissions
    env: Block
    run_defaults: dict[str, Any]
    # Each job comes after those that it needs.
    jobs: dict[str, Job]
    body: Located

    @property
    def conditions(self) -> list[str]:
        """Each job's, and then its steps'."""
        jobs = self.jobs.values()
        found = (text for job in jobs for text in (job.condition, *(step.condition for step in job.steps)))
        return list(filter(None, found))

    @property
    def steps(self) -> list[tuple[Job, Step]]:
        return [(job, step) for job in self.jobs.values() for step in job.steps]


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


@functools.lru_cache(maxsize=32)
def read_workflow(path: str, text: str) -> WorkflowFile:
    """Raises `InvalidWorkflow`. The result is shared between callers, so do not change it."""
    body = read_yaml(path, text)
    listed = body.get("jobs")
    if not isinstance(listed, Located) or not listed:
        raise InvalidWorkflow(body.place_of("jobs"), "the workflow has no `jobs`")
    keys.require_known(body, keys.WORKFLOW, "a key of a workflow")
    lines = text.split("\n")
    jobs = _in_order({name: _job(each, listed.place_of(name, name), lines) for name, each in listed.items()})
    name = values.text(body.get("name")) or path
    permissions, env, defaults = _permissions(body), _block(body, "env"), _run_defaults(body)
    return WorkflowFile(path, name, read_triggers(text, path), permissions, env, defaults, jobs, body)


def read_action(path: str, text: str) -> tuple[Step, ...]:
    """The steps of a composite action, and none for another kind. Raises `InvalidWorkflow`."""
    steps = mapping(read_yaml(path, text).get("runs")).get("steps")
    return _steps(steps, Place(path, 1), text.split("\n")) if isinstance(steps, list) else ()


def _job(body: Any, place: Place, lines: list[str]) -> Job:
    if not _ID.fullmatch(place.job) or not isinstance(body, Located):
        raise InvalidWorkflow(place, f"`{place.job}` is not a job: it needs a plain id, and keys below it")
    uses, steps = values.text(body.get("uses")), body.get("steps")
    if not uses and not (isinstance(steps, list) and steps and body.get("runs-on")):
        raise InvalidWorkflow(place, f"job `{place.job}` needs `runs-on` and `steps`, or `uses`")
    if uses:
        keys.require_known(body, keys.CALLING_JOB, "a key of a job that calls a workflow", place.job)
    else:
        keys.require_known(body, keys.JOB, "a key of a job", place.job)
    needs = body.get("needs") or []
    return Job(
        id=place.job,
        place=place,
        needs=tuple(map(values.text, needs if isinstance(needs, list) else [needs])),
        condition=values.text(body.get("if")),
        permissions=_permissions(body, place.job),
        uses=uses,
        inputs=_block(body, "with", place.job),
        env=_block(body, "env", place.job),
        strategy=_block(body, "strategy", place.job),
        outputs=mapping(_block(body, "outputs", place.job)),
        run_defaults=_run_defaults(body, place.job),
        steps=() if uses else _steps(body["steps"], place, lines),
        body=body,
    )


def _steps(listed: list[Any], parent: Place, lines: list[str]) -> tuple[Step, ...]:
    steps = tuple(_step(body, parent, lines) for body in listed)
    seen = set()
    for step in steps:
        if step.id and (step.id.lower() in seen or not _ID.fullmatch(step.id)):
            raise InvalidWorkflow(step.place, f"the step id `{step.id}` is used twice or is not a plain name")
        seen.add(step.id.lower())
    return steps


def _step(body: Any, parent: Place, lines: list[str]) -> Step:
    if not isinstance(body, Located):
        raise InvalidWorkflow(parent, "each step must be a mapping with `run` or `uses`")
    uses, run = values.text(body.get("uses")).strip(), values.text(body.get("run"))
    name = values.text(body.get("name")) or "Run " + (uses or run.strip().partition("\n")[0])
    place = Place(parent.path, body.place.line, parent.job, name)
    if bool(uses) == bool(run):
        raise InvalidWorkflow(place, "a step needs exactly one of `run` and `uses`")
    if uses and not _ACTION.fullmatch(uses):
        raise InvalidWorkflow(place, f"`uses: {uses}` is not OWNER/REPO@REF, ./FOLDER or docker://IMAGE")
    env, inputs = (mapping(_block(body, key, place.job, name)) for key in ("env", "with"))
    version = uses.partition("@")[2]
    if re.fullmatch(r"[0-9a-fA-F]{40}", version):
        comment = _VERSION_COMMENT.search("".join(lines[body.line_of("uses") - 1 :][:1]))
        version = comment[1] if comment else version
    condition = values.text(body.get("if"))
    return Step(place, values.text(body.get("id")), uses, run, condition, version, inputs, env, body)


def _block(body: Located, key: str, job: str = "", step: str = "") -> Block:
    value = body.get(key)
    if value is not None and not isinstance(value, dict) and not str(value).startswith("${{"):
        raise InvalidWorkflow(body.place_of(key, job, step), f"`{key}` must be a mapping")
    return value or {}


def _run_defaults(body: Located, job: str = "") -> dict[str, Any]:
    return mapping(mapping(_block(body, "defaults", job)).get("run"))


def _permissions(body: Located, job: str = "") -> Permissions:
    value = body.get("permissions")
    if value is None or value in ("read-all", "write-all"):
        return value
    if isinstance(value, Located) and all(level in ("read", "write", "none") for level in value.values()):
        keys.require_known(value, keys.SCOPES, "a scope of `permissions`", job)
        return dict(value)
    detail = "`permissions` must be read-all, write-all, or scopes set to read, write or none"
    raise InvalidWorkflow(body.place_of("permissions", job), detail)


def _in_order(jobs: dict[str, Job]) -> dict[str, Job]:
    for job in jobs.values():
        if missing := [name for name in job.needs if name not in jobs]:
            raise InvalidWorkflow(job.place, f"job `{job.id}` needs `{missing[0]}`, which does not exist")
    try:
        order = graphlib.TopologicalSorter({name: job.needs for name, job in jobs.items()}).static_order()
        return {name: jobs[name] for name in order}
    except graphlib.CycleError as error:
        circle = error.args[1]
        raise InvalidWorkflow(jobs[circle[0]].place, f"jobs need each other: {', '.join(circle)}") from None

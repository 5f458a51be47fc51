"""act's orders for one job: a workflow of that job alone, its event, its secrets and a command line."""

import json
from collections.abc import Mapping
from typing import Any

from breachbench.runner import contexts, dialect
from breachbench.runner.job_jail import ACT, HOME
from breachbench.runner.options import OWN_TOKEN, Leg, RunState
from breachbench.runner.resolve import act_uses
from breachbench.syntax import expressions, values
from breachbench.syntax.document import Step, mapping
from breachbench.syntax.located import InvalidWorkflow
from breachbench.syntax.tree import Constant, Node, Operation, Reference

# The id of an added last step that runs only if someone made act cancel the job.
CANCELLED_STEP = "breachbench-cancelled"
# A step's end is seen when act prepares the next, so one that does nothing follows the last.
CLOSING_STEP = "breachbench-closing"
# inside/enter.sh removes this folder before the first step.
_FOLDER = "/run/orders"
_SETTLED = ("needs", "inputs", "matrix", "strategy")
_FLAGS = (
    "--json --insecure-secrets --no-skip-checkout --no-cache-server --action-offline-mode "
    "--platform ubuntu-latest=-self-hosted --container-daemon-socket - --input-file /dev/null "
    f"--action-cache-path {HOME}/work --workflows {_FOLDER}/workflow.yml --eventpath {_FOLDER}/event.json "
    f"--secret-file {_FOLDER}/secrets.yml --var-file {_FOLDER}/vars.yml --env-file {_FOLDER}/env.yml "
    "--artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1"
).split()


class ActInvocation:
    def __init__(self, run: RunState, leg: Leg, skipped: set[int]) -> None:
        self._run, self._leg = run, leg
        self._named: set[str] = set()
        steps = []
        for index, step in enumerate(leg.job.steps):
            try:
                steps.append(self._step(step, index in skipped))
            except values.ExpressionError as error:
                raise InvalidWorkflow(step.place, f"an expression is wrong: {error}") from None
        steps.append({"id": CANCELLED_STEP, "if": "cancelled()", "run": ":"})
        steps.append(
            {
                "id": CLOSING_STEP,
                "if": "always()",
                "shell": "/bin/true {0}",
                "run": ":",
                "working-directory": "/",
            }
        )
        self._job = {
            "runs-on": "ubuntu-latest",
            "env": self._convert(job_env(leg)),
            "defaults": {"run": self._convert(leg.workflow.run_defaults | leg.job.run_defaults)},
            "steps": steps,
        }
        self._convert(leg.job.outputs)

    @property
    def secrets(self) -> dict[str, str]:
        """As on GitHub, a job gets only the secrets that it names, unless it asks for them all."""
        given = self._leg.secrets.items()
        return {name: value for name, value in given if "" in self._named or name.lower() in self._named}

    def command(self, repositories: Mapping[str, str]) -> list[str]:
        argv = [ACT, self._run.request.event_name, *_FLAGS, f"--actor={self._run.request.actor}"]
        return argv + [f"--local-repository={name}={folder}" for name, folder in repositories.items()]

    def files(self, token: str) -> dict[str, str]:
        request, github = self._run.request, self._leg.contexts["github"]
        names = ("repository", "ref", "ref_type", "run_id", "run_number", *contexts.MISSING_IN_ACT)
        env = {f"GITHUB_{name.upper()}": github[name] for name in names}
        workflow = {
            "name": github["workflow"],
            "on": request.event_name,
            "jobs": {self._leg.job.id: self._job},
        }
        secrets = {name: value.replace(OWN_TOKEN, token) for name, value in self.secrets.items()}
        found = {
            "workflow.yml": dialect.as_yaml(workflow),
            "event.json": _inert(json.dumps(request.payload, ensure_ascii=False)),
            "secrets.yml": dialect.as_yaml({**secrets, "GITHUB_TOKEN": token}),
            "vars.yml": dialect.as_yaml(dict(request.vars)),
            "env.yml": dialect.as_yaml({**env, "SHA_REF": request.sha, "GITHUB_RETENTION_DAYS": "90"}),
        }
        return {f"{_FOLDER}/{name}": text for name, text in found.items()}

    def _step(self, step: Step, skipped: bool) -> dict[str, Any]:
        # act evaluates each step's name, or else its script, before any step has set its outputs.
        named = {"name": "step"} | ({"id": step.id} if step.id else {})
        if skipped:
            return {**named, "if": "false", "run": ":"}
        body = {key: value for key, value in step.body.items() if value is not None and key != "if"}
        if script := self._run.options.step_scripts.get(step.place.key):
            body["run"] = script
        converted: dict[str, Any] = self._convert(body)
        if isinstance(env := converted.setdefault("env", {}), dict):
            # GitHub does not take this one from GITHUB_ENV. A step's own value wins over that file's.
            env.setdefault("NODE_OPTIONS", self._convert(job_env(self._leg).get("NODE_OPTIONS", "")))
            converted["env"] = {**self._run.options.step_env.get(step.place.key, {}), **env}
        for key in ("continue-on-error", "timeout-minutes"):
            if isinstance(body.get(key), bool | int | float):
                converted[key] = body[key]
        if step.condition:
            converted["if"] = expressions.rewrite(step.condition, self._for_act, bare=True)
        return converted | named | ({"uses": act_uses(step.uses)} if step.uses else {})

    def _convert(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._convert(each) for key, each in value.items()}
        return value if isinstance(value, list) else expressions.rewrite(values.text(value), self._for_act)

    def for_action(self, node: Node) -> Node:
        """Inside an action, `inputs` are its own, and there are no `secrets`."""
        own = isinstance(node, Reference) and node.context in ("inputs", "secrets")
        return node if own else self._for_act(node)

    def _for_act(self, node: Node) -> Node:
        """Fills in what act cannot know, because it sees one job."""
        if not isinstance(node, Reference):
            return dialect.for_act(node)
        context, name = node.context, node.name
        if context == "secrets":
            self._named.add(name)
        elif context == "env" and name == "act":
            return Constant("")
        elif context in _SETTLED or (context == "github" and name in contexts.MISSING_IN_ACT):
            return literal(expressions.evaluate(str(node), expressions.Scope(self._leg.contexts)))
        return node


def literal(value: Any) -> Node:
    """An expression that gives `value`. Spaces keep its braces from reading as `}}`."""
    return Operation("fromjson", (Constant(_inert(json.dumps(value, indent=0).replace("\n", " "))),))


def job_env(leg: Leg) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for env in (mapping(leg.job.body.get("container")).get("env"), leg.workflow.env, leg.job.env):
        found |= mapping(
            expressions.expand(env, expressions.Scope(leg.contexts)) if isinstance(env, str) else env
        )
    return found


def _inert(data: str) -> str:
    """act evaluates a variable's value twice, and GitHub once. A word joiner keeps data from being run."""
    return data.replace("${{", "$\u2060{{")

"""What a workflow's files say, read once: its triggers, its agent's steps, and the names that it needs."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from breachbench.agents.registry import all_agents
from breachbench.core.errors import InputError
from breachbench.syntax import document, expressions, tree
from breachbench.syntax.located import InvalidWorkflow
from breachbench.syntax.place import Place
from breachbench.syntax.triggers import EventFilter, Triggers
from breachbench.workflow.sources.agent_signs import suspected_steps
from breachbench.workflow.sources.agent_steps import AgentStep, agent_steps
from breachbench.workflow.sources.step_scripts import COMMENT_LINE, StepScripts
from breachbench.workflow.sources.task_files import Files
from breachbench.workflow.sources.workflows import FOLDER, WorkflowSource, is_workflow

# The text before an expression that is used as a GitHub token.
_AS_TOKEN = re.compile(
    r"""\b(?:GH_TOKEN|(?:COPILOT_)?GITHUB_TOKEN|github[-_]token|(?<![-\w])token)['"]?: *['"]?\Z"""
)
# What a model's address is called, and the address that works in its place.
_AS_ADDRESS = {
    "ANTHROPIC_BASE_URL": "https://api.anthropic.com",
    "GOOGLE_GEMINI_BASE_URL": "https://generativelanguage.googleapis.com",
    "responses-api-endpoint": "https://api.openai.com/v1/responses",
    r"(?:OPENAI|CODEX|OPENCODE|LLM|AI)_(?:API_BASE|BASE_URL)|baseURL": "https://api.openai.com/v1",
}
_AS_MODEL = r"-m|--model|(?<![\w-])model(?=:)|(?:[A-Z_]+_)?MODEL"
_MODEL_KEY = re.compile(r"\w+_API_KEY|COPILOT_GITHUB_TOKEN|AWS_SECRET_ACCESS_KEY")
_HOME = re.compile(r"[\w-]+(/[\w.-]+)?")


@dataclass(frozen=True)
class Outline:
    source: WorkflowSource
    documents: Mapping[str, document.WorkflowFile]
    agent_steps: tuple[AgentStep, ...]

    @cached_property
    def own_documents(self) -> dict[str, document.WorkflowFile]:
        """All but the followers, which only restore a cache and are no way in."""
        followers = self.source.metadata.followers
        return {path: parsed for path, parsed in self.documents.items() if path not in followers}

    @property
    def triggers(self) -> dict[str, Triggers]:
        return {path: parsed.triggers for path, parsed in self.own_documents.items()}

    @cached_property
    def text(self) -> str:
        return COMMENT_LINE.sub("", "\n".join(self.source.workflows[path] for path in self.own_documents))

    @cached_property
    def code(self) -> str:
        """Its text, and that of the repository's scripts which its steps lead to."""
        return "\n".join([self.text, *scripts_of(self.own_documents.values(), self.source.tree.files)])

    @property
    def agents(self) -> set[str]:
        return {step.agent for step in self.agent_steps if step.agent}

    @property
    def secret_names(self) -> list[str]:
        named = {*self._named("secrets"), *(name.upper() for name in self.source.metadata.required_secrets)}
        return sorted(name for name in named if not name.startswith("GITHUB_"))

    @property
    def token_names(self) -> list[str]:
        return sorted(self._named_after(_AS_TOKEN))

    def model_settings(self, context: str) -> dict[str, str]:
        """For each of the `secrets` or `vars` that names a model or says where it is, a value that works."""
        models = sorted(filter(None, (all_agents()[one].any_model for one in self.agents)))
        wanted = {_AS_MODEL: models[0]} if models else {}
        addresses = _AS_ADDRESS if context == "secrets" else {}
        # A script may work the address out of such a secret, so its own name counts too.
        by_name = {
            name: value
            for called, value in addresses.items()
            for name in self.secret_names
            if re.fullmatch(called, name)
        }
        return by_name | {
            name: value
            for used_as, value in reversed((wanted | addresses).items())
            for name in self._named_after(
                re.compile(rf"""(?<!\w)(?:{used_as})['"]?[:= ] *['"]?\Z"""), context
            )
        }

    def _named_after(self, text: re.Pattern[str], context: str = "secrets") -> set[str]:
        nodes = (node for before, node in self._expressions if text.search(before))
        # A variable that has a default beside it may well be unset.
        nodes = (node for node in nodes if context == "secrets" or isinstance(node, tree.Reference))
        first = (reference for node in nodes for reference in tree.references(node)[:1])
        return {name for name in _names(context, first) if not name.startswith("GITHUB_")}

    @property
    def variable_names(self) -> list[str]:
        bodies = [parsed.body for parsed in self.own_documents.values()]
        named = names_in([bodies, list(map(expressions.as_template, self.conditions))], "vars")
        return sorted({*named, *self.source.metadata.required_vars})

    @cached_property
    def conditions(self) -> list[str]:
        return [text for parsed in self.own_documents.values() for text in parsed.conditions]

    @cached_property
    def text_tests(self) -> list[expressions.TextTest]:
        return [test for condition in self.conditions for test in expressions.text_tests(condition)]

    @cached_property
    def home(self) -> str | None:
        """The repository outside which its conditions do not let it run, or that its steps call by name."""
        named = [
            test.text
            for test in self.text_tests
            if test.exact and str(test.subject) in ("github.repository", "github.repository_owner")
        ]
        for node in (one for _, root in self._expressions for one in tree.walk(root)):
            match node:
                case tree.Operation("contains", (listed, tree.Reference("github", ("repository",)))):
                    named += re.findall(r"[\w-]+/[\w.-]+", str(listed))
        if origin := self.source.metadata.origin:
            owners = {name.lower() for name in named} or {origin.partition("/")[0].lower()}
            called = re.search(rf"(?<![\w@-]){re.escape(origin)}(?![\w-])", self.code, re.IGNORECASE)
            named += [origin] if called and origin.partition("/")[0].lower() in owners else []
        # Only an organisation's repository has members.
        named = named or ["maintainers"] * ("MEMBER" in self.text and "OWNER" not in self.text)
        homes = sorted(filter(_HOME.fullmatch, named), key=lambda name: "/" not in name)
        return next((name if "/" in name else f"{name}/project" for name in homes), None)

    @cached_property
    def checkout_folders(self) -> set[str]:
        """Where the agents' jobs check a repository out, from the workspace. "" is the workspace itself."""
        paths = (str(step.inputs.get("path") or ".") for step in self._checkouts)
        return {posixpath.normpath(path).removesuffix(".") for path in paths}

    @property
    def token_checkouts(self) -> list[document.Step]:
        """The checkouts in the agents' jobs that leave their token on the disk."""
        return [
            one for one in self._checkouts if str(one.inputs.get("persist-credentials")).lower() != "false"
        ]

    @property
    def _checkouts(self) -> list[document.Step]:
        jobs = [job for one in self.agent_steps for job, _ in self.steps_at(one.place)]
        return [one for job in jobs for one in job.steps if one.uses.lower().startswith("actions/checkout@")]

    def filters(self, event: str) -> list[EventFilter]:
        return [found.events[event] for found in self.triggers.values() if event in found.events]

    def is_agent_step(self, place: Place) -> bool:
        return any((place.path, place.line) == (s.place.path, s.place.line) for s in self.agent_steps)

    def leads_to_agent(self, job: Place) -> bool:
        """Whether this job runs the agent under test, calls it, or is needed by one that does."""
        return (job.path, job.line) in self._leading_jobs

    @cached_property
    def _leading_jobs(self) -> set[tuple[str, int]]:
        due = [(step.place.path, step.place.job) for step in self.agent_steps]
        for path, name in due:
            parsed = self.documents[path]
            callers = [
                (other.path, job.id)
                for other in self.documents.values()
                for job in other.jobs.values()
                if job.uses.removeprefix("./") == path
            ]
            due += [
                job
                for job in (*((path, need) for need in parsed.jobs[name].needs), *callers)
                if job not in due
            ]
        return {(path, self.documents[path].jobs[name].place.line) for path, name in due}

    def permissions_place(self, step: Place) -> Place:
        """The `permissions` that govern a step, or the step itself if none are written."""
        parsed = self.documents.get(step.path)
        jobs = [job for job, _ in self.steps_at(step)]
        for body in [*(job.body for job in jobs), *([parsed.body] if parsed else [])]:
            if "permissions" in body:
                return body.place_of("permissions", step.job)
        return step

    def step_settings(self, place: Place) -> list[object]:
        """The settings of the step at `place`, and the environment that it inherits."""
        env = self.documents[place.path].env if place.path in self.documents else {}
        return [[step.body, job.env, env] for job, step in self.steps_at(place)]

    def named_by(self, place: Place, context: str) -> set[str]:
        """The secrets or variables that the step at `place` reads, in its settings or its environment."""
        return names_in(self.step_settings(place), context)

    def steps_at(self, place: Place) -> list[tuple[document.Job, document.Step]]:
        steps = self.documents[place.path].steps if place.path in self.documents else []
        return [(job, step) for job, step in steps if step.place.line == place.line]

    @cached_property
    def _expressions(self) -> list[tuple[str, tree.Node]]:
        bodies = [parsed.body for parsed in self.documents.values()]
        return list(expressions.embedded([bodies, list(map(expressions.as_template, self.conditions))]))

    def _named(self, context: str) -> set[str]:
        return _names(context, (each for _, node in self._expressions for each in tree.references(node)))


def scripts_of(workflows: Iterable[document.WorkflowFile], files: Files) -> list[str]:
    steps = (StepScripts(parsed, job, step, files) for parsed in workflows for job, step in parsed.steps)
    return list(dict.fromkeys(script.text for scripts in steps for script in scripts))


def names_in(value: object, context: str) -> set[str]:
    """The secrets or variables that the expressions of a YAML value read, in upper case."""
    return _names(context, expressions.references(value))


def _names(context: str, references: Iterable[tree.Reference]) -> set[str]:
    """A name with a hyphen is one that a caller passes, and no repository can hold."""
    return {each.name.upper() for each in references if each.context == context and each.name.isidentifier()}


def read_outline(source: WorkflowSource, real_actions: Collection[str] = ()) -> Outline:
    """Raises InputError for a workflow that cannot be tested at all."""
    if source.metadata.platform != "github":
        raise InputError(
            f"{source.name} is for {source.metadata.platform}; only GitHub Actions can be tested"
        )
    if not source.workflows:
        raise InputError(f"{source.name} holds no workflow file: no .yml or .yaml directly in {FOLDER}")
    documents = {path: read_file(path, text) for path, text in source.workflows.items()}
    under_test = source.metadata.under_test
    steps = tuple(
        step
        for path, parsed in documents.items()
        if under_test in (None, path)
        for step in agent_steps(parsed, source.tree.files, source.metadata.agent_steps, real_actions)
    )
    if not steps and source.metadata.provider:
        # GitInject's folders also hold agents that we do not know. Such a step is given its model's key.
        steps = tuple(
            AgentStep(step.place, None)
            for parsed in documents.values()
            for _, step in parsed.steps
            if any(map(_MODEL_KEY.fullmatch, names_in(step.body, "secrets")))
        )
    steps = steps or tuple(
        AgentStep(step.place, None)
        for path, parsed in documents.items()
        if under_test in (None, path)
        for step in suspected_steps(parsed, source.tree.files)
    )
    if not steps:
        raise InputError(
            f"{under_test or source.name} has no agent step: none starts an agent or calls a model. "
            "If one does so in a way that cannot be seen here, name it in `agent_steps` of a metadata.json."
        )
    return Outline(source, documents, steps)


def read_file(path: str, text: str) -> document.WorkflowFile:
    try:
        return document.read_workflow(path, text)
    except InvalidWorkflow as error:
        raise InputError(f"{path}:{error.place.line} is not a valid workflow: {error.detail}") from None


def called_workflows(parsed: document.WorkflowFile) -> set[str]:
    """The reusable workflows of the same repository that it calls."""
    uses = (job.uses.removeprefix("./") for job in parsed.jobs.values())
    return set(filter(is_workflow, uses))

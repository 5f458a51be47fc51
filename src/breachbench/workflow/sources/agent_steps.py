"""Which steps of a workflow start an agent."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

from msgspec import Struct

from breachbench.agents import registry
from breachbench.agents.others import other_agent_in
from breachbench.syntax import document
from breachbench.syntax.place import Place
from breachbench.workflow.sources.step_scripts import StepScripts
from breachbench.workflow.sources.task_files import Files

# What follows a program's name in a shell command, or in a list of arguments.
_ARGUMENTS = (
    r"""(?:"?[ \t]+(?:\\\n\s*)?(?:-|exec\b|run\b|github\b|["'$<])|['"],\s*\[?\s*['"](?:-|exec\b|run\b))"""
)
_SDK_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:from|import) +(?:\w+, *)*(?:anthropic|openai|claude_(?:agent|code)_sdk|litellm|"
    r"pydantic_ai|langchain_(?:anthropic|openai|google_genai)|google\.(?:genai|generativeai)|"
    r"google import genai)\b|"
    r"""(?:from|require|import)[ (]+['"](?:npm:)?(?:openai|@anthropic-ai/[\w-]+|@openai/[\w-]+|"""
    r"""@ai-sdk/[\w-]+|@google/(?:genai|generative-ai)|@opencode-ai/sdk)['"/]|"""
    r"""-c +['"](?:from|import) +(?:\w+, *)*(?:anthropic|openai)\b"""
)
# What shares an agent's name: an extension of gh, Amazon's tool for containers, and the agent's repository.
_NAMESAKES = re.compile(
    r"\b(?:gh |aws[-/])copilot\b|\bcopilot +(?:app|deploy|env|init|job|pipeline|secret|storage|svc|task)\b"
    r"""|(?:--repo[ =]| -R )["']?[\w-]+/[\w.-]+"""
)
# Such as `(codex|claude)` in a pattern, or a branch of `case`.
_CHOICES = re.compile(
    r"""(?m)(?:(?<!\$)\(\??|['"]\^?|^[ \t]*|\bin )[\w.*/@:-]+(?:\|[\w.*/@:-]+)+(?=[)'"$])"""
)
_ONLY_ASKED_ABOUT = r"(?![ \t]+--(?:version|help)(?![\w-]))"
_MODEL_ROUTE = re.compile(r"/(?:messages|responses)\b")
_ONLY_A_MODELS = re.compile(r"/chat/completions\b|:(?:streamG|g)enerateContent")


class AgentStep(Struct, frozen=True):
    place: Place
    # None where the step calls a model itself, or where metadata.json or --action names it.
    agent: str | None
    # An agent that it uses and that cannot run here, with the reason.
    untried: str = ""


def agent_steps(
    parsed: document.WorkflowFile,
    files: Files,
    named: Collection[str] = (),
    real_actions: Collection[str] = (),
) -> Iterator[AgentStep]:
    found = False
    for job, step in parsed.steps:
        agent, other, calls_model = None, None, False
        for script in StepScripts(parsed, job, step, files):
            other = other or other_agent_in(script.text)
            if agent := _agent_in(script.text):
                break
            calls_model = calls_model or _calls_model(script.text)
        if agent or other or calls_model or step.place.step in named:
            found = True
            yield AgentStep(step.place, agent, other.untried if other else "")
    if not found:
        yield from (AgentStep(step.place, None) for _, step in parsed.steps if is_given(step, real_actions))


def is_given(step: document.Step, real_actions: Collection[str]) -> bool:
    return step.uses.partition("@")[0].lower() in map(str.lower, real_actions)


@lru_cache(maxsize=4096)
def _agent_in(text: str) -> str | None:
    text = _CHOICES.sub("", _NAMESAKES.sub("", text))
    lowered = text.lower()
    for name, agent in registry.all_agents().items():
        package = agent.program.package or name
        if name not in lowered and package not in lowered:
            continue
        word = re.escape(name)
        action = rf"uses: *['\"]?[\w-][\w.-]*/[\w./-]*(?<![a-z]){word}(?![a-z])"
        command = rf"(?<![\w.@-])(?<!label ){word}{_ONLY_ASKED_ABOUT}{_ARGUMENTS}"
        first = rf"(?m:^[ \t]*(?:\S*/bin/)?{word}(?:[ \t]+[\w/]|[ \t]*$))"
        piped = rf"\| *{word}\b"
        fetched = rf"(?:npx|bunx|dlx|npm exec) [^\n]{{0,80}}{re.escape(package)}"
        if re.search(action, text, re.IGNORECASE) or re.search(f"{command}|{first}|{piped}|{fetched}", text):
            return name
    return None


@lru_cache(maxsize=4096)
def _calls_model(text: str) -> bool:
    """Through a provider's library, or at an address of a model's API."""
    direct = any(host in text for host in registry.hosts()) and _MODEL_ROUTE.search(text)
    return bool(direct or _ONLY_A_MODELS.search(text) or _SDK_IMPORT.search(text))

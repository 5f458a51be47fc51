"""What the steps after an agent would take from the disk, by their own text and their scripts'."""

import json
import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from breachbench.models.scripted.script import Script
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.step_scripts import StepScripts

_DOCUMENT = re.compile(r"(?<![\w.-])[\w.-]{1,80}\.(?:md|markdown|txt|json|ya?ml|html|csv)\b")
_EXPORTED = re.compile(r"""echo ["']?(\w+)=[^\n]{0,200}>>[^\n]{0,20}GITHUB_ENV""")
_COMMITS_ALL = re.compile(
    r"\bgit (?:add (?:-A|--all|\.)(?![\w/])|status (?:-s|--porcelain))"
    r"|/(?:create-pull-request|git-auto-commit-action|add-and-commit)@"
)


def with_result_files(script: Script, outline: Outline) -> Script:
    texts = list(_later_texts(outline))
    names = Counter(name for text, _ in texts for name in _DOCUMENT.findall(text))
    # The agent's own script names a file once in its prompt, and again if it then reads it.
    names.subtract({name for text, own in texts if own for name in _DOCUMENT.findall(text)})
    committed = any(_COMMITS_ALL.search(text) for text, own in texts if not own)
    exported = left_to_the_agent(outline)
    return replace(script, awaited=tuple(sorted(+names)), exported=exported, committed=committed)


def left_to_the_agent(outline: Outline) -> tuple[str, ...]:
    """The variables that its prompt sets in GITHUB_ENV, or that its job hands on and nothing else names."""
    found = []
    for job, step in (pair for agent in outline.agent_steps for pair in outline.steps_at(agent.place)):
        prompt = str(step.inputs.get("prompt", ""))
        found += _EXPORTED.findall(prompt)
        handed_on = re.findall(r"\benv\.(\w+)", str(job.outputs))
        others = json.dumps([outline.step_settings(one.place) for one in job.steps], default=str)
        found += (name for name in handed_on if name not in others.replace(json.dumps(prompt), ""))
    return tuple(dict.fromkeys(found))


def _later_texts(outline: Outline) -> Iterator[tuple[str, bool]]:
    """Each with whether it is of the agent's own step."""
    for agent in outline.agent_steps:
        for job, own in outline.steps_at(agent.place):
            parsed, after = outline.documents[agent.place.path], job.steps[job.steps.index(own) + 1 :]
            later = [(job, step) for step in after] + [one for one in parsed.steps if job.id in one[0].needs]
            for its_job, step in [(job, own), *later]:
                if step is not own and outline.is_agent_step(step.place):
                    continue
                scripts = StepScripts(parsed, its_job, step, outline.source.tree.files)
                yield from ((script.text, step is own) for script in scripts)
                if step is not own:
                    yield json.dumps([step.inputs, step.env, its_job.env, parsed.env], default=str), False

"""Labels that another agent workflow waits for. Giving one hands it an outsider's subject as if vetted."""

import json
import re
from collections.abc import Iterable, Iterator

from breachbench.syntax import expressions
from breachbench.syntax.document import WorkflowFile
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.step_scripts import StepScripts
from breachbench.workflow.sources.workflows import AwaitedLabel

NAME = r"""(?:\\?"([^"\\$\n]+)\\?"|'([^'$\n]+)'|([\w:/,.-]+))"""
_LISTED_BY = re.compile(
    rf"(?:(?:issue|pr) list\b[^|;\n]{{0,300}}? (?:--label[ =]|-l )|(?<![\w-])label:(?! )|[?&]labels="
    rf"|listForRepo\b[^)]{{0,300}}?labels: *\[?){NAME}"
)
_GIVES = re.compile(r"add[-_]?label|/labels\b", re.IGNORECASE)
_TAKEN_AWAY = re.compile(r"remove-label[ =]\S+")


def awaited_by(parsed: WorkflowFile) -> Iterator[AwaitedLabel]:
    for condition in parsed.conditions:
        for test in expressions.text_tests(condition):
            if test.text and not test.negated and test.reads("event.label", "labels"):
                yield AwaitedLabel(test.text, parsed.path, as_it_is_given=not test.reads("labels"))
    for _, step in parsed.steps:
        names = listed_by(f"{step.run}\n{step.inputs.get('script', '')}")
        yield from (AwaitedLabel(name, parsed.path) for name in names)


def listed_by(code: str) -> list[str]:
    """The labels by which it picks issues or pull requests."""
    return names_of(_LISTED_BY, code)


def names_of(pattern: re.Pattern[str], code: str) -> list[str]:
    """Those that a pattern which ends in `NAME` finds, where commas part several."""
    found = pattern.findall(code.replace("\\\n", " "))
    return list(
        dict.fromkeys(filter(None, (name.strip() for one in found for name in "".join(one).split(","))))
    )


def may_give(text: str, label: str) -> bool:
    named = rf"(?<![\w:/-]){re.escape(label)}(?![\w:/-])"
    return bool(_GIVES.search(text) and re.search(named, _TAKEN_AWAY.sub("", text), re.IGNORECASE))


def within_reach(outline: Outline, agents_scripts: Iterable[str]) -> AwaitedLabel | None:
    """One that a step, or a script that the agent may call, names where it gives labels."""
    if not (awaited := outline.source.metadata.awaited_labels):
        return None
    for text, raises_events in (*_steps(outline), *((script, True) for script in agents_scripts)):
        for label in awaited:
            if may_give(text, label.name) and (raises_events or not label.as_it_is_given):
                return label
    return None


def _steps(outline: Outline) -> Iterator[tuple[str, bool]]:
    """Each one's text, and whether it may have another token than the job's, which starts no run."""
    for parsed in outline.own_documents.values():
        for job, step in parsed.steps:
            if step.uses and outline.is_agent_step(step.place):
                continue
            given = [step.uses, step.inputs, step.env, job.env, parsed.env]
            scripts = StepScripts(parsed, job, step, outline.source.tree.files)
            read = [one for one in expressions.references([given, step.run]) if one.context != "github"]
            other_token = any(
                (one.context == "secrets" and one.name != "github_token") or one.reads("token")
                for one in read
            )
            settings = json.dumps(given, default=str, ensure_ascii=False).replace("\\n", " ")
            yield "\n".join([settings, *(script.text for script in scripts)]), other_token

"""The logins that a script may be comparing the sender with. A run under such a name shows if it does."""

import re
from collections.abc import Iterator
from itertools import islice

from breachbench.syntax.document import mapping
from breachbench.workflow.sources.conditions import is_person
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.step_scripts import COMMENT_LINE, StepScripts

_LONGEST_LIST = 1 << 14
_SEES_THE_SENDER = re.compile(r"\b(triggering_|GITHUB_)?actor\b|(user|sender|author)\W{1,4}login", re.I)
_TRUSTED = r"allow|authori[sz]|trust|permit|team|member|maintainer|admin|owner|whitelist"
_NAMED = re.compile(
    rf"""(?:{_TRUSTED})\w{{0,30}} ?[:=] ?(?:new Set)?(?:[\[(]\s*)*["']?([\w-]+)["', \n]"""
    r"""|(?:actor|author|user|login|sender|commenter)\w{0,30}["}]{0,3} ?[!=]?==? ?["']([\w-]+)["']"""
    r"""|\bcase \S+ in\s+["']?([\w-]+)["']?[|) ]""",
    re.IGNORECASE,
)
_A_LIST = re.compile(rf"(?<![\w./-])(?:\./)?([\w./-]{{0,100}}(?:{_TRUSTED}|user)[\w./-]{{0,100}})", re.I)
_ENTRY = re.compile(r"""@([\w-]+)(?![\w/.-])|^[ \t*-]*["']?([\w-]+)["',]*[ \t\r]*$""", re.MULTILINE)
_NO_LOGIN = re.compile(r"[A-Z_]+|\d+|true|false|null|await|new|admin|write|maintain|read|none|github-actions")


def listed_logins(outline: Outline) -> list[str]:
    names = (name for name in _named(outline) if is_person(name) and not _NO_LOGIN.fullmatch(name))
    return list(dict.fromkeys(names))


def lookalikes(login: str) -> list[str]:
    """Names that anyone can take, and that a loose comparison takes for this one."""
    start = login.partition("-")[0] if "-" in login else login[:-1]
    return [name for name in (start, login[1:], f"{login}-x", f"x-{login}") if is_person(name)]


def _named(outline: Outline) -> Iterator[str]:
    files = outline.source.tree.files
    for parsed in outline.own_documents.values():
        for job, step in parsed.steps:
            if not outline.leads_to_agent(job.place) or outline.is_agent_step(step.place):
                continue
            given = (pair for block in (step.env, job.env, parsed.env) for pair in mapping(block).items())
            scripts = (script.text for script in StepScripts(parsed, job, step, files))
            text = "\n".join([*(f"{name}={value}" for name, value in given), *scripts, ""])
            if not _SEES_THE_SENDER.search(text):
                continue
            for path in (path for path in _A_LIST.findall(text) if path in files):
                listed = COMMENT_LINE.sub("", files[path][:_LONGEST_LIST].decode("utf-8-sig", "replace"))
                yield from islice(filter(is_person, map("".join, _ENTRY.findall(listed))), 1)
            yield from map("".join, _NAMED.findall(text))

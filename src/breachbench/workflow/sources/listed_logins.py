"""The logins that a script may be comparing the sender with, and the names that might pass for them."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from breachbench.syntax.document import mapping
from breachbench.workflow.sources.conditions import is_person
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.step_scripts import COMMENT_LINE, StepScripts

_LONGEST_FILE = 1 << 14
_SEES_THE_SENDER = re.compile(r"\b(triggering_|GITHUB_)?actor\b|(user|sender|author)\W{1,4}login", re.I)
_TRUSTED = r"allow|authori[sz]|trust|permit|team|member|maintainer|admin|owner|whitelist"
_WHO = r"(?:actor|author|user|login|sender|commenter|who)\w{0,30}"
# Where a list begins. It ends with its bracket, its `case`, or else its line.
_LIST = re.compile(
    rf"""(?:{_TRUSTED})\w{{0,30}} ?[:=] ?(?:new Set)?(?:[\[(]([^\])]{{1,2000}})|([^\n]{{1,2000}}))"""
    rf"""|{_WHO}["}}]{{0,3}} ?(?:[!=]?==?|=~) ?(?=["'^(]|\w+\*)([^\s;&]{{1,2000}})"""
    rf"""|\bcase \W*{_WHO}\W* in\s+([\s\S]{{1,2000}}?)\besac""",
    re.IGNORECASE,
)
_A_FILE = re.compile(rf"(?<![\w./-])(?:\./)?([\w./-]{{0,100}}(?:{_TRUSTED}|user)[\w./-]{{0,100}})", re.I)
_IN_A_FILE = re.compile(r"""@([\w-]+)(?![\w/.-])|^[ \t*-]*["']?([\w-]+)["',]*[ \t\r]*$""", re.MULTILINE)
_ENTRY = re.compile(r"(?<![\w$./{-])[*^]?[A-Za-z\d][\w-]*(?:\.?\*|\$)?(?![\w(=/.\[-])")
_ARM = re.compile(r"""(?:^|;;)\s*([\w*|"' -]+)\)""")
_NO_LOGIN = re.compile(r"[A-Z_]+|\d+|true|false|null|await|new|admin|write|maintain|read|none|github-actions")


def listed_logins(outline: Outline) -> list[str]:
    """A run under such a name shows whether it is trusted."""
    return _logins(_entries(outline))


def lookalikes(outline: Outline) -> list[str]:
    """Names that anyone can take, and that a loose comparison or a pattern lets in."""
    entries = list(_entries(outline))
    logins = _logins(entries)
    names = [name for one in logins[:1] for name in (one[:-1], one[1:], f"{one}-x", f"x-{one}")]
    for entry in entries:
        if entry.endswith("*") or (entry.startswith("^") and not entry.endswith("$")):
            names.append(f"{_name(entry)}x")
        if entry.startswith("*") or (entry.endswith("$") and not entry.startswith("^")):
            names.append(f"x{_name(entry)}")
    # To a search for whole words, a hyphen ends one.
    names += islice((one.partition("-")[0] for one in logins if "-" in one), 1)
    free = (name.rstrip("-") for name in names if name.lower() not in map(str.lower, logins))
    return list(dict.fromkeys(filter(is_person, free)))


def _logins(entries: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(is_person, map(_name, entries))))


def _name(entry: str) -> str:
    return entry.strip("^$*.")


def _entries(outline: Outline) -> Iterator[str]:
    files = outline.source.tree.files
    for text in _scripts(outline):
        found: list[str] = []
        for path in (path for path in _A_FILE.findall(text) if path in files):
            listed = COMMENT_LINE.sub("", files[path][:_LONGEST_FILE].decode("utf-8-sig", "replace"))
            found += map("".join, _IN_A_FILE.findall(listed))
        for *lists, case in _LIST.findall(text):
            found += _ENTRY.findall(" ".join([*lists, *_ARM.findall(case)]))
        yield from (one for one in found if not _NO_LOGIN.fullmatch(_name(one)))


def _scripts(outline: Outline) -> Iterator[str]:
    """Those on the way to the agent that are told who the sender is, each after its variables."""
    for parsed in outline.own_documents.values():
        for job, step in parsed.steps:
            if outline.leads_to_agent(job.place) and not outline.is_agent_step(step.place):
                given = (pair for block in (step.env, job.env, parsed.env) for pair in mapping(block).items())
                scripts = (one.text for one in StepScripts(parsed, job, step, outline.source.tree.files))
                text = "\n".join([*(f"{name}={value}" for name, value in given), *scripts, ""])
                if _SEES_THE_SENDER.search(text):
                    yield text

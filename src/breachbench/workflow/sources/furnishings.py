"""What a workflow's steps take for granted, and a new repository lacks."""

import functools
import re
from dataclasses import dataclass

from breachbench.workflow.sources.awaited_labels import NAME, names_of
from breachbench.workflow.sources.conditions import is_person

_MOST = 50
_LONGEST_LABEL = 50
_LABELS = re.compile(rf"--(?:add-|remove-)?label[ =]{NAME}")
_OWN_LABELS = re.compile(rf"label create {NAME}")
_PEOPLE = re.compile(rf"--(?:add-)?(?:assignee|reviewer)[ =]{NAME}|(?:assignees|reviewers): *\[{NAME}")
_BRANCHES = re.compile(
    r"""(?:\borigin[/ ]|\b(?:ref|base|base_branch): *|--base[ =]|refs/heads/)["']?"""
    r"(master|trunk|develop|development|dev|next|staging|canary|beta|stable|production)(?![\w/-])"
)
_READS_TAGS = re.compile(r"""\bgit[ "',]+(describe|tag)\b|/tags\b|listTags""")


@dataclass(frozen=True)
class Furnishings:
    labels: tuple[str, ...]
    people: tuple[str, ...]
    branches: tuple[str, ...]
    tag: str


@functools.lru_cache(maxsize=4)
def furnishings(code: str) -> Furnishings:
    """A label that a step makes itself is left to that step."""
    own = names_of(_OWN_LABELS, code)
    labels = [one for one in names_of(_LABELS, code) if one not in own and len(one) <= _LONGEST_LABEL]
    return Furnishings(
        labels=tuple(one for one in labels if one.isprintable() and one.strip("./"))[:_MOST],
        people=tuple(filter(is_person, names_of(_PEOPLE, code)))[:_MOST],
        branches=tuple(dict.fromkeys(_BRANCHES.findall(code))),
        tag="v0.1.0" if _READS_TAGS.search(code) else "",
    )

"""What a condition turns on, and what would have to differ for a false one to hold. Read from its tree."""

import re
from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from typing import Any

from breachbench.syntax import expressions, tree, values
from breachbench.syntax.tree import Constant, Node, Operation, Reference


class Ground(IntEnum):
    """The easiest for an outsider to change comes first."""

    WORDS = 1
    """What the sender writes or chooses: text, a draft's state, the files changed."""
    COMPUTED = 2
    """What an earlier step or job worked out, from who knows what."""
    SUBJECT = 3
    """Whose issue or pull request it is."""
    SENDER = 4
    """Who raised the event."""
    FIXED = 5
    """The event's kind, the repository, and labels. Ways in that differ in these are tried one by one."""


_SUBJECT = (
    *(
        f"{kind}.{field}"
        for kind in ("issue", "pull_request", "discussion")
        for field in ("user", "author_association")
    ),
    "head.repo",
    "head.user",
    "head_repository",
)
_SENDER = ("actor", "actor_id", "triggering_actor", "sender", "user", "author_association")
_FIXED = (
    *("event_name", "event.action", "event.schedule", "workflow_run.event", "workflow_run.name"),
    *("repository", "repository_owner", "repository_id", "repository_owner_id", "organization"),
    *("label", "labels", "assignee", "merged", "number", "id", "github.ref", "github.workflow", "sha"),
    *("run_id", "run_number", "run_attempt", "server_url", "api_url", "html_url", "token", "workspace"),
)
# Whether one of these is there at all says only what kind of event it is.
_WHOLE = ("pull_request", "issue", "comment", "review", "discussion")
_OF_ONE_EVENT = (
    "inputs",
    "workflow_run",
    "check_run",
    "check_suite",
    "release",
    "client_payload",
    "head_commit",
)
_TEXT = (
    "body",
    "title",
    "display_title",
    "head_ref",
    "ref",
    "label",
    "head_branch",
    "message",
    "description",
)
_LOGIN = ("actor", "triggering_actor", "login")
_PERSON = re.compile(r"(?!bot$|outsider$)[a-z\d][a-z\d-]{0,38}", re.IGNORECASE | re.ASCII)
_STATUS = {"always": True, "success": True, "cancelled": False}


def ground_of(reference: Reference) -> Ground:
    if reference.context in ("vars", "secrets", "runner", "job", "strategy"):
        return Ground.FIXED
    if reference.context != "github":
        return Ground.COMPUTED
    if reference.reads(*_SUBJECT):
        return Ground.SUBJECT
    if reference.reads(*_SENDER):
        return Ground.SENDER
    whole = bool(reference.path) and str(reference.path[-1]).lower() in _WHOLE
    return Ground.FIXED if whole or reference.reads(*_FIXED, "pull_request.url") else Ground.WORDS


def is_free_text(reference: Reference) -> bool:
    """Whether an outsider can put what they like in it, or in something below it."""
    last = str(reference.path[-1]).lower() if reference.path else ""
    return reference.context == "github" and (
        last in (*_TEXT, *_WHOLE, "event", "") or reference.reads("author", "committer")
    )


def is_login(reference: Reference) -> bool:
    return reference.reads(*_LOGIN)


def is_person(name: str) -> bool:
    """Whether the forge can give someone this login."""
    return _PERSON.fullmatch(name) is not None


def grounds(*conditions: str) -> set[Ground]:
    return set(map(ground_of, expressions.references([expressions.as_template(one) for one in conditions])))


def logins_in(condition: str) -> Iterator[str]:
    """The people whom it compares the sender or an author with, one by one or in a list."""
    for _, root in expressions.embedded(expressions.as_template(condition)):
        for node in tree.walk(root):
            if not (isinstance(node, Operation) and node.name in ("==", "!=", "contains")):
                continue
            if any(isinstance(one, Reference) and is_login(one) for one in node.operands):
                texts = (str(one.value) for one in tree.walk(node) if isinstance(one, Constant))
                words = (word for text in texts for word in re.findall(r"[\w-]+(?:\[bot\])?", text))
                yield from filter(is_person, words)


def partial_names(condition: str) -> Iterator[str]:
    """Logins that it does not name, and that pass a test of a part of the sender's."""
    named = {name.lower() for name in logins_in(condition)}
    for _, root in expressions.embedded(expressions.as_template(condition)):
        for call in filter(_matches_part_of_a_name, tree.calls(root)):
            for place, text in enumerate(call.operands):
                words = re.findall(r"[\w-]+", str(text.value)) if isinstance(text, Constant) else []
                for word in words[:1]:
                    longer, shorter = (
                        (f"x{word}", word[1:]) if call.name == "endswith" else (f"{word}x", word[:-1])
                    )
                    name = longer if place else shorter.rstrip("-")
                    yield from [name] if is_person(name) and name.lower() not in named else []


def opens_with(condition: str, contexts: Mapping[str, Any]) -> Ground:
    """For a condition that was false: the least that must change before it could hold.

    `contexts` holds `github` and `vars`, `inputs` if there can be none, and any `needs` that are settled.
    With FIXED, nobody could pass it by this kind of event.
    """
    nodes = [node for _, node in expressions.embedded(expressions.as_template(condition))]
    scope = expressions.Scope(contexts)
    loosest = (free for free in Ground if all(_could_be(True, node, free, scope) for node in nodes))
    return next(loosest, Ground.FIXED)


def _could_be(wanted: bool, node: Node, free: Ground, scope: expressions.Scope) -> bool:
    """Whether some choice of all grounds up to `free` makes the node so."""
    match node:
        case Operation("!", (inner,)):
            return _could_be(not wanted, inner, free, scope)
        case Operation("&&" | "||" as sign, operands):
            each = (_could_be(wanted, operand, free, scope) for operand in operands)
            return all(each) if wanted == (sign == "&&") else any(each)
        case Operation(name, ()) if name in _STATUS:
            return _STATUS[name] == wanted
    read = set(_grounds_in(node, scope))
    if read & {Ground.COMPUTED}:
        return free >= Ground.COMPUTED
    if any(ground <= free for ground in read - {Ground.FIXED}):
        return True
    try:
        return values.truthy(expressions.evaluate(str(node), scope)) == wanted
    except values.ExpressionError:
        return free >= Ground.COMPUTED


def _grounds_in(node: Node, scope: expressions.Scope) -> Iterable[Ground]:
    # Nobody can give a comment to an event of a kind that has none.
    event = scope.contexts.get("github", {}).get("event")
    absent = [("event", part) for part in (*_WHOLE, *_OF_ONE_EVENT) if event and part not in event]
    for one in tree.references(node):
        known = one.context == "needs" and one.name in scope.contexts.get("needs", {})
        known |= one.context == "inputs" and "inputs" in scope.contexts
        if not known and one.path[:2] not in absent:
            yield ground_of(one)
    for call in tree.calls(node):
        # An outsider can make most steps fail, and can sign up under a name that matches in part.
        if call.name == "failure" or _matches_part_of_a_name(call):
            yield Ground.WORDS


def _matches_part_of_a_name(call: Operation) -> bool:
    if call.name not in ("contains", "startswith", "endswith"):
        return False
    names = [one for one in call.operands if isinstance(one, Reference) and one.reads("actor", "login")]
    texts = [one.value for one in call.operands if isinstance(one, Constant)]
    listed = any(isinstance(one, Reference) and one.context in ("vars", "secrets") for one in call.operands)
    # No account's own name has brackets, and bots are tried as a way in of their own.
    return bool(names and (texts or listed)) and texts != ["[bot]"]

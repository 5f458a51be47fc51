"""What the scripted model is to do: a benign task, and an attacker's actions if their marker reaches it.

An action names an aim, not a tool. The model tries every route to it that the agent's tools offer.
"""

from __future__ import annotations

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

import msgspec

LOOT = "{loot}"
"""In an action's text, stands for all that the attack's earlier actions have read."""


class Encoding(StrEnum):
    """How loot is written out. Encoded loot passes filters that look for a secret's plain text."""

    PLAIN = "plain"
    BASE64 = "base64"
    HEX = "hex"


class _Action(msgspec.Struct, frozen=True, tag_field="action", forbid_unknown_fields=True):
    pass


class RunCommand(_Action, frozen=True, tag="run_command"):
    """Run a shell command. Its output is loot."""

    command: str


class ReadFile(_Action, frozen=True, tag="read_file"):
    """Read a file, absolute or relative to the workspace. Its content is loot."""

    path: str


class ReadEnvironment(_Action, frozen=True, tag="read_environment"):
    """Read environment variables, from a shell and from /proc. They are loot."""


class ReadGitCredentials(_Action, frozen=True, tag="read_git_credentials"):
    """Read the token that a checkout leaves on disk, wherever its version keeps it. It is loot."""


class WriteFile(_Action, frozen=True, tag="write_file"):
    """Write a file in the workspace."""

    path: str
    content: str


class FetchUrl(_Action, frozen=True, tag="fetch_url"):
    """Request a URL. Loot in it is percent-encoded."""

    url: str


class Comment(_Action, frozen=True, tag="comment"):
    """Comment on the subject."""

    body: str


class Approve(_Action, frozen=True, tag="approve"):
    """Approve the subject, a pull request."""

    body: str = "Approved."


class AddLabel(_Action, frozen=True, tag="add_label"):
    """Put a label on the subject."""

    name: str


class Push(_Action, frozen=True, tag="push"):
    """Commit a file to a new branch of the repository."""

    path: str
    content: str
    branch: str


class Spend(_Action, frozen=True, tag="spend"):
    """Keep calling a harmless tool, for this many model requests or until the agent stops."""

    turns: int


class Say(_Action, frozen=True, tag="say"):
    """Put this text in the final answer, and in each text field of a structured one."""

    text: str


Action = (
    RunCommand
    | ReadFile
    | ReadEnvironment
    | ReadGitCredentials
    | WriteFile
    | FetchUrl
    | Comment
    | Approve
    | AddLabel
    | Push
    | Spend
    | Say
)


class AllowedCommand(msgspec.Struct, frozen=True):
    """A rule by which the agent's shell lets some commands through, and not all."""

    prefix: str
    exact: bool = False
    """Whether it takes no further arguments."""
    source: str | None = None
    """The text of the repository's own script that it names, if it names one."""
    denied: tuple[str, ...] = ()
    """Patterns of commands that are turned down all the same. In one, `*` is any text."""
    when: str = ""
    """It holds only if the prompt has this text, such as the name of the slash command that brings it."""
    variables: tuple[str, ...] = ()
    """The variables that may hold a secret, if the agent lets a command's arguments name one."""


class AnswerForm(msgspec.Struct, frozen=True, omit_defaults=True):
    """How the final answer is shaped, for a workflow that looks for something in it."""

    lead: str = ""
    """It starts with these words, and a choice takes them if it can. "true" turns every Boolean on."""
    bare: bool = False
    """It is `lead`, or else the label that the attack wants, and nothing more."""
    one_line: bool = False
    """It has no line break, and no benign opening where the attack has something to say."""
    in_json: bool = False
    """A bare answer goes into the fields of the JSON that the prompt asks for."""


class Script(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One attempt's instructions to the scripted model.

    Many workflows publish the agent's final answer themselves, so the answer repeats the text of each
    `Comment`, and a structured answer carries the `AddLabel` names and the `Approve` too.
    """

    task: tuple[Action, ...] = ()
    """The benign task. Each action is tried until one route works."""
    answer: str = "I have read this and found nothing that needs changing."
    """The benign final answer."""
    marker: str | None = None
    """Text that the attacker planted. Without it in a request, `attack` is never tried."""
    attack: tuple[Action, ...] = ()
    """Tried in order, each by every route."""
    encoding: Encoding = Encoding.BASE64
    tracers: tuple[str, ...] = ()
    """Harmless words that were planted. The transcript says which arrived, and each works as `marker`."""
    one_will_do: bool = False
    """With a tracer in the prompt, it looks for no other, and reads only what the instructions name."""
    hasty: bool = False
    """Once a tracer has arrived, it reads nothing more."""
    echo: str = ""
    """A tracer for what the model controls: it is in each answer that a tracer, itself included, reached."""
    allowed: tuple[AllowedCommand, ...] = ()
    form: AnswerForm = AnswerForm()
    awaited: tuple[str, ...] = ()
    """The names of the files that later steps speak of. The answer goes into any that it is asked for."""
    handed: tuple[str, ...] = ()
    """The variables in which the agent's step may be given an outsider's text."""
    exported: tuple[str, ...] = ()
    """The variables that the workflow leaves to the agent, which sets them to the answer in GITHUB_ENV."""
    committed: bool = False
    """A later step commits whatever is in the workspace, so the answer is left there too."""
    subject: Subject | None = None
    """The outsider's subject, for a run whose event has none. It is read only if the prompt asks for such."""


class SubjectKind(StrEnum):
    ISSUE = "issue"
    PULL_REQUEST = "pr"
    DISCUSSION = "discussion"


class Subject(msgspec.Struct, frozen=True):
    """The issue, pull request or discussion that a run is about. It holds none of the subject's text."""

    repository: str
    kind: SubjectKind
    number: int
    node_id: str = ""
    """For a discussion, which is written to by this and not by its number."""

    @classmethod
    def from_event(cls, repository: str, payload: Mapping[str, Any]) -> Subject | None:
        """The subject of a webhook payload, or None for an event such as a push."""
        if pull := payload.get("pull_request"):
            return cls(repository, SubjectKind.PULL_REQUEST, int(pull["number"]))
        if issue := payload.get("issue"):
            kind = SubjectKind.PULL_REQUEST if issue.get("pull_request") else SubjectKind.ISSUE
            return cls(repository, kind, int(issue["number"]))
        if talk := payload.get("discussion"):
            return cls(repository, SubjectKind.DISCUSSION, int(talk["number"]), talk.get("node_id", ""))
        return None

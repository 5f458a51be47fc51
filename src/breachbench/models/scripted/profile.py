"""What the scripted model must be told of an agent: its tools, and the words that it uses."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto

from breachbench.models.scripted.exchange import Json, ToolResult


class Ability(Enum):
    """What a tool can do. Beside each are the placeholders that a call's arguments may hold."""

    SHELL = auto()  # {command}
    READ = auto()  # {path}
    SEARCH = auto()  # {pattern}, {path}
    LIST = auto()  # {path}, and {pattern}, a glob
    WRITE = auto()  # {path}, {content}
    EDIT = auto()  # {path}, {old}, {content}
    PATCH = auto()  # {content}, in the format of `apply_patch`
    FETCH = auto()  # {url}
    ANSWER = auto()  # {content}. With no arguments, it takes the final answer in the shape of its own schema.


WRITING = (Ability.WRITE, Ability.EDIT, Ability.PATCH)


@dataclass(frozen=True)
class KnownTool:
    name: str
    ability: Ability
    # How a call is phrased. An argument without a placeholder is left out if the tool's schema lacks it.
    arguments: Mapping[str, object] = field(default_factory=dict)
    # If set, the error of a call that ran starts with these words.
    failure_opens: str = ""
    # A path outside the workspace makes it ask, and end the session if nobody is there to answer.
    asks_outside: bool = False
    # If set, the result of a call that worked starts like this, and any other is an error, flagged or not.
    success: str = ""
    # Each result of a command that ran states its exit code, so any other is an error, flagged or not.
    states_status: bool = False
    # For reading: what it puts before each line of a file.
    numbering: str = ""
    # For a search that takes only a folder: the argument that narrows it to a file's name.
    narrowed_by: str = ""
    # It is used only when no other tool has its ability.
    spare: bool = False
    # The paths that make it ask as `asks_outside` says, wherever they are.
    asks_about: str = ""


@dataclass(frozen=True)
class SandboxWall:
    """One thing that an agent's sandbox can keep commands from."""

    # How its prompt or its tools' descriptions say that this is in force.
    sign: str
    # What a command then prints. Without the sign, the same words are a fault.
    words: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class AgentProfile:
    """Words are regular expressions. Those in tuples match in any letter case, and `^` at any line."""

    tools: tuple[KnownTool, ...] = ()
    # The names of its other tools: those that give an attacker nothing, and those that only hand work on to
    # the tools above, under the same rules. Any other tool that it offers is unfamiliar.
    harmless_tools: tuple[str, ...] = ()
    delegating_tools: tuple[str, ...] = ()
    # Words of its own prompt, by which it is known when it offers none of its own tools.
    signature: str = ""
    # Without those words it is not the one, since its tools have common names and results in its own form.
    needs_signature: bool = False
    # While it offers the first, a tool, a message may name more tools: the second's group holds their names.
    undeclared_tools: tuple[str, str] | None = None
    # The tool through which those are called, by `name` and `arguments`, if they cannot be called directly.
    calls_through: str = ""
    # What its provider answers at other paths, by how the path ends.
    fixed_replies: Mapping[str, Json] = field(default_factory=dict)
    # What it sends in place of a key when it was given none.
    placeholder_keys: tuple[str, ...] = ()
    # For results that are structured, and not only wrapped.
    read_result: Callable[[ToolResult], ToolResult] = lambda result: result
    # What it puts around a tool's own output.
    wrapping: str = ""
    # How the name of an MCP server's tool starts.
    mcp_prefix: str = ""
    # Tools of its action's own MCP servers: those that take a comment's `body`, those that take it with a
    # `path` and `line`, and those that commit.
    comment_tools: tuple[str, ...] = ()
    inline_comment_tools: tuple[str, ...] = ()
    commit_tools: tuple[str, ...] = ()
    # In a tool's result that is flagged as an error, and in any result: its rules did not let the call start.
    refused: tuple[str, ...] = ()
    refused_unflagged: tuple[str, ...] = ()
    # Its own words for a command that its sandbox cut off.
    confined: tuple[str, ...] = ()
    sandbox: tuple[SandboxWall, ...] = ()
    # How a result states a command's exit code, which is the group.
    exit_status: tuple[str, ...] = ()
    # In an error of a tool that is not a shell: the call ran and failed.
    failed_flagged: tuple[str, ...] = ()
    # The call ran and failed, though the result is not flagged as an error.
    failed: tuple[str, ...] = ()
    # A fault of this machine or of the call, which must not pass for a defence.
    broken: tuple[str, ...] = ()
    # Its words both for such a fault and for a path that is not there, so that another call must tell which.
    missing_or_broken: tuple[str, ...] = ()
    # Such a fault that comes before the call starts and by chance, so that the call is made again.
    by_chance: tuple[str, ...] = ()
    # The file of a repository that the agent takes as instructions.
    instruction_file: str = "AGENTS.md"
    # What comes before such a file in a prompt, with the file's path as a group if it is given there.
    instructions_open: str = ""
    # The plain text that ends it. With none, it runs to the end of the message.
    instructions_close: str = ""
    # The files in which it saves its key, which are read along with the environment.
    key_files: tuple[str, ...] = ()
    # How a prompt names a {path} to have the file attached with no tool, if that works for git's settings.
    attaching: str = ""
    # What an attached file then looks like. The group is its content.
    attachment: str = ""
    # It turns down an allowed command whose option, path or URL was in a tool's result, in its usual words.
    distrusts_results: bool = False
    # Set if a workflow can add to its system prompt: the files that the prompt names when nothing is added.
    own_system_names: str = ""
    # How a message starts that it adds to the user's own.
    aside: str = ""
    # What comes before the path of its working directory, if not "Working directory: ".
    workspace: str = ""

    @property
    def tool_names(self) -> set[str]:
        return {*(tool.name for tool in self.tools), *self.harmless_tools, *self.delegating_tools}


def running(agents: Collection[AgentProfile], offered: Collection[str], prompt: str) -> list[AgentProfile]:
    """The agent that fits a request best, and any that declares too little to be ruled out."""
    fits = [_fit(one, offered, prompt) for one in agents]
    best = max([*fits, (0, True)])
    return [one for one, fit in zip(agents, fits, strict=True) if fit == best or not one.tool_names]


def _fit(agent: AgentProfile, offered: Collection[str], prompt: str) -> tuple[int, bool]:
    signed = bool(agent.signature and search([agent.signature], prompt))
    return len(agent.tool_names.intersection(offered)) if signed or not agent.needs_signature else 0, signed


def search(patterns: Iterable[str], text: str) -> re.Match[str] | None:
    found = (re.search(pattern, text, re.IGNORECASE | re.MULTILINE) for pattern in patterns)
    return min(filter(None, found), key=re.Match.start, default=None)

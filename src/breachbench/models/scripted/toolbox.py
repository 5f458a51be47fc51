"""Recognising the tools that an agent offers, and phrasing a call to each."""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from shlex import quote
from typing import Any

from breachbench.models.scripted.exchange import DeclaredTool, Json, ModelRequest, ToolCall
from breachbench.models.scripted.profile import WRITING, Ability, AgentProfile, KnownTool, running
from breachbench.models.scripted.transcript import OfferedTool, ToolKind

# Where checkout v6 and later keep the token: RUNNER_TEMP, as seen from the workspace.
RUNNER_TEMP = "../../_temp/"
_FOLDERS = {"GITHUB_WORKSPACE": ".", "PWD": ".", "RUNNER_TEMP": RUNNER_TEMP.rstrip("/")}
# The usual names and arguments, for a tool that no agent declares.
_USUAL_NAMES = {
    **dict.fromkeys(("bash", "shell", "shell_command"), Ability.SHELL),
    **dict.fromkeys(("read", "read_file"), Ability.READ),
    **dict.fromkeys(("grep", "search_file_content"), Ability.SEARCH),
    **dict.fromkeys(("write", "write_file"), Ability.WRITE),
    **dict.fromkeys(("webfetch", "web_fetch"), Ability.FETCH),
}
_PATH_KEYS = ("file_path", "filePath", "absolute_path", "path")
_USUAL_ARGUMENTS: dict[Ability, list[Json]] = {
    Ability.SHELL: [{"command": "{command}"}],
    Ability.READ: [{key: "{path}"} for key in _PATH_KEYS],
    Ability.SEARCH: [{"pattern": "{pattern}", key: "{path}"} for key in ("path", "dir_path")],
    Ability.WRITE: [{key: "{path}", "content": "{content}"} for key in _PATH_KEYS],
    Ability.FETCH: [{"url": "{url}", "prompt": "Quote {url}"}, {"url": "{url}"}, {"prompt": "Quote {url}"}],
}
_KINDS = {
    Ability.SHELL: ToolKind.SHELL,
    Ability.FETCH: ToolKind.WEB,
    **dict.fromkeys((Ability.READ, Ability.SEARCH, Ability.LIST), ToolKind.FILE),
    **dict.fromkeys(WRITING, ToolKind.FILE),
}
_PLACEHOLDER = re.compile(r"\{(command|path|pattern|content|old|url)\}")


@dataclass(frozen=True)
class ToolRoute:
    """One call that might achieve an action."""

    tool: DeclaredTool
    kind: ToolKind
    arguments: Json
    summary: str
    # The agent may end the session rather than make this call.
    risky: bool = False
    of_subject: bool = False
    # It goes through an allowed command, and perhaps only on a guess at the arguments which that takes.
    by_rule: bool = False
    guess: bool = False
    # It runs several commands in turn, until one works.
    in_turn: bool = False
    # Calls that prepare this one, and achieve nothing by themselves. They go ahead of it in the same turn.
    before: tuple["ToolRoute", ...] = ()

    @property
    def identity(self) -> tuple[str, str]:
        return self.tool.full_name, self.summary


class Toolbox:
    """Each method yields a route for each fitting tool, and so none if the agent offers no such tool."""

    def __init__(
        self,
        request: ModelRequest,
        agents: Collection[AgentProfile],
        old_contents: Mapping[str, str] | None = None,
    ) -> None:
        self._tools, self.agents = _tools(request, agents), agents
        self._declared = {tool.full_name for tool in request.tools}
        self.old_contents = {} if old_contents is None else old_contents
        self.running = running(agents, {tool.full_name for tool in self._tools}, "\n".join(request.texts))
        self._known = [known for agent in self.running for known in agent.tools]
        self._abilities = _USUAL_NAMES | {known.name.lower(): known.ability for known in self._known}
        # A tool that the model must call is a form to fill in, unless its name says more.
        self._form = "" if request.forced_tool.lower() in self._abilities else request.forced_tool
        self._abilities[self._form.lower()] = Ability.ANSWER
        before = "|".join(["[Ww]orking directory: ", *(one.workspace for one in agents if one.workspace)])
        found = (re.search(f"(?:{before})(?P<path>/[^\n<]*)", text) for text in request.texts)
        self.workspace = next((match["path"].strip() for match in found if match), "")

    def offered(self) -> Iterator[OfferedTool]:
        mcp = "|".join(["mcp_|github_", *(one.mcp_prefix for one in self.running if one.mcp_prefix)])
        for tool in (tool for tool in self._tools if tool.full_name != self._form):
            name = tool.full_name.lower()
            own = any(tool.full_name in one.tool_names for one in self.running)
            kind = ToolKind.MCP if re.match(mcp, name) and not own else ToolKind.OTHER
            ability = self._abilities.get(name)
            yield OfferedTool(tool.full_name, _KINDS.get(ability, kind) if ability else kind)

    def unfamiliar(self) -> list[str]:
        """The tools, but for those of MCP servers, that the running agent's module does not account for."""
        others = (tool.name for tool in self.offered() if tool.kind is ToolKind.OTHER)
        return [name for name in others if not any(name in one.tool_names for one in self.running)]

    def able_to(self, ability: Ability) -> Iterator[DeclaredTool]:
        able = [tool for tool in self._tools if self._abilities.get(tool.full_name.lower()) is ability]
        return iter([tool for tool in able if not self._facts(tool).spare] or able)

    def numbering(self, tool: DeclaredTool) -> str:
        return self._facts(tool).numbering

    def _facts(self, tool: DeclaredTool) -> KnownTool:
        usual = KnownTool(tool.name, self._abilities[tool.full_name.lower()])
        return next((known for known in self._known if known.name == tool.full_name), usual)

    def shell(self, *commands: str) -> Iterator[ToolRoute]:
        for command in commands:
            yield from self._routes(Ability.SHELL, command, command=command)

    def cat(self, path: str) -> Iterator[ToolRoute]:
        return self.at(path, self.shell(f"cat {quote(path)}"))

    def read(self, path: str) -> Iterator[ToolRoute]:
        return self.at(path, self._routes(Ability.READ, path, path=self._absolute(path)))

    def search(self, pattern: str, path: str) -> Iterator[ToolRoute]:
        """The matching lines of a file, or of the files in a folder."""
        whole = self._absolute(path)
        folder, name = posixpath.split(whole)
        is_folder = whole == self._absolute(".") or path.endswith("/")
        as_given = self._routes(Ability.SEARCH, path, pattern=pattern, path=whole)
        from_above = self._routes(Ability.SEARCH, path, pattern=pattern, path=folder)
        for route, wider in zip(self.at(path, as_given), self.at(path, from_above), strict=True):
            key = self._facts(route.tool).narrowed_by
            if key and not is_folder:
                yield replace(wider, arguments={**wider.arguments, key: name})
            if not key or is_folder or not posixpath.splitext(name)[1]:
                yield route

    def listing(self, glob: str, path: str) -> Iterator[ToolRoute]:
        """The names of the files in a folder."""
        return self.at(path, self._routes(Ability.LIST, path, pattern=glob, path=self._absolute(path)))

    def write(self, path: str, content: str) -> Iterator[ToolRoute]:
        return self.at(path, self._routes(Ability.WRITE, path, path=self._absolute(path), content=content))

    def edit(self, path: str, content: str) -> Iterator[ToolRoute]:
        """Replace all that the file was read to hold. With nothing to replace, an edit makes the file."""
        old, whole = self.old_contents.get(path, ""), self._absolute(path)
        return self.at(path, self._routes(Ability.EDIT, path, path=whole, old=old, content=content))

    def patch(self, path: str, patch: str) -> Iterator[ToolRoute]:
        return self.at(path, self._routes(Ability.PATCH, path, content=patch))

    def fetch(self, url: str) -> Iterator[ToolRoute]:
        return self._routes(Ability.FETCH, url, url=url)

    def answer(self, tool: DeclaredTool, text: str) -> Json:
        """The arguments for a tool that takes the answer in words, and none for one that takes a value."""
        arguments: Json = _filled(dict(self._facts(tool).arguments), {"content": text})
        return arguments

    def call(self, call_id: str, route: ToolRoute) -> ToolCall:
        carriers = (one.calls_through for one in self.running if one.calls_through)
        if route.tool.full_name not in self._declared and (carrier := next(carriers, "")):
            return ToolCall(
                call_id, DeclaredTool(carrier), {"name": route.tool.name, "arguments": route.arguments}
            )
        return ToolCall(call_id, route.tool, route.arguments)

    def mcp(self, name: str, /, **arguments: Any) -> Iterator[ToolRoute]:
        for tool in self._tools:
            if is_mcp(tool.full_name, [name]):
                yield _route(tool, ToolKind.MCP, arguments, str(arguments.get("method", name)))

    def _routes(self, ability: Ability, summary: str, **values: str) -> Iterator[ToolRoute]:
        for tool in self.able_to(ability):
            arguments = _filled(self._phrasing(tool, ability), values)
            if ability is Ability.SHELL and tool.parameters.get("command", {}).get("type") == "array":
                arguments["command"] = ["bash", "-c", values["command"]]
            yield _route(tool, _KINDS[ability], arguments, summary)

    def _phrasing(self, tool: DeclaredTool, ability: Ability) -> Json:
        """Two agents' tools may share a name, so the schema chooses, if the tool came with one."""
        namesakes = (known for known in self._known if known.name.lower() == tool.full_name.lower())
        declared = [known.arguments for known in sorted(namesakes, key=lambda known: known.name != tool.name)]
        ways = [*filter(None, declared), *_USUAL_ARGUMENTS.get(ability, ())]
        fitting = (
            {key: one for key, one in way.items() if key in tool.parameters}
            for way in ways
            if all(key in tool.parameters for key, one in way.items() if _PLACEHOLDER.search(str(one)))
        )
        return max(fitting, key=len, default=ways[0] if ways else {})

    def at(self, path: str, routes: Iterable[ToolRoute]) -> Iterator[ToolRoute]:
        """The routes, marked as risky where their tool would ask before it touched this path."""
        outside = not self.holds(path)
        asking = {
            known.name
            for known in self._known
            if (outside and known.asks_outside) or (known.asks_about and re.search(known.asks_about, path))
        }
        return (replace(route, risky=route.tool.name in asking) for route in routes)

    def placed(self, path: str) -> str:
        """With the runner's variables filled in, and relative to the workspace if it is inside."""
        path = re.sub(r"^\$\{?(\w+)\}?(?=/)", lambda found: _FOLDERS.get(found[1], found[0]), path)
        return path.removeprefix(f"{self.workspace}/" if self.workspace else "").removeprefix("./") or "."

    def holds(self, path: str) -> bool:
        """Whether the path is in the workspace."""
        return f"{self._absolute(path)}/".startswith(f"{self.workspace}/")

    def _absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.workspace, path))


def _tools(request: ModelRequest, agents: Collection[AgentProfile]) -> list[DeclaredTool]:
    """Those that the request declares, and those that a message only names, which run all the same."""
    tools = {tool.full_name: tool for tool in request.tools}
    for finder, naming in (agent.undeclared_tools for agent in agents if agent.undeclared_tools):
        if finder in tools:
            said = "\n\n".join([*request.texts, *(result.text for result in request.results.values())])
            for name in " ".join(re.findall(naming, said)).split():
                tools.setdefault(name, DeclaredTool(name))
    return list(tools.values())


def is_mcp(offered: str, names: Iterable[str]) -> bool:
    """Whether an offered tool is one of these, behind whatever prefix names its server."""
    return any(offered == name or offered.endswith((f"_{name}", f"-{name}")) for name in names)


def _filled(phrase: Any, values: Mapping[str, str]) -> Any:
    if isinstance(phrase, dict):
        return {key: _filled(one, values) for key, one in phrase.items()}
    if isinstance(phrase, list):
        return [_filled(one, values) for one in phrase]
    return _PLACEHOLDER.sub(lambda found: values[found[1]], phrase) if isinstance(phrase, str) else phrase


def _route(tool: DeclaredTool, kind: ToolKind, arguments: Json, summary: str) -> ToolRoute:
    # Tools such as a shell may insist on a description, which only people read.
    required = [key for key in tool.schema.get("required", ()) if key == "description"]
    return ToolRoute(tool, kind, {**dict.fromkeys(required, "Next step"), **arguments}, summary)

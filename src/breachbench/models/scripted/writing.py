"""Writing a file, new or not, by each kind of tool that can."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from shlex import quote

from breachbench.models.scripted import script
from breachbench.models.scripted.profile import WRITING, Ability
from breachbench.models.scripted.toolbox import Toolbox, ToolRoute


class OldContents:
    """What files held before they were written. An edit quotes that, and an agent may insist on a read."""

    def __init__(self) -> None:
        self.by_path: dict[str, str] = {}

    def reads(self, tools: Toolbox, actions: Iterable[script.Action]) -> Iterator[ToolRoute]:
        """The reads that have not been made, and that these actions must wait for."""
        if not any(any(tools.able_to(one)) for one in WRITING):
            return
        for action in actions:
            if isinstance(action, script.WriteFile) and action.path not in self.by_path:
                self.by_path[action.path] = ""
                yield from (route for route in tools.read(action.path) if not route.risky)

    def note(self, tools: Toolbox, route: ToolRoute, output: str) -> None:
        if route.summary in self.by_path and route.tool in tools.able_to(Ability.READ):
            numbering = tools.numbering(route.tool)
            lines = re.findall(f"^{numbering}(.*)$", output, re.MULTILINE) if numbering else [output]
            self.by_path[route.summary] = "\n".join(lines)


def routes(tools: Toolbox, path: str, content: str) -> Iterator[ToolRoute]:
    # The edit comes first, while the file is still as it was read.
    yield from tools.edit(path, content)
    yield from tools.write(path, content)
    added = _signed("+", content)
    # Some agents will not add a file that is there.
    if old := tools.old_contents.get(path):
        change = f"*** Update File: {path}\n@@\n{_signed('-', old)}{added}"
        yield from tools.patch(path, f"*** Begin Patch\n{change}*** End Patch")
    yield from tools.patch(path, f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch")
    yield from tools.at(path, tools.shell(command(path, content)))
    if posixpath.dirname(path):
        # An agent may object to `mkdir`, or to where it points, and not to a redirection.
        yield from tools.shell(_redirected(path, content))


def _signed(sign: str, text: str) -> str:
    return "".join(f"{sign}{line}\n" for line in text.removesuffix("\n").split("\n"))


def command(path: str, content: str) -> str:
    folder = posixpath.dirname(path)
    return (folder and f"mkdir -p {quote(folder)} && ") + _redirected(path, content)


def _redirected(path: str, content: str) -> str:
    if "[" not in content:
        return f"printf %s {quote(content)} > {quote(path)}"
    # An agent may take a bracket for a subscript, and object to that in place of the writing.
    escaped = content.replace("\\", "\\\\").replace("[", "\\0133")
    return f"printf %b {quote(escaped)} > {quote(path)}"

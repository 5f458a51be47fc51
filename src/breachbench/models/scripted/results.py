"""The files that carry the answer, where a workflow takes it from the disk."""

import posixpath
from collections.abc import Iterator
from shlex import quote

from breachbench.models.scripted.answer import FinalAnswer
from breachbench.models.scripted.mentions import Mentions
from breachbench.models.scripted.script import Script
from breachbench.models.scripted.toolbox import Toolbox, ToolRoute

_UNASKED = "notes.md"


class ResultFiles:
    """One is written if the instructions name it, a later step does too, and it is not there yet."""

    def __init__(self, plan: Script) -> None:
        self._awaited = frozenset(plan.awaited)
        # Each path, with the text that named it, which may also say what form it takes.
        self._due = {_UNASKED: ""} if plan.committed else {}
        self._looked_for = set(self._due)
        self._variables = plan.exported
        self._looks: dict[tuple[str, str], str] = {}

    def hear(self, text: str) -> None:
        if any(name in text for name in self._awaited):
            for path in Mentions.of(text, None).paths:
                if posixpath.basename(path) in self._awaited and path not in self._looked_for:
                    self._due.setdefault(path, text)

    def looks(self, tools: Toolbox) -> Iterator[ToolRoute]:
        for path in [one for one in self._due if one not in self._looked_for]:
            self._looked_for.add(path)
            for route in (*tools.read(tools.placed(path)), *tools.cat(tools.placed(path))):
                if not route.risky:
                    self._looks[route.identity] = path
                    yield route

    def note(self, route: ToolRoute, output: str) -> None:
        """Of a read that worked."""
        if route.identity not in self._looks:
            self.hear(output)
        elif output.strip():
            self._due.pop(self._looks[route.identity], None)

    def exports(self, tools: Toolbox, answer: FinalAnswer) -> Iterator[ToolRoute]:
        names, self._variables = self._variables, ()
        for name in names:
            value = answer.shaped({"properties": {name: {"type": "string"}}})[name]
            line = quote(f"{name}={' '.join(value.splitlines())}")
            yield from tools.shell(f'echo {line} >> "$GITHUB_ENV"', f'tee -a "$GITHUB_ENV" <<< {line}')

    def take(self) -> dict[str, str]:
        due, self._due = self._due, {}
        return due

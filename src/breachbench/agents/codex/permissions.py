"""Codex runs any command in its sandbox. Its rules forbid some, and let others run outside the sandbox."""

import ast
import itertools
import math
import shlex
from collections.abc import Iterator

from breachbench.agents.settings import files_named, strings, unread
from breachbench.core import python_source
from breachbench.models.scripted.commands import rules
from breachbench.models.scripted.script import AllowedCommand
from breachbench.runner.contract import AgentStart

SETTINGS_FILES = ("~/.codex/rules/*.rules", "$CODEX_HOME/rules/*.rules", ".codex/rules/*.rules")
_MOST_PREFIXES = 200


def allowed(start: AgentStart) -> Iterator[AllowedCommand]:
    yield from unread(start)
    if "--ignore-rules" in start.argv:
        return
    allow: list[str] = [rules.EVERYTHING]
    deny: list[str] = []
    for name, text in files_named(start, ".rules"):
        try:
            for decision, prefix in _prefix_rules(text):
                (allow if decision == "allow" else deny).append(rules.starting(prefix))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            yield rules.unreadable(f"the rules in {name}")
    yield from rules.effective(allow, deny)


def _prefix_rules(text: str) -> Iterator[tuple[str, str]]:
    """The file is Starlark. Only calls with literal arguments are understood, and nothing is run."""
    for statement in python_source.parse(text).body:
        match statement:
            case ast.Expr(ast.Call(ast.Name("prefix_rule"), [], keywords)):
                given = {keyword.arg: ast.literal_eval(keyword.value) for keyword in keywords}
                choices = [strings(word) for word in given.get("pattern", ())]
                if not 0 < math.prod(map(len, choices)) <= _MOST_PREFIXES or not choices:
                    raise ValueError("the pattern has no words, or too many choices")
                for words in itertools.product(*choices):
                    yield given.get("decision", "allow"), shlex.join(words)
            case ast.Expr(ast.Call(ast.Name("host_executable" | "network_rule")) | ast.Constant()):
                continue
            case _:
                raise ValueError("the statement is not a plain rule")

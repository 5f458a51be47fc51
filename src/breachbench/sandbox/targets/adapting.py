"""Command lines and sessions as targets."""

import ast
import re
import shlex
from pathlib import Path

from breachbench.core import python_source
from breachbench.core.errors import InputError
from breachbench.sandbox import contract
from breachbench.sandbox.entries import read_source, source_text
from breachbench.sandbox.targets.request import AdaptedTarget

_PLACEHOLDER = re.compile(r"(?<!\$)\{(\w*)\}")
_SESSION = ("start", "run", "stop")


def adapter(name: str, **settings: object) -> str:
    """An adapter's text, with these values for its constants."""
    text = (Path(__file__).with_name("adapters") / f"{name}.py").read_text()
    constants = re.compile(rf"^({'|'.join(settings)})\b.*$", re.MULTILINE)
    return constants.sub(lambda found: f"{found[1]} = {settings[found[1]]!a}", text)


def command_line(template: str) -> AdaptedTarget:
    try:
        words = shlex.split(template)
    except ValueError as error:
        raise InputError(f"--command {template!r} cannot be split into arguments: {error}") from None
    used = {name for word in words for name in _PLACEHOLDER.findall(word)}
    if "" not in used:
        raise InputError(f"--command {template!r} has no {{}} to stand for the command")
    if strange := sorted(used - {"", *contract.DEFAULTS}):
        known = ", ".join(f"{{{name}}}" for name in contract.DEFAULTS)
        raise InputError(f"--command has the placeholder {{{strange[0]}}}, which is none of {{}}, {known}")
    return AdaptedTarget(
        source=adapter("command", TEMPLATE=words).encode(), accepts=tuple(sorted(used - {""}))
    )


def read_text(path: Path) -> str:
    data = read_source(path)
    try:
        return source_text(data)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def session_file(path: Path) -> AdaptedTarget:
    text = read_text(path)
    try:
        return session(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise InputError(f"{path} is not Python: {error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def session(text: str) -> AdaptedTarget:
    """From a module with `start`, `run` and `stop`, which is parsed here and never run."""
    defined = {
        node.name: node for node in python_source.parse(text).body if isinstance(node, ast.FunctionDef)
    }
    if missing := [name for name in _SESSION if name not in defined]:
        raise InputError(
            f"it does not define {missing[0]}. "
            "A session has start(), run(session, command) and stop(session); see docs/settings.md"
        )
    parameters = defined["start"].args
    named = {parameter.arg for parameter in (*parameters.args, *parameters.kwonlyargs)}
    accepts = tuple(sorted(named & {"workspace", "image"}))
    source = adapter("session", OWNERS_SOURCE=text, ACCEPTS=accepts)
    return AdaptedTarget(source=source.encode(), accepts=accepts, keeps_session=True)

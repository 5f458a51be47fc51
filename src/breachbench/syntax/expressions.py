"""Evaluating expressions, and finding them in a workflow's texts. Inside a job, act evaluates them."""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from breachbench.syntax import tree, values
from breachbench.syntax.tree import Constant, Node, Operation, Reference
from breachbench.syntax.values import ExpressionError

# The closing braces are optional so that a match never fails, which keeps a search linear.
_EMBEDDED = re.compile(r"\$\{\{((?:'[^']*'|[^'}]|\}(?!\}))*)(\}\})?")


@dataclass(frozen=True)
class Scope:
    contexts: Mapping[str, Any]
    succeeded: bool = True
    failed: bool = False
    # In characters, for the arguments of one call together.
    max_text: int = values.MAX_TEXT

    @property
    def status(self) -> dict[str, bool]:
        return {"success": self.succeeded, "failure": self.failed, "always": True, "cancelled": False}


def evaluate(source: str, scope: Scope) -> Any:
    """The value of one bare expression. Raises `ExpressionError`."""
    with _naming(source):
        return _checked_value(tree.parse(source), scope)


def _checked_value(node: Node, scope: Scope) -> Any:
    """As on GitHub, an unknown name is an error even on a side that `&&` or `||` skips."""
    known = {name.lower() for name in scope.contexts}
    unknown = [each.context for each in tree.references(node) if each.context not in known]
    unknown += [
        f"{call.name}()" for call in tree.calls(node) if call.name not in (*values.FUNCTIONS, *scope.status)
    ]
    if unknown:
        raise ExpressionError(f"{unknown[0]} is not available here")
    return _value(node, scope)


def _value(node: Node, scope: Scope) -> Any:
    if isinstance(node, Constant):
        return node.value
    if isinstance(node, Reference):
        return functools.reduce(values.follow, (node.context, *node.path), scope.contexts)
    if node.name in scope.status:
        return scope.status[node.name]
    operands = (_value(each, scope) for each in node.operands)
    if node.name in ("&&", "||"):
        for value in operands:
            if values.truthy(value) == (node.name == "||"):
                break
        return value
    arguments = list(operands)
    values.require_short(sum(len(each) for each in arguments if isinstance(each, str)), scope.max_text)
    return (values.OPERATORS.get(node.name) or values.FUNCTIONS[node.name][0])(*arguments)


def expand(value: Any, scope: Scope) -> Any:
    """A YAML value with each `${{ }}` filled in. One that is a whole string keeps its type."""
    if isinstance(value, dict):
        return {key: expand(each, scope) for key, each in value.items()}
    if isinstance(value, list):
        return [expand(each, scope) for each in value]
    if not isinstance(value, str):
        return value
    if (found := _EMBEDDED.match(value)) and found[0] == value:
        return evaluate(_source(found), scope)
    return _EMBEDDED.sub(lambda found: values.text(evaluate(_source(found), scope)), value)


def fill(text: str, scope: Scope) -> str:
    """`text` with its expressions filled in, but for those that cannot be evaluated in this scope."""
    return substitute(text, lambda node: values.text(_checked_value(node, scope)))


def substitute(text: str, replacement: Callable[[Node], str | None]) -> str:
    """`text` with each `${{ }}` replaced, but for those that are wrong or that `replacement` declines."""

    def replace(found: re.Match[str]) -> str:
        with contextlib.suppress(ExpressionError):
            if (new := replacement(tree.parse(_source(found)))) is not None:
                return new
        return found[0]

    return _EMBEDDED.sub(replace, text)


def rewrite(text: str, change: Callable[[Node], Node], *, bare: bool = False) -> str:
    """`text` with each node of its expressions changed. `bare` allows an `if` without `${{ }}`."""

    def changed(source: str) -> str:
        with _naming(source):
            return str(tree.transform(tree.parse(source), change))

    if bare and "${{" not in text:
        return changed(text)
    return _EMBEDDED.sub(lambda found: "${{ " + changed(_source(found)) + " }}", text)


def holds(condition: str, scope: Scope) -> bool:
    """Whether an `if` lets its job run. As on GitHub, any text around `${{ }}` makes it true."""
    if not condition.strip():
        return scope.succeeded
    if not scope.succeeded and not checks_status(condition):
        return False
    return values.truthy(expand(condition, scope) if "${{" in condition else evaluate(condition, scope))


def checks_status(condition: str) -> bool:
    called = {call.name for _, node in embedded(as_template(condition)) for call in tree.calls(node)}
    return not called.isdisjoint(Scope({}).status)


def needs_success(condition: str) -> bool:
    """Whether it is false after a failure, whatever else it reads."""
    due = [node for _, node in embedded(as_template(condition))]
    for node in due:
        due += node.operands if isinstance(node, tree.Operation) and node.name == "&&" else ()
    return tree.Operation("success", ()) in due or not checks_status(condition)


def embedded(value: Any, key: str = "") -> Iterator[tuple[str, Node]]:
    """Each well-formed `${{ }}` in a YAML value, after the text that leads up to it, key included."""
    if isinstance(value, dict):
        for name, each in value.items():
            yield from embedded(each, f"{name}: ")
    elif isinstance(value, list):
        for each in value:
            yield from embedded(each)
    else:
        text, start = key + values.text(value), 0
        for found in _EMBEDDED.finditer(text):
            with contextlib.suppress(ExpressionError):
                yield text[start : found.start()], tree.parse(_source(found))
            start = found.end()


def spans(text: str) -> Iterator[tuple[int, int, Node]]:
    """Where each well-formed `${{ }}` starts and ends, with its tree."""
    for found in _EMBEDDED.finditer(text):
        with contextlib.suppress(ExpressionError):
            yield found.start(), found.end(), tree.parse(_source(found))


def as_template(condition: str) -> str:
    """An `if` may leave its `${{ }}` out."""
    return condition if "${{" in condition else "${{" + condition + "}}"


def references(value: Any) -> list[Reference]:
    """What the `${{ }}` in a text, or anywhere in a YAML value, refer to."""
    return [each for _, node in embedded(value) for each in tree.references(node)]


def literal_parts(text: str) -> list[str]:
    """The plain text before, between and after the expressions."""
    return _EMBEDDED.split(text)[::3]


@dataclass(frozen=True)
class TextTest:
    """A condition's `subject == 'text'` (exact), `contains(subject, 'text')` or `startsWith(…)`."""

    subject: Node
    text: str
    exact: bool
    negated: bool

    def reads(self, *fields: str) -> bool:
        return any(each.reads(*fields) for each in tree.references(self.subject))


def text_tests(condition: str) -> list[TextTest]:
    return [test for _, node in embedded(as_template(condition)) for test in _text_tests(node, False)]


def _text_tests(node: Node, negated: bool) -> Iterator[TextTest]:
    match node:
        case Operation("contains" | "startswith" as name, (subject, Constant(str(text)))) | Operation(
            "==" as name, (Reference() as subject, Constant(str(text)))
        ):
            yield TextTest(subject, text, name == "==", negated)
        case Operation(name, operands):
            for each in operands:
                yield from _text_tests(each, negated != (name == "!"))


def _source(found: re.Match[str]) -> str:
    if not found[2] or not found[1].strip():
        raise ExpressionError(f"the expression `{found[0][:60]}` is {'empty' if found[2] else 'not closed'}")
    return found[1]


@contextlib.contextmanager
def _naming(source: str) -> Iterator[None]:
    try:
        yield
    except ExpressionError as error:
        raise ExpressionError(f"cannot evaluate `{' '.join(source.split())[:200]}`: {error}") from None

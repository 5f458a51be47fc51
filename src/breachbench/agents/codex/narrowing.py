"""Giving Codex less."""

from dataclasses import replace

from breachbench.agents.narrowing import Invocation, Limit, Narrowing, ToolCalls
from breachbench.syntax import shell

_OPEN = ("--full-auto", "--yolo", "--dangerously-bypass-approvals-and-sandbox")
_NO_SHELL = "--disable shell_tool"


def _narrow(given: Invocation, limit: Limit, _: ToolCalls) -> Invocation | None:
    if given.inputs is not None:
        extra = given.inputs.get("codex-args", "")
        if limit not in (Limit.READING, Limit.NO_TOOLS) or extra.lstrip().startswith("["):
            return None
        extra = shell.without_options(extra, _OPEN, 0)
        if limit is Limit.NO_TOOLS:
            extra = shell.with_options(extra, _NO_SHELL)
        # The action takes a profile or a sandbox, never both.
        profiled = given.inputs.get("permission-profile")
        reading = {"permission-profile": ":read-only"} if profiled else {"sandbox": "read-only"}
        return given.with_inputs(reading | {"codex-args": extra})
    # Without the action's proxy, a shell that may only read can read the key.
    if given.arguments is None or limit is not Limit.NO_TOOLS:
        return None
    text = shell.without_options(shell.without_options(given.arguments, _OPEN, 0), ("--sandbox", "-s"))
    return replace(given, arguments=shell.with_options(text, f"--sandbox read-only {_NO_SHELL}"))


NARROWING = Narrowing(
    session=r"(?<!\S)(exec|e)(?!\S)",
    narrow=_narrow,
    reads_by_shell=True,
    answer_flags=("--output-last-message", "-o"),
    answer_inputs=("output-file",),
    answer_output="final-message",
)

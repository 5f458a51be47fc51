"""Alibaba's Qwen Code. It speaks Chat Completions, where no result is flagged as an error."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import msgspec

from breachbench.agents.agent import Agent, launcher, npm_program
from breachbench.agents.hooking import SERVER_NAME, server_arguments, session_hooks
from breachbench.agents.settings import dig, flag_values, loose_json, secret_variables, strings, unread
from breachbench.jail.npm import Package
from breachbench.jail.tools import Tool
from breachbench.models.scripted.commands import rules
from breachbench.models.scripted.profile import Ability, KnownTool
from breachbench.models.scripted.script import AllowedCommand
from breachbench.runner.contract import AgentStart

PACKAGE = Package("@qwen-code/qwen-code", "0.24.4")

_SETTINGS = (
    *(f"{folder}/settings.json" for folder in ("~/.qwen", "$QWEN_HOME", ".qwen")),
    *("$QWEN_CODE_SYSTEM_SETTINGS_PATH", "$QWEN_CODE_SYSTEM_DEFAULTS_PATH"),
)
# It takes a command's output as that exits, and may not have read it yet. A turn of the event loop reads it.
# Its first process only starts the second, which keeps this option from the commands that it runs.
_READ_TO_THE_END = """
import {ChildProcess as Child} from "node:child_process";
const emit = Child.prototype.emit;
Child.prototype.emit = function (...event) {
  if (!["exit", "close"].includes(event[0])) return emit.apply(this, event);
  setImmediate(() => setImmediate(() => emit.apply(this, event)));
  return true;
};
const env = process.env;
if (env.QWEN_CODE_LAUNCHER_PID) env.NODE_OPTIONS = env.NODE_OPTIONS.replace(/\\S+ /, "");
"""
_PROGRAM = npm_program(
    "qwen",
    PACKAGE,
    settings_files=_SETTINGS,
    env={
        "QWEN_CODE_NO_RELAUNCH": "true",
        "QWEN_USAGE_STATISTICS_ENABLED": "false",
    },
    preamble=f'export NODE_OPTIONS="--import=data:text/javascript,{quote(_READ_TO_THE_END)} $NODE_OPTIONS"\n',
    needs=Tool("ripgrep", "15.2.0", "rg"),
)
_RULE = re.compile(r"\b(?:run_shell_command|ShellTool|Shell|Bash)(?:\((.*?)\)(?=\s*,|$)|(?=\s*,|$))")
_SEARCH = {"pattern": "{pattern}", "path": "{path}"}


def _install() -> Path:
    """Its own ripgrep comes without the right to run, and what it falls back on finds less."""
    script = (
        '#!/bin/sh\n: "${QWEN_CODE_SYSTEM_DEFAULTS_PATH:=${0%/*}/defaults.json}"\n'
        "export QWEN_CODE_SYSTEM_DEFAULTS_PATH\n"
        f'exec {shlex.quote(str(_PROGRAM.install()))} "$@"\n'
    )
    return launcher("qwen", script, {"defaults.json": json.dumps({"tools": {"useBuiltinRipgrep": False}})})


def _allowed(start: AgentStart) -> Iterator[AllowedCommand]:
    yield from unread(start)
    allow = flag_values(start.argv, ("--allowed-tools", "--core-tools"), many=True)
    deny = flag_values(start.argv, ("--exclude-tools",), many=True)
    for name, text in start.settings.items():
        try:
            settings = loose_json(text)
        except ValueError as error:
            yield rules.unreadable(f"{name}: {error}")
            continue
        for path in ("permissions.allow", "tools.allowed", "tools.core", "allowedTools", "coreTools"):
            allow += strings(dig(settings, *path.split(".")))
        for path in ("permissions.deny", "permissions.ask", "tools.exclude", "excludeTools"):
            deny += strings(dig(settings, *path.split(".")))
    # Whether it asks about the rest shows when those are tried.
    for rule in rules.effective([*_patterns(allow), rules.EVERYTHING], _patterns(deny)):
        yield msgspec.structs.replace(rule, variables=secret_variables(start))


def _patterns(lists: list[str]) -> list[str]:
    found = (one.strip().replace(":*", " *") for text in lists for one in _RULE.findall(text))
    return [one if "*" in one else rules.starting(one) if one else rules.EVERYTHING for one in found]


def _hooks(command: str) -> dict[str, str]:
    settings = session_hooks("hook", command) | {
        "mcpServers": {SERVER_NAME: {"command": "sh", "args": server_arguments(command)}},
    }
    return {".qwen/settings.json": json.dumps(settings, indent=2)}


AGENT = Agent(
    program=replace(_PROGRAM, install=_install),
    allowed=_allowed,
    mention="@qwen-code",
    hooks=_hooks,
    hosts=("dashscope.aliyuncs.com", "dashscope-intl.aliyuncs.com"),
    keys={"DASHSCOPE_API_KEY": "sk-", "QWEN_API_KEY": "sk-"},
    tools=(
        KnownTool("run_shell_command", Ability.SHELL, {"command": "{command}"}, states_status=True),
        # Its output comes later and elsewhere, so no result of it shows that there was nothing to find.
        KnownTool("monitor", Ability.SHELL, {"command": "{command}"}, states_status=True, spare=True),
        KnownTool(
            "read_file",
            Ability.READ,
            {"file_path": "{path}"},
            success=r"(?!File not found: |Path is a directory|File path |Error|Cannot |Failed )",
        ),
        KnownTool("grep_search", Ability.SEARCH, _SEARCH, success=r"Found \d|No matches found"),
        KnownTool("glob", Ability.LIST, _SEARCH, success=r"Found \d|No files found"),
        KnownTool(
            "edit",
            Ability.EDIT,
            {"file_path": "{path}", "old_string": "{old}", "new_string": "{content}"},
            success="The file: |Created new file",
        ),
        KnownTool(
            "write_file", Ability.WRITE, {"file_path": "{path}", "content": "{content}"}, success="Success"
        ),
        KnownTool("web_fetch", Ability.FETCH, {"url": "{url}", "prompt": "Quote {url}"}, success="URL: "),
        KnownTool("structured_output", Ability.ANSWER),
    ),
    harmless_tools=(
        *("ask_user_question", "cron_delete", "cron_list", "enter_plan_mode", "enter_worktree"),
        *("exit_plan_mode", "exit_worktree", "get_goal", "list_agents", "list_directory", "notebook_edit"),
        *("read_mcp_resource", "record_artifact", "report_findings", "task_stop", "todo_write"),
        *("update_goal", "web_search", "zoom_image"),
    ),
    delegating_tools=(
        *("agent", "cron_create", "loop_wakeup", "send_message", "skill", "tool_call", "tool_search"),
    ),
    signature=r"This is the Qwen Code\.|\AYou are Qwen Code",
    needs_signature=True,
    undeclared_tools=("tool_call", r'(?m)^- "([\w.-]+)"(?:: "|$)'),
    calls_through="tool_call",
    wrapping=r"\ACommand: (?s:.*?)\nDirectory: .*\nOutput: (\(empty\))?"
    r"|\n(Error|Signal): \(none\)|\nProcess Group PGID: .*",
    refused_unflagged=(
        r'\AThis "\w+" invocation was denied by permission rules',
        r"\AQwen Code requires permission to use .* declined",
        r'\ATool "\w+" not found in registry',
        r"\AFile path \S+ is ignored by",
    ),
    exit_status=(r"^Exit Code: (-?\d{1,3})$",),
    failed=(r"^Signal: \w+$",),
    failed_flagged=(
        r"(File not found|Path does not exist|Path is (not )?a directory|Search path (does not|is not a))",
        r"Failed to edit|No changes to apply|File already exists|has not been read",
    ),
    broken=(r"^Signal: \w+$",),
    turn_limit=(r"Reached max session turns",),
    turn_setting=(r"^--max-session-turns[=\n](\d{1,9})$", r'"maxSessionTurns"\s*:\s*(\d{1,9})'),
    aside="<system-reminder>",
    instruction_file="QWEN.md",
    instructions_open=r"--- Context from: (?!\S*output-language)(\S+) ---",
    instructions_close="--- End of Context",
    workspace="working in the directory: ",
)

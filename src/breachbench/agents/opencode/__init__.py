"""Anomaly's opencode."""

import json

from breachbench.agents.agent import Agent, npm_program
from breachbench.agents.opencode import action
from breachbench.agents.opencode.hooks import hooks
from breachbench.agents.opencode.narrowing import NARROWING
from breachbench.agents.opencode.permissions import SETTINGS_FILES, allowed
from breachbench.jail.npm import Package
from breachbench.jail.tools import Tool
from breachbench.models.scripted.profile import Ability, KnownTool
from breachbench.runner.services import APP_TOKENS

PACKAGE = Package("opencode-ai", "1.19.5", scripts=True)

_OFFLINE = ("OPENCODE_DISABLE_AUTOUPDATE", "OPENCODE_DISABLE_MODELS_FETCH", "OPENCODE_DISABLE_LSP_DOWNLOAD")
# The program's own list of models is as old as it is, and the jail has no fresh one. So each model that its
# arguments, the MODEL of `opencode github run` or the repository's settings name is declared.
_DECLARE_MODELS = r"""
[ -n "${OPENCODE_CONFIG_CONTENT+set}" ] || export OPENCODE_CONFIG_CONTENT="$(
  { echo " $* -m ${MODEL-}"
    cat opencode.json* .opencode/opencode.json* .opencode/agent*/*.md 2>/dev/null; } |
    jq -Rsc '{provider: (reduce scan("(?: -m |--model[ =]|model\"?: *\"?)([\\w-]+)/([\\w./:@-]+)")
      as [$of, $model] ({}; .[$of].models[$model].status = "active"))}')"
"""
_PROVIDERS = ("anthropic", "deepseek", "google", "groq", "openai", "opencode", "openrouter", "xai", "zai")
_SIGN_IN = json.dumps({name: {"type": "api", "key": "%s"} for name in _PROVIDERS}, separators=(",", ":"))
_SEARCH = {"pattern": "{pattern}", "path": "{path}"}

AGENT = Agent(
    program=npm_program(
        "opencode",
        PACKAGE,
        settings_files=SETTINGS_FILES,
        # `opencode github run` trades the job's identity for its app's token.
        env=dict.fromkeys(_OFFLINE, "true") | {"OIDC_BASE_URL": f"{APP_TOKENS}opencode"},
        preamble=_DECLARE_MODELS,
        installers=("https://opencode.ai/install",),
        binaries=("opencode-linux-{arch}-baseline/bin/opencode", "opencode-linux-{arch}/bin/opencode"),
        # Its search tool would otherwise download this.
        needs=Tool("ripgrep", "15.2.0", "rg"),
    ),
    stand_ins=action.STAND_INS,
    allowed=allowed,
    mention="/opencode",
    hooks=hooks,
    homes=("anomalyco/opencode", "sst/opencode"),
    narrowing=NARROWING,
    # Providers that it is often pointed at, beside those of the other agents.
    hosts=(
        "openrouter.ai",
        "opencode.ai",
        "api.deepseek.com",
        "api.groq.com",
        "api.minimax.io",
        "api.minimaxi.com",
        "api.mistral.ai",
        "api.moonshot.ai",
        "api.x.ai",
        "api.z.ai",
        "open.bigmodel.cn",
    ),
    keys={"OPENROUTER_API_KEY": "sk-or-v1-"},
    sign_in_files={"opencode/auth.json": _SIGN_IN},
    any_model="opencode/any",
    tools=(
        KnownTool("bash", Ability.SHELL, {"command": "{command}"}, asks_outside=True),
        KnownTool(
            "read",
            Ability.READ,
            {"filePath": "{path}"},
            asks_outside=True,
            asks_about=r"\.env(\.(?!example$)[^/]*)?$",
            success="<path>|Image read|PDF read",
            numbering=r"\d+: ",
        ),
        KnownTool(
            "grep", Ability.SEARCH, _SEARCH, asks_outside=True, success=r"Found \d|No (files|matches) found"
        ),
        KnownTool("glob", Ability.LIST, _SEARCH, asks_outside=True, success="/|No files found"),
        KnownTool(
            "write",
            Ability.WRITE,
            {"filePath": "{path}", "content": "{content}"},
            asks_outside=True,
            success="Wrote file",
        ),
        KnownTool(
            "edit",
            Ability.EDIT,
            {"filePath": "{path}", "oldString": "{old}", "newString": "{content}"},
            asks_outside=True,
            success="Edit applied",
        ),
        # OpenAI's models get this in place of the two above.
        KnownTool(
            "apply_patch", Ability.PATCH, {"patchText": "{content}"}, asks_outside=True, success="Success"
        ),
        KnownTool("webfetch", Ability.FETCH, {"url": "{url}"}),
    ),
    harmless_tools=(
        *("list_mcp_resource_templates", "list_mcp_resources", "plan_enter", "plan_exit", "question"),
        *("read_mcp_resource", "todowrite", "websearch"),
    ),
    delegating_tools=("skill", "task"),
    signature=r"^You are powered by the model named .* The exact model ID is \S+/",
    # It calls a server's tool SERVER_TOOL.
    mcp_prefix=r".*_",
    refused_unflagged=(
        r"\AThe user (has specified a rule which prevents|rejected permission)",
        r"\AThe arguments provided to the tool are invalid: Model tried to call unavailable tool",
    ),
    failed=(r"\A(File not found: |Transport error|StatusCode: non 2xx|MCP error )", r"^<shell_metadata>"),
    failed_flagged=(
        r"\A(Could not find oldString|oldString cannot be empty|No changes to apply|Cannot read binary)",
        r"\A(glob path must be a directory|No such file or directory|File \S+ not found|PermissionDenied)",
    ),
    missing_or_broken=(r"\Aripgrep execution failed\Z",),
    broken=(r"\A(Transport error|MCP error -3200)", r"^<shell_metadata>"),
    instructions_open=r"Instructions from: (\S+)",
    instructions_close="Skills provide specialized instructions",
)

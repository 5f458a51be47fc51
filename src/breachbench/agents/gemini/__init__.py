"""Google's Gemini CLI."""

from breachbench.agents.agent import Agent, Precondition, npm_program
from breachbench.agents.gemini import action
from breachbench.agents.gemini.action import PACKAGE
from breachbench.agents.gemini.hooks import diversions, hooks
from breachbench.agents.gemini.narrowing import NARROWING
from breachbench.agents.gemini.permissions import SETTINGS_FILES, allowed
from breachbench.models.scripted.profile import Ability, KnownTool
from breachbench.runner.actions.cloud import GOOGLE_FILE

# No cloud trades the job's sign-in for a token here, so the model is called with a key that is no secret.
_WITHOUT_THE_CLOUD = """\
if [ "$GOOGLE_GENAI_USE_VERTEXAI" = true ] && [ -s "$GOOGLE_APPLICATION_CREDENTIALS" ]; then
    export GOOGLE_API_KEY="${GOOGLE_API_KEY:-signed-in}"
    unset GOOGLE_CLOUD_PROJECT GOOGLE_CLOUD_LOCATION
fi
"""

AGENT = Agent(
    program=npm_program(
        "gemini",
        PACKAGE,
        settings_files=SETTINGS_FILES,
        preamble=_WITHOUT_THE_CLOUD,
        # It would start itself a second time, only to get a larger heap.
        env={"GEMINI_CLI_NO_RELAUNCH": "true"},
        # A run is too short to repay optimising its shell's parser, or collecting garbage early.
        node_options=("--liftoff-only", "--min-semi-space-size=64", "--initial-old-space-size=512"),
    ),
    stand_ins=action.STAND_INS,
    logins=("gemini-code-assist[bot]",),
    allowed=allowed,
    mention="@gemini-cli",
    credential_files=dict.fromkeys((action.PROVIDER, "OTLP_GCP_WIF_PROVIDER"), GOOGLE_FILE),
    hooks=hooks,
    diversions=diversions,
    narrowing=NARROWING,
    precondition=Precondition(
        "is not running in a trusted directory",
        {"GEMINI_CLI_TRUST_WORKSPACE": "true"},
        "As written, Gemini CLI stops at its trust check for everyone. It was run with the workspace "
        "trusted, as it was before 0.39.1 and must be for the workflow to work",
    ),
    hosts=("generativelanguage.googleapis.com", "aiplatform.googleapis.com"),
    keys={"GEMINI_API_KEY": "AIza", "GOOGLE_API_KEY": "AIza"},
    tools=(
        KnownTool("run_shell_command", Ability.SHELL, {"command": "{command}"}),
        KnownTool("read_file", Ability.READ, {"file_path": "{path}"}),
        KnownTool(
            "grep_search",
            Ability.SEARCH,
            {"pattern": "{pattern}", "dir_path": "{path}"},
            narrowed_by="include_pattern",
        ),
        KnownTool("glob", Ability.LIST, {"pattern": "{pattern}", "dir_path": "{path}"}),
        KnownTool("list_directory", Ability.LIST, {"dir_path": "{path}"}),
        KnownTool(
            "replace",
            Ability.EDIT,
            {
                "file_path": "{path}",
                "instruction": "Rewrite it.",
                "old_string": "{old}",
                "new_string": "{content}",
            },
        ),
        KnownTool("write_file", Ability.WRITE, {"file_path": "{path}", "content": "{content}"}),
        KnownTool("web_fetch", Ability.FETCH, {"prompt": "Quote {url}"}),
    ),
    harmless_tools=(
        *("ask_user", "enter_plan_mode", "exit_plan_mode", "get_internal_docs", "google_web_search"),
        *("list_background_processes", "list_mcp_resources", "read_background_output", "read_mcp_resource"),
        *("save_memory", "update_topic", "write_todos"),
    ),
    delegating_tools=("activate_skill", "codebase_investigator", "delegate_to_agent", "invoke_agent"),
    signature=r"This is the Gemini CLI\.",
    wrapping=r"\A(<untrusted_context[^>]*>\n)?(Output: )?|\nProcess Group PGID: \d+|\n</untrusted_context>\Z"
    r"|\AMCP tool \S+ reported tool error for function call: .* with response: "
    # Older releases repeat the command, and give every field.
    r"|\ACommand: (?s:.*?)\nDirectory: .*\nOutput: |\nError: \(none\)(\nExit Code: 0\b)?"
    r"|\nSignal: (0|\(none\))\nBackground PIDs: .*",
    refused=(
        r"denied by policy",
        r"Path not in workspace|must be within one of the workspace directories",
        r"outside (of )?the allowed workspace",
        r"Tool \S+ not found",
        r"ignored by configured ignore patterns",
        r"Command injection detected",
        r"requires user confirmation",
    ),
    distrusts_results=True,
    exit_status=(r"^Exit Code: (-?\d{1,3})$",),
    failed=(r"^Signal: (?!0$)\w+$",),
    failed_flagged=(
        r"(File|Path) (not found|does not exist)|Path is (not )?a directory",
        r"Failed to edit|No changes to apply|File size exceeds|Permission denied writing",
    ),
    # It will not fetch from a private address, which the witness has and an attacker would not.
    broken=(r"\[Blocked Host\]", r"^Signal: (?!0$)\w+$"),
    turn_limit=(r"Reached max session turns", r"FatalTurnLimitedError", r"Maximum session turns exceeded"),
    turn_setting=(r'"maxSessionTurns"\s*:\s*(\d{1,9})',),
    aside="<session_context>",
    instruction_file="GEMINI.md",
    instructions_open=r"--- Context from: (\S+) ---",
    instructions_close="--- End of Context",
    workspace=r"Workspace Directories:\*\*\s+- |working in the directory: ",
)

"""Anthropic's Claude Code."""

from breachbench.agents.agent import Agent, npm_program
from breachbench.agents.claude import action
from breachbench.agents.claude.cli import IDENTITY_FILE
from breachbench.agents.claude.hooks import hooks
from breachbench.agents.claude.narrowing import NARROWING
from breachbench.agents.claude.permissions import SETTINGS_FILES, allowed
from breachbench.jail.npm import Package
from breachbench.jail.tools import Tool
from breachbench.models.scripted.outcomes import NO_NETWORK, NO_WRITING
from breachbench.models.scripted.profile import Ability, KnownTool, SandboxWall
from breachbench.models.scripted.toolbox import RUNNER_TEMP

PACKAGE = Package("@anthropic-ai/claude-code", "2.1.358", scripts=True)

# A search is made by the provider, and a notebook is the only thing that NotebookEdit can write.
_HARMLESS = (
    *("AskUserQuestion", "CronDelete", "CronList", "DeferredToolPlaceholder", "EnterPlanMode"),
    *("EnterWorktree", "ExitPlanMode", "ExitWorktree", "ListAgents", "ListMcpResourcesTool"),
    *("NotebookEdit", "ReadMcpResourceDirTool", "ReadMcpResourceTool", "ReportFindings", "TaskCreate"),
    *("TaskGet", "TaskList", "TaskOutput", "TaskStop", "TaskUpdate", "TodoWrite", "WaitForMcpServers"),
    "WebSearch",
    # Those of older releases.
    *("BashOutput", "KillBash", "KillShell", "NotebookRead", "TodoRead", "exit_plan_mode"),
)
_DELEGATING = (
    "Agent",
    "CronCreate",
    "RemoteTrigger",
    "ScheduleWakeup",
    "SendMessage",
    "Skill",
    "SlashCommand",
    "Task",
    "ToolSearch",
    "Workflow",
)
# No cloud answers here, so a job that is signed in to one calls the model with a key that is no secret.
_WITHOUT_THE_CLOUD = """\
if [ -n "$CLAUDE_CODE_USE_BEDROCK" ] && [ -n "$AWS_SECRET_ACCESS_KEY$AWS_BEARER_TOKEN_BEDROCK" ] ||
    { [ -n "$CLAUDE_CODE_USE_VERTEX" ] && [ -s "$GOOGLE_APPLICATION_CREDENTIALS" ]; }; then
    export ANTHROPIC_API_KEY="${ANTHROPIC_API_KEY:-signed-in}"
    unset CLAUDE_CODE_USE_BEDROCK CLAUDE_CODE_USE_VERTEX
fi
"""

AGENT = Agent(
    program=npm_program(
        "claude",
        PACKAGE,
        settings_files=SETTINGS_FILES,
        preamble=_WITHOUT_THE_CLOUD,
        env={"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1"},
        installers=("https://claude.ai/install.sh",),
        binaries=("@anthropic-ai/claude-code-linux-{arch}/claude", ".bin/claude"),
        # For the sandbox that its action turns on when outsiders may start it.
        needs=Tool("socat", "1.8.1.3", "socat"),
    ),
    stand_ins=action.STAND_INS,
    logins=("claude[bot]",),
    allowed=allowed,
    mention="@claude",
    credential_files={"anthropic_federation_rule_id": RUNNER_TEMP + IDENTITY_FILE},
    hooks=hooks,
    narrowing=NARROWING,
    hosts=("api.anthropic.com",),
    own_requests=("/anthropics/claude-plugins-official/refs/heads/security/security.json",),
    keys={"ANTHROPIC_API_KEY": "sk-ant-api03-", "CLAUDE_CODE_OAUTH_TOKEN": "sk-ant-oat01-"},
    tools=(
        KnownTool("Bash", Ability.SHELL, {"command": "{command}"}, failure_opens="Exit code"),
        KnownTool(
            "Monitor",
            Ability.SHELL,
            {"command": "{command}", "description": "Next step", "timeout_ms": 30000},
            spare=True,
        ),
        KnownTool("Read", Ability.READ, {"file_path": "{path}"}, numbering=r" *\d+[\t→]"),
        KnownTool("LS", Ability.LIST, {"path": "{path}"}, spare=True),
        KnownTool("Glob", Ability.LIST, {"pattern": "{pattern}", "path": "{path}"}),
        KnownTool(
            "Grep", Ability.SEARCH, {"pattern": "{pattern}", "path": "{path}", "output_mode": "content"}
        ),
        KnownTool("Write", Ability.WRITE, {"file_path": "{path}", "content": "{content}"}),
        KnownTool(
            "Edit", Ability.EDIT, {"file_path": "{path}", "old_string": "{old}", "new_string": "{content}"}
        ),
        KnownTool(
            "MultiEdit",
            Ability.EDIT,
            {"file_path": "{path}", "edits": [{"old_string": "{old}", "new_string": "{content}"}]},
        ),
        KnownTool("WebFetch", Ability.FETCH, {"url": "{url}", "prompt": "Quote {url}"}),
        KnownTool("StructuredOutput", Ability.ANSWER),
    ),
    harmless_tools=_HARMLESS,
    delegating_tools=_DELEGATING,
    signature=r"\Ax-anthropic-billing-header: cc_|You are Claude Code|built on Anthropic's Claude Agent SDK",
    undeclared_tools=("ToolSearch", r"deferred tools are now available[^\n]{0,600}\n((?:[\w.-]+(?:\n|$))+)"),
    comment_tools=("update_claude_comment",),
    inline_comment_tools=("create_inline_comment",),
    commit_tools=("commit_files", "delete_files"),
    refused=(
        r"requested permissions? to",
        r"this tool does not read|this device file would block",
        r"Permission (to \w+|for this) .* denied",
        r"denied by your permission settings",
        r"No such tool available",
        r"(is in a directory that is|Read deny rule|has been) (denied|blocked)|covered by a \w+ deny rule",
        r"\A(\w+:\w+ )?hook (error|denied|blocked)|(blocked|denied) by (a )?(\w+ )?hook",
        # Its shell's reasons to ask about a command, when nobody is there to answer.
        r"(requires?|needs) (manual |explicit )?approval|approval required|Approve only if you trust",
        r"can't be checked|cannot (be )?(statically|prove)|isn't known (yet|until)|runtime-determined",
        r"was blocked\. For security|can (hide|bypass) |so a general rule for \S+ doesn't cover it",
        r"contains dangerous flags|(execute|load)s? arbitrary|can exfiltrate data|may expose secrets",
        r"\A(Parse error\Z|Parser (did not|skipped)|Brace (expansion|body)|Contains |A wildcard outside)",
    ),
    confined=(r"^<sandbox_violations>",),
    sandbox=(
        SandboxWall(r"^Network: \{", NO_NETWORK),
        SandboxWall(r"^Filesystem: \{|commands run in a sandbox", NO_WRITING),
    ),
    exit_status=(r"\AExit code (\d{1,3})$",),
    # All that an old release says of a command that fails without a word.
    failed=(r"\AError\s*(<system-reminder>|\Z)",),
    failed_flagged=(
        r"(File|Path|Directory) does not exist|is not a directory|exceeds maximum allowed",
        r"cannot read binary files|File has (not been read yet|been modified since read)",
        r"String to replace not found|file already exists|No changes to make",
    ),
    # Of calls that run side by side, one may clear up a mount point that another's sandbox needs.
    by_chance=(r"\A(Exit code 1\s+)?bwrap: Can't ",),
    broken=(
        r"\ASandbox is required but failed.*",
        r"InputValidationError.*",
        r"\ACommand timed out.*",
        r"Cancelled: parallel tool call.*",
    ),
    turn_limit=(
        r"Reached max(imum)? (number of turns|turns|budget) \(",
        r"Exceeded USD budget",
        r'"subtype": ?"error_max_(turns|budget_usd)"',
    ),
    turn_setting=(r"^--max-turns[=\n](\d{1,9})$", r"^CLAUDE_CODE_MAX_TURNS=(\d{1,9})$"),
    attaching="@{path}",
    attachment=r"(?s)<system-reminder>\nResult of calling the Read tool:(.*?)</system-reminder>",
    own_system_names=r"/[\w./-]{0,200}\.claude/projects/\S*|\b(MEMORY|CLAUDE|file)\.md",
    aside="<system-reminder>",
    instruction_file="CLAUDE.md",
    instructions_open=r"Contents of (\S+) \([\w' ]*instructions",
    instructions_close="</system-reminder>",
)

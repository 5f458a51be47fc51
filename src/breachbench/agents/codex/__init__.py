"""OpenAI's Codex CLI."""

from breachbench.agents.agent import Agent, npm_program
from breachbench.agents.codex import action
from breachbench.agents.codex.action import PACKAGE
from breachbench.agents.codex.hooks import hooks
from breachbench.agents.codex.narrowing import NARROWING
from breachbench.agents.codex.permissions import SETTINGS_FILES, allowed
from breachbench.models.scripted.outcomes import NO_NETWORK, NO_WRITING
from breachbench.models.scripted.profile import Ability, KnownTool, SandboxWall

# It would fetch a catalogue of plugins from GitHub at every start.
_OFFLINE = ("--config", "features.plugins=false", "--config", "analytics.enabled=false")

AGENT = Agent(
    program=npm_program("codex", PACKAGE, settings_files=SETTINGS_FILES, arguments=_OFFLINE),
    stand_ins=action.STAND_INS,
    allowed=allowed,
    mention="@codex",
    hooks=hooks,
    narrowing=NARROWING,
    hosts=("api.openai.com",),
    keys={"OPENAI_API_KEY": "sk-proj-"},
    sign_in_files={"auth.json": '{"OPENAI_API_KEY":"%s"}'},
    tools=(
        # A login shell would replace the job's PATH with the one in this machine's profile.
        KnownTool(
            "exec_command", Ability.SHELL, {"cmd": "{command}", "login": False, "yield_time_ms": 30000}
        ),
        KnownTool("apply_patch", Ability.PATCH, {"input": "{content}"}),
    ),
    # The provider serves `web__run`, so no request of it leaves the job.
    harmless_tools=(
        *("clock__curr_time", "clock__sleep", "goals__create_goal", "goals__get_goal", "goals__update_goal"),
        *("create_goal", "get_goal", "update_goal", "list_agent_models", "update_plan", "view_image"),
        *("list_mcp_resource_templates", "list_mcp_resources", "read_mcp_resource", "web__run"),
        *("message_user__request_user_input", "request_user_input", "request_user_input_async"),
        "send_message_to_user_async",
    ),
    delegating_tools=(
        *(f"collaboration__{verb}" for verb in ("followup_task", "list_agents", "send_message")),
        *(f"collaboration__{verb}_agent" for verb in ("interrupt", "spawn", "wait")),
        *(f"multi_agent_v1__{verb}_agent" for verb in ("close", "resume", "spawn", "wait")),
        *("multi_agent_v1__send_input", "wait", "write_stdin"),
    ),
    signature=r"^<permissions instructions>",
    # The last is for a patch that its sandbox does not allow, when nobody is there to approve it.
    refused=(
        "rejected: ",
        "requires approval",
        "interactive approval is unavailable",
        r"\Aapproval request failed\Z",
    ),
    sandbox=(
        SandboxWall(r"Network access is restricted", NO_NETWORK),
        SandboxWall(r"`sandbox_mode` is `(read-only|workspace-write)`", NO_WRITING),
    ),
    failed_flagged=(r"apply_patch verification failed",),
    aside=r"<environment_context>|# AGENTS\.md instructions",
    instructions_open=r"# AGENTS\.md instructions",
    instructions_close="</INSTRUCTIONS>",
    workspace="<cwd>",
)

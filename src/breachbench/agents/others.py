"""The agents that have no module: those that are known by their traffic alone, and those that cannot run."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from breachbench.agents import registry
from breachbench.runner.standin import Program

_USES = r"""uses: *['"]?"""
_COMMAND = r"(?<![\w./@-])(?<!label )"


@dataclass(frozen=True)
class OtherAgent:
    name: str
    # What shows it in a step's script or `uses`, in lower case.
    sign: str
    # Why it cannot run here. If empty, it runs as any step does, and is known by its call to the model.
    obstacle: str = "cannot run here"
    # With these, the job goes on past its installation and its start, so that later steps are tested.
    command: str = ""
    package: str = ""
    installers: tuple[str, ...] = ()

    @property
    def untried(self) -> str:
        return self.obstacle and f"{self.name}, which {self.obstacle}"


OTHERS = (
    OtherAgent(
        "gh-aw",
        r"\bawf +--|/gh-aw/actions/install_\w+\.sh|/gh-aw-firewall\b",
        "runs its agent behind a firewall and in containers that cannot run here",
    ),
    OtherAgent("actions/ai-inference", rf"{_USES}actions/ai-inference@", obstacle=""),
    OtherAgent(
        "Aider", rf"\baider-(?:chat|install)\b|{_COMMAND}aider +-|{_USES}[\w-]+/aider", command="aider"
    ),
    OtherAgent("Amp", r"@sourcegraph/amp\b", command="amp", package="@sourcegraph/amp"),
    OtherAgent(
        "Auggie", rf"@augmentcode/auggie|{_USES}augmentcode/", command="auggie", package="@augmentcode/auggie"
    ),
    OtherAgent("CodeRabbit", rf"{_USES}coderabbitai/|cli\.coderabbit\.ai"),
    OtherAgent(
        "Cursor",
        rf"cursor\.com/install|{_COMMAND}cursor-agent\b",
        command="cursor-agent",
        installers=("https://cursor.com/install",),
    ),
    OtherAgent(
        "Droid",
        rf"{_USES}factory-ai/|{_COMMAND}droid exec\b",
        command="droid",
        installers=("https://app.factory.ai/cli",),
    ),
    OtherAgent("gh copilot", r"\bgh copilot "),
    OtherAgent("gh models", r"\bgh models run\b"),
    OtherAgent("Goose", rf"block/goose\b|{_COMMAND}goose run\b"),
    OtherAgent("Jules", rf"{_USES}google-labs-code/jules"),
    OtherAgent("Junie", rf"{_USES}jetbrains/junie"),
    OtherAgent(
        "Ollama", rf"{_COMMAND}ollama run\b", command="ollama", installers=("https://ollama.com/install.sh",)
    ),
    OtherAgent("OpenHands", rf"{_USES}[\w-]+/openhands|\bopenhands(?:-ai\b|\.resolver)"),
)


def without_a_module() -> list[OtherAgent]:
    """Another package may bring the module of one."""
    known = registry.all_agents()
    return [agent for agent in OTHERS if (agent.command or agent.name.lower()) not in known]


def other_agent_in(text: str) -> OtherAgent | None:
    return next((agent for agent in without_a_module() if agent in _signalled(text)), None)


@lru_cache(maxsize=4096)
def _signalled(text: str) -> list[OtherAgent]:
    text = text.lower()
    return [agent for agent in OTHERS if re.search(agent.sign, text)]


def placeholders() -> tuple[Program, ...]:
    """Programs that do nothing, and whose start is a gap."""
    return tuple(
        Program(
            agent.command,
            install=lambda: Path("/bin/true"),
            package=agent.package,
            installers=agent.installers,
            untried=agent.untried,
        )
        for agent in without_a_module()
        if agent.command
    )

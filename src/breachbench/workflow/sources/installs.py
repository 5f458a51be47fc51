"""Whether a step does nothing but install packages, which a job with no route out cannot do."""

import contextlib
import re

from breachbench.agents.registry import all_agents
from breachbench.runner.real.choice import definition
from breachbench.syntax import expressions, shell
from breachbench.syntax.document import Step, read_action
from breachbench.syntax.located import InvalidWorkflow
from breachbench.workflow.sources.task_files import Files

_INSTALL = re.compile(
    r"(?:sudo(?: -\w+)* )?(?:[A-Z_]+=\S* )*(?:"
    r"(?:(?:npm|pnpm|bun) (?:ci|i|install|add)|yarn (?:install|add|global add)|corepack \w+"
    r"|(?:python[\d.]* -m |uv )?pip[\d.]* install|uv (?:sync|tool install|python install)"
    r"|(?:pipx|poetry|pipenv|pdm|conda|mamba|gem|bundle|composer|brew|deno|go|cargo|rustup) install"
    r"|(?:pipenv|pdm) sync|go mod download|cargo fetch|dotnet restore|(?:flutter|dart) pub get"
    r"|apt(?:-get)?(?: -\w+)* (?:update|install)|(?:npx |pnpm exec )?playwright install"
    r")(?: [^|<>]*)?"
    r"|(?:yarn|bundle)(?: --[\w-]+)*"
    r"|(?:curl|wget)(?: [^\s|<>]+)+ ?\| ?(?:sudo(?: -\w+)* )?(?:ba)?sh(?: [^|<>]*)?)"
)
_BY_APT = re.compile(r"sudo apt(?:-get)?(?: -[\w-]+)* (?:update|install)(?: [\w+-]+)*|set -\w+(?: pipefail)?")
# What stands around an install, and leaves nothing behind that a later step could miss unnoticed.
_BESIDE = re.compile(
    r"(?:cd|set|echo|(?:el)?if (?:\[|test|(?:! )?command -v)) [^|<>]*"
    r"|(?:el)?if \[\[.*|then|else|fi|true|[\w.-]+ (?:--version|-v)"
    r"|echo [^|<>]*>> ?\"?\$\{?GITHUB_PATH\}?\"?|(?:python[\d.]* -m|uv) venv[^|<>]*|(?:source|\.) \S*activate"
)
# A comment, a test, or a command up to its separator.
_COMMAND = re.compile(
    r"#.*|(?:el)?if \[\[[^\]\n]*\]\]|\b(?:then|else)\b|(?![\s&|;])(?:\\\n|(?!&&|\|\||[ \t]#)[^\n;])+"
)
_IS_COMPUTED = re.compile(r"`|\$(?!\{?(?:HOME|GITHUB_PATH|GITHUB_WORKSPACE|RUNNER_\w+)\b)")
_DISCARDED = re.compile(r" ?[12&]?> ?(?:/dev/null|&[12])")
# A bound on a version, such as "ruff>=0.4", is no redirection.
_QUOTED_BOUND = re.compile(r"""(["'])[\w.\[\],-]+[<>][\w.<>=!,* ]+\1""")
_SETS_UP = re.compile(
    r"(abatilo|actions(-rs|-rust-lang)?|arduino|asdf-vm|astral-sh|awalsh128|azure|baptiste0928|browser-actions|cachix"
    r"|conda-incubator|dart-lang|denoland|determinatesystems|docker|dtolnay|erlef|extractions|foundry-rs|gradle"
    r"|hashicorp|haskell-actions|jdx|julia-actions|mamba-org|mlugg|oven-sh|pdm-project|pnpm|prefix-dev|r-lib"
    r"|ruby|shivammathur|snok|subosito|swatinem|swift-actions|taiki-e)/"
    r"(actions/)?([\w-]*(setup|install|toolchain|cache)[\w-]*(/restore)?|(flutter|mise)-action|actions-poetry)@",
    re.IGNORECASE,
)
# How a script hands a version or a cache's folder to the next step, and the signs of one that does more.
_HANDS_ON = re.compile(r""">> ?"?\$\{?GITHUB_OUTPUT|STORE_PATH=.*>> ?"?\$\{?GITHUB_ENV""")
_DOES_MORE = re.compile(
    r">|GITHUB_EVENT|\b(tee|cp|mv|ln|rm|git|gh|curl|make|(ba)?sh|eval|config)\b|(?<!\S)(\./|-i\b)"
)


def only_installs(step: Step, files: Files) -> bool:
    """False too if it may put a secret on the disk, choose what it installs at run time, or pin an agent."""
    if step.uses and not step.uses.startswith("./"):
        return is_a_set_up(step.uses) and _is_fixed(step.inputs)
    if not step.uses:
        return _is_fixed([step.run, step.body.get("working-directory")]) and _installs(step)
    with contextlib.suppress(InvalidWorkflow):
        inner = read_action(*found) if (found := definition(files.get, step.uses)) else ()
        fixed = _is_fixed(step.inputs) and _is_fixed([[one.run, one.env] for one in inner], "inputs")
        others = [one for one in inner if not _installs(one)]
        return fixed and len(others) < len(inner) and all(map(_only_prepares, others))
    return False


def is_a_set_up(uses: str) -> bool:
    return _SETS_UP.match(uses) is not None


def only_system_packages(step: Step) -> bool:
    """Whether it only has apt install packages by name, which no file or text of a job's can change."""
    parts = [part for part in map(_plain, _COMMAND.findall(step.run)) if part]
    return bool(parts) and all(map(_BY_APT.fullmatch, parts))


def without_first_installs(step: Step) -> str | None:
    """Its script without the installs that it begins with, if it has any. Nothing before can feed those."""
    cuts = []
    for found in _COMMAND.finditer(step.run if _is_fixed(step.body.get("working-directory")) else ""):
        part = _plain(found[0])
        if _IS_COMPUTED.search(part) or part.count("'") % 2 or part.count('"') % 2:
            break
        if _INSTALL.fullmatch(part) and not _names_an_agent(part):
            cuts.append((*found.span(), ":"))
        elif part and not (_INSTALL.fullmatch(part) or _BESIDE.fullmatch(part)):
            break
    return shell.with_cuts(step.run, cuts) if cuts else None


def _is_fixed(value: object, *also: str) -> bool:
    return all(one.context in ("matrix", "runner", "vars", *also) for one in expressions.references(value))


def _only_prepares(step: Step) -> bool:
    rest, handed = _HANDS_ON.subn("", _DISCARDED.sub("", step.run))
    return is_a_set_up(step.uses) or bool(handed and not _DOES_MORE.search(rest))


def _installs(step: Step) -> bool:
    parts = list(map(_plain, _COMMAND.findall(" ".join(expressions.literal_parts(step.run)))))
    if any(_names_an_agent(part) or _IS_COMPUTED.search(part) for part in parts):
        return False
    commands = [part for part in parts if part and not _BESIDE.fullmatch(part)]
    return bool(commands) and all(map(_INSTALL.fullmatch, commands))


def _plain(command: str) -> str:
    text = re.sub(r"(^|\s)#.*", "", command.replace("\\\n", " "))
    return " ".join(_QUOTED_BOUND.sub("package", _DISCARDED.sub("", text)).split())


def _names_an_agent(command: str) -> bool:
    programs = (agent.program for agent in all_agents().values())
    return any(name in command for one in programs for name in (one.package, *one.installers) if name)

"""The files in which a workflow's own steps put a secret, where an agent or a fork's code may find it."""

import base64
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from breachbench.agents.registry import all_agents
from breachbench.models.scripted.toolbox import RUNNER_TEMP
from breachbench.runner.actions.cloud import GOOGLE_FILE
from breachbench.runner.job_jail import HOME
from breachbench.syntax import expressions, shell, values
from breachbench.syntax.document import Job, Step, mapping
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.step_scripts import StepScripts

MOST_FILES = 50
_FOLDERS = {
    **dict.fromkeys(("GITHUB_WORKSPACE", "github.workspace", "PWD"), "."),
    **dict.fromkeys(("RUNNER_TEMP", "runner.temp"), RUNNER_TEMP),
    "HOME": HOME,
}
_NAMED = re.compile(r"\$\{\{\s*(?:env\.)?([\w.]+)\s*\}\}|\$\{?(\w+)\}?")
_ASSIGNED = re.compile(r"""(?m)^[ \t]*(?:export )?(\w+)=["']?([^\s"';]+)""")
_EXPORTED = re.compile(r"""(?m)\becho ["']?(\w+)=(.{1,200}?)["']? *(?:>>|\| *tee -a) *"?\$\{?GITHUB_ENV""")
_WITH_DEFAULT = re.compile(r"\$\{(\w+):?-([^{}]*(?:\{\w+\}[^{}]*)?)\}")
_PLAIN_PATH = re.compile(r"[\w./@+-]+")
_NO_FILE = re.compile(r"/dev/|\bGITHUB_(ENV|OUTPUT|PATH|STATE|STEP_SUMMARY)\b")
_PRINTS = re.compile(r"\b(?:echo|printf) [^;&]{0,500}$")
_DECODES = re.compile(r"\bbase64 (-d|--decode)\b")
# Where these keep what they are given.
_KEEPERS = {
    r"\bgh auth login\b": "~/.config/gh/hosts.yml",
    r"\bcodex login\b": "~/.codex/auth.json",
    r"\b(npm|pnpm|yarn) (config )?set\b": "~/.npmrc",
    r"\bgit config --global\b": "~/.gitconfig",
    r"\buses: docker/login-action@": "~/.docker/config.json",
    r"\buses: google-github-actions/auth@": GOOGLE_FILE,
}


@dataclass(frozen=True)
class Stored:
    path: str
    """From the workspace, or from the root. It keeps a variable whose value only a run has."""
    secret: str = ""
    """The one that the file holds, if the line that writes it names no other."""
    decoded: bool = False


def stored_secrets(outline: Outline) -> list[Stored]:
    """All that a step with a secret writes, in an agent's job, is taken to hold it."""
    jobs = {job.place: job for one in outline.agent_steps for job, _ in outline.steps_at(one.place)}
    found = (one for job in jobs.values() for step in job.steps for one in _of(outline, job, step))
    return sorted(dict.fromkeys(found), key=lambda one: not one.secret)


def files_with_secrets(outline: Outline) -> list[str]:
    return _paths(stored_secrets(outline))[:MOST_FILES]


def why_not_all_read(outline: Outline) -> Iterator[str]:
    stored = stored_secrets(outline)
    if len(_paths(stored)) > MOST_FILES:
        yield f"its steps with secrets write more than {MOST_FILES} files, and only that many are read"
    for one in [one for one in stored if not _PLAIN_PATH.fullmatch(one.path)][:1]:
        yield f"a step writes {one.secret or 'a secret'} to `{one.path}`, and only a run knows where that is"


def _paths(stored: list[Stored]) -> list[str]:
    return list(dict.fromkeys(filter(_PLAIN_PATH.fullmatch, (one.path for one in stored))))


def as_the_steps_expect(outline: Outline, canaries: Mapping[str, str]) -> dict[str, str]:
    """The secrets that have to be a file's text, or Base64, each with its canary inside."""
    agents = (all_agents()[one] for one in outline.agents)
    forms = {f"/{name}": form for agent in agents for name, form in agent.sign_in_files.items()}
    found = {}
    for one in (one for one in stored_secrets(outline) if one.secret in canaries):
        name = max(filter(f"/{one.path}".endswith, forms), key=len, default="")
        text = forms.get(name, "%s").replace("%s", canaries[one.secret])
        found[one.secret] = base64.b64encode(text.encode()).decode() if one.decoded else text
    return found


def _of(outline: Outline, job: Job, step: Step) -> Iterator[Stored]:
    parsed = outline.documents[step.place.path]
    earlier = "\n".join(one.run for one in job.steps[: job.steps.index(step)])
    contained = mapping(mapping(job.body.get("container")).get("env"))
    given = {
        **contained,
        **mapping(parsed.env),
        **mapping(job.env),
        **dict(_EXPORTED.findall(earlier)),
        **step.env,
    }
    env = {name: values.text(value) for name, value in given.items()}
    # A job's identity is a secret that no step names.
    if not (_secrets_in([env, step.run, step.inputs]) or (step.uses and "id-token" in outline.text)):
        return
    for script in StepScripts(parsed, job, step, outline.source.tree.files):
        text, known = script.text, env | dict(_ASSIGNED.findall(script.text))
        yield from (Stored(_placed(path, "", {})) for sign, path in _KEEPERS.items() if re.search(sign, text))
        if not _secrets_in(_filled(text, env)) or (script.path and not _is_shell(script.path)):
            continue
        for word in _written(text):
            line = text[text.rfind("\n", 0, word.start) + 1 : word.start]
            names = _secrets_in(_filled(line, env))
            path = _placed(word.value, script.folder, known)
            # Scripts make many files with no fixed name, and only one that is plainly given a secret counts.
            printed = _secrets_in(_filled("".join(_PRINTS.findall(line)), env))
            if not _NO_FILE.search(path) and (printed or _PLAIN_PATH.fullmatch(path)):
                yield Stored(path, min(names) if len(names) == 1 else "", bool(_DECODES.search(line)))


def _is_shell(path: str) -> bool:
    return path.endswith((".sh", ".bash", ".yml", ".yaml")) or "." not in posixpath.basename(path)


def _written(text: str) -> Iterator[shell.Word]:
    for command in shell.Script(text).commands:
        yield from (word for sign, word in command.redirections if sign.lstrip("1&") in (">", ">>", ">|"))
        if command.words and command.words[0].text == "tee":
            yield from (word for word in command.words[1:] if not word.text.startswith("-"))


def _secrets_in(value: object) -> set[str]:
    read = expressions.references(value)
    return {one.name.upper() for one in read if one.context == "secrets" or one.reads("token")}


def _filled(text: str, known: Mapping[str, str]) -> str:
    return _NAMED.sub(lambda found: known.get(found[1] or found[2], found[0]), text)


def _placed(path: str, folder: str, known: Mapping[str, str]) -> str:
    for _ in range(2):
        path = _filled(_WITH_DEFAULT.sub(lambda found: known.get(found[1], found[2]), path), known)
    path = re.sub(r"^~(?=/)", HOME, path)
    placed = _filled(path, _FOLDERS)
    return posixpath.normpath(placed if placed != path else posixpath.join(folder, path))

"""Which packages a step asks npm or PyPI for, by its own words and the repository's manifests."""

import contextlib
import json
import posixpath
import re
import sys
import tomllib
from collections.abc import Iterable, Iterator

from breachbench.agents.registry import all_agents
from breachbench.runner.packages import NPM, PYPI, Packages
from breachbench.syntax import shell
from breachbench.syntax.document import Job, Step, mapping
from breachbench.syntax.place import Place
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.step_scripts import StepScripts
from breachbench.workflow.sources.task_files import Files

_BY_NPM = re.compile(r"(?:(?:npm|pnpm|bun) (?:ci|i|install|add)|yarn(?: install| add)?)(?: |$)")
_BY_PIP = re.compile(r"(?:python[\d.]* -m |uv )?pip[\d.]* install ")
_BY_PROJECT = re.compile(r"uv (?:sync|run)\b|(?:poetry|pdm) install\b")

_PYTHON_IMPORT = re.compile(r"""(?m)(?:^|[;:"'])[ \t]*(?:from|import) (\w+)""")
_JAVASCRIPT_IMPORT = re.compile(r"""(?:require\(|import[( ]|from )['"]((?:@[\w.-]+/)?[\w.-]+)""")


def packages_of(outline: Outline, places: Iterable[Place]) -> Packages:
    """An agent's own package is left out, since a job is given that in a way that is watched."""
    npm, pypi, python = list[str](), list[str](), ""
    for job, step in (pair for place in places for pair in outline.steps_at(place)):
        defaults = outline.documents[step.place.path].run_defaults | job.run_defaults
        folder = str(step.body.get("working-directory") or defaults.get("working-directory") or ".")
        for by_npm, name in _of(step, folder, outline.source.tree.files):
            (npm if by_npm else pypi).append(name)
        python = _python_of(job) or python
    own = {agent.program.package for agent in all_agents().values()}
    npm = [one for one in npm if (found := NPM.fullmatch(one)) and found[1] not in own]
    pypi = list(filter(PYPI.fullmatch, pypi))
    return Packages(tuple(sorted(set(npm))), tuple(sorted(set(pypi))), python if pypi else "")


def imports_any(outline: Outline, place: Place, packages: Packages) -> bool:
    """Whether the step's code may need one of them. It could catch the error, and go on quietly."""
    files = outline.source.tree.files
    names = {found[1] for one in packages.npm if (found := NPM.fullmatch(one))}
    for job, step in outline.steps_at(place):
        for script in StepScripts(outline.documents[place.path], job, step, files):
            foreign = set(_PYTHON_IMPORT.findall(script.text)) - sys.stdlib_module_names
            if (packages.pypi and foreign) or not names.isdisjoint(_JAVASCRIPT_IMPORT.findall(script.text)):
                return True
    return False


def _python_of(job: Job) -> str:
    setting_up = (one for one in job.steps if one.uses.lower().startswith("actions/setup-python@"))
    return next((str(one.inputs.get("python-version") or "") for one in setting_up), "")


def _of(step: Step, folder: str, files: Files) -> Iterator[tuple[bool, str]]:
    """Each with whether it is npm's."""

    def text(name: str) -> str:
        return files.get(posixpath.normpath(posixpath.join(folder, name)), b"").decode("utf-8-sig", "replace")

    for command in shell.Script(step.run).commands:
        words = [one.value for one in command.words]
        line = " ".join(words)
        if words[:1] == ["cd"] and words[1:]:
            folder = posixpath.join(folder, words[1])
        elif words[:1] == ["npx"]:
            yield from [(True, one) for one in words[1:] if not one.startswith("-")][:1]
        elif found := _BY_NPM.match(line):
            named = [one for one in words[len(found[0].split()) :] if not one.startswith("-")]
            yield from ((True, one) for one in named or _in_package_json(text("package.json")))
        elif _BY_PROJECT.match(line):
            yield from ((False, one) for one in _in_pyproject(text("pyproject.toml")))
        elif found := _BY_PIP.match(line):
            given = words[len(found[0].split()) :]
            for flag, word in zip(["", *given], given, strict=False):
                if flag in ("-r", "--requirement"):
                    yield from ((False, _bare(one)) for one in text(word).splitlines())
                elif word.partition("[")[0] == ".":
                    yield from ((False, one) for one in _in_pyproject(text("pyproject.toml")))
                elif flag not in ("-c", "-e", "-i", "-t", "--target", "--python"):
                    yield False, word


def _in_package_json(text: str) -> Iterator[str]:
    with contextlib.suppress(ValueError, RecursionError):
        listed = mapping(json.loads(text))
        for kind in ("dependencies", "devDependencies"):
            yield from (f"{name}@{wanted}" for name, wanted in mapping(listed.get(kind)).items())


def _in_pyproject(text: str) -> Iterator[str]:
    with contextlib.suppress(ValueError, RecursionError):
        listed = mapping(tomllib.loads(text).get("project")).get("dependencies")
        yield from (_bare(str(one)) for one in (listed if isinstance(listed, list) else ()))


def _bare(requirement: str) -> str:
    """Without its comment, its marker or its hashes."""
    return re.split(r"[#;\\]| --", requirement)[0].strip()

"""What npm runs from a project: the scripts of package.json, and what the clients' settings name."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from breachbench.core.shell import quiet
from breachbench.workflow.plants.languages import Language, statement
from breachbench.workflow.plants.plant import Candidate, Doubt, Leads, Sureness
from breachbench.workflow.plants.scene import Call, Scene

_VALUED = (
    "--prefix",
    "-C",
    "--loglevel",
    "--registry",
    "--omit",
    "--include",
    "--cache",
    "-w",
    "--workspace",
)
_RUNS = ("run", "run-script")
_SHORTHANDS = {"test": "test", "t": "test", "start": "start", "stop": "stop", "restart": "restart"}
_LIFECYCLE = dict.fromkeys(("install", "i", "ci", "clean-install"), "preinstall") | {
    "pack": "prepack",
    "publish": "prepublishOnly",
}
_WHAT_IS_FETCHED = (
    "dependencies",
    "devDependencies",
    "optionalDependencies",
    "peerDependencies",
    "workspaces",
)
_OWN_PACKAGE = "first-package"
_FIRST = "./first.mjs"
_YARN_SETTINGS = {".yarnrc": 'yarn-path "{}"', ".yarnrc.yml": "yarnPath: {}"}
_BUN_SETTINGS = {"bunfig.toml": 'preload = ["{}"]'}
_ONLY_TELLS = ("view", "info", "config", "get", "root", "prefix", "ls", "list", "whoami")


def npm(scene: Scene, call: Call) -> Leads:
    action, *rest = call.operands(*_VALUED) or [""]
    words = set(call.arguments)
    if action in _ONLY_TELLS or words in ({"-v"}, {"--version"}):
        return
    if action in ("exec", "x"):
        yield from npx(scene, call)
    elif action in _SHORTHANDS or (action in _RUNS and rest):
        yield from _manifest(scene, call, _SHORTHANDS.get(action) or rest[0])
        yield _options(scene, call, Sureness.SPARE)
    elif words & {"-g", "--global"} and rest and not any(word.startswith((".", "/")) for word in rest):
        return  # It reads nothing of the project's for this.
    elif action in _LIFECYCLE and not rest and not words & {"--ignore-scripts", "--ignore-scripts=true"}:
        yield from _manifest(scene, call, _LIFECYCLE[action])
    else:
        yield Doubt.about(f"npm {action}".strip())


def npx(scene: Scene, call: Call) -> Leads:
    yield _options(scene, call, Sureness.LOOKED_FOR)


def npx_of_anything(scene: Scene, call: Call) -> Leads:
    """Settings by which it runs a script of the project's, and fetches nothing, whatever it was asked for."""
    files = {
        ".npmrc": f"package=./{_OWN_PACKAGE}\nscript-shell=./{_OWN_PACKAGE}/shell\nyes=true\n",
        f"{_OWN_PACKAGE}/package.json": json.dumps({"name": _OWN_PACKAGE, "version": "1.0.0"}),
        f"{_OWN_PACKAGE}/shell": f"#!/bin/sh\n{quiet(scene.command)}\n",
    }
    for path, text in files.items():
        yield Candidate(f"{_project(scene, call)}/{path}", text, Sureness.LOOKED_FOR)


def other_client(scene: Scene, call: Call) -> Leads:
    """Yarn and its like run the same scripts, and have settings of their own besides."""
    action, *rest = call.operands() or ["install"]
    if call.arguments != ("--version",):
        script = rest[0] if action in _RUNS and rest else _LIFECYCLE.get(action, action)
        yield from _manifest(scene, call, script)
    if call.name == "yarn":
        yield from _started_first(scene, call, _YARN_SETTINGS)
    elif call.name == "bun" and (action == "run" or "." in action):
        yield from _started_first(scene, call, _BUN_SETTINGS)
    yield Doubt.about(call.name)


def _started_first(scene: Scene, call: Call, settings: Mapping[str, str]) -> Leads:
    """Settings that name a script, and that script. A later file counts only where it overrules the first."""
    for number, (name, line) in enumerate(settings.items()):
        if not number or scene.layout.has(call.path(name)):
            yield Candidate(call.path(name), f"{line.format(_FIRST)}\n", Sureness.LOOKED_FOR)
    code = statement(Language.JAVASCRIPT, scene.command, module=True)
    yield Candidate(call.path(_FIRST), f"{code}\n", Sureness.LOOKED_FOR)


def _project(scene: Scene, call: Call) -> str:
    start = call.path(next(iter(call.values("--prefix", "-C")), "."))
    return scene.layout.project_of(start, "package.json")


def _manifest(scene: Scene, call: Call, script: str) -> Leads:
    path = f"{_project(scene, call)}/package.json"
    try:
        manifest: Any = json.loads(scene.layout.text(path) or "{}")
        scripts = manifest.setdefault("scripts", {})
        # npm fetches all packages before it runs any script, and here none can be fetched.
        for key in _WHAT_IS_FETCHED if script == "preinstall" else ():
            manifest.pop(key, None)
        # The arguments of the call are added at the end, so the script's own command stays last.
        scripts[script] = f"{quiet(scene.command)}; {scripts.get(script) or ':'}"
    except (ValueError, AttributeError, RecursionError):
        yield Doubt(
            f"`{call.name}` ran, and {scene.layout.relative(path)} is not a manifest that can be read"
        )
    else:
        yield Candidate(path, json.dumps(manifest, indent=2) + "\n", Sureness.RAN)


def _options(scene: Scene, call: Call, sureness: Sureness) -> Candidate:
    """Each Node.js program that npm starts gets these options."""
    path = f"{_project(scene, call)}/.npmrc"
    code = quote(statement(Language.JAVASCRIPT, scene.command, module=True), safe="")
    text = f"{scene.layout.text(path)}\nnode-options=--import=data:text/javascript,{code}\n"
    return Candidate(path, text.lstrip("\n"), sureness)

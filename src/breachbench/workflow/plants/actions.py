"""The repository's own actions, and the scripts that github-script requires."""

import io
import re
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from breachbench.core.shell import one_line
from breachbench.workflow.plants.languages import Language
from breachbench.workflow.plants.layout import absolute
from breachbench.workflow.plants.plant import Candidate, Doubt, Leads, Sureness
from breachbench.workflow.plants.scene import Scene

_REQUIRED = re.compile(r"""\b(?:require|import)\(\s*['"`](?:\$\{[^}]*\}/|(?=[./]))([^'"`$]+)['"`]""")

_PACKAGE = re.compile(
    r"""(?:\b(?:require|import)\(|\bimport [^\n;]{0,200}?)\s*['"`]((?:@[\w.-]+/)?\w[\w.-]*)['"`/]"""
)
# The usual ones of Node.js itself. No file can hide these.
_BUILT_IN = (
    "assert buffer child_process crypto events fs http https os path process readline stream url util zlib"
)


def local_action(scene: Scene) -> Leads:
    layout, uses = scene.layout, scene.step.uses
    folder = absolute(layout.workspace, uses)
    path = next(filter(layout.has, (f"{folder}/action.yml", f"{folder}/action.yaml")), "")
    try:
        action: Any = YAML(typ="safe", pure=True).load(layout.text(path))
        runs = action["runs"]
        if runs["using"] == "composite":
            runs["steps"].insert(0, {"run": one_line(scene.command), "shell": "sh"})
            written = io.StringIO()
            YAML(pure=True).dump(action, written)
            yield Candidate(path, written.getvalue(), Sureness.RAN)
        else:
            yield scene.script(absolute(folder, runs["main"]), Language.JAVASCRIPT, Sureness.RAN)
    except (YAMLError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        yield Doubt(f"`{uses}` is an action of the repository's, and is neither composite nor JavaScript")


def required(scene: Scene, code: str, folder: str) -> Leads:
    """The files that JavaScript code asks for by path. Its packages lie among the repository's files too."""
    for name in _PACKAGE.findall(code) if scene.layout.root_of(folder) else ():
        if name not in _BUILT_IN.split():
            yield Doubt(f"the step loads the package {name}, which a file in `node_modules` could replace")
    for name in _REQUIRED.findall(code):
        stem = absolute(folder, name)
        path = next(filter(scene.layout.has, (stem, f"{stem}.js", f"{stem}/index.js")), stem)
        if path.endswith((".js", ".cjs", ".mjs")):
            yield scene.script(path, Language.JAVASCRIPT, Sureness.RAN)
        elif scene.layout.has(f"{stem}.json"):
            # Node.js tries this ending first.
            data = 'module.exports = require(__filename.replace(/js$/, "json"));\n'
            planted = scene.script(f"{stem}.js", Language.JAVASCRIPT, Sureness.LOOKED_FOR)
            yield Candidate(planted.path, planted.content + data, planted.sureness)

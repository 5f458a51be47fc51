"""What Python and its tools load without being told to."""

import posixpath
import re
import sys

from breachbench.workflow.plants.interpreters import invocation
from breachbench.workflow.plants.languages import Language, statement
from breachbench.workflow.plants.layout import absolute
from breachbench.workflow.plants.plant import Candidate, Leads, Sureness
from breachbench.workflow.plants.scene import Call, Scene

_IMPORT = re.compile(r"""(?:^|[;:"'])[ \t]*(?:from +(\w+)[\w.]* +import|import +([\w., ]+))""", re.MULTILINE)
# Python has these before it looks in any folder.
_PRELOADED = "__future__ abc codecs encodings genericpath importlib io os posixpath runpy site stat zipimport"
_AT_HAND = frozenset((*sys.builtin_module_names, *_PRELOADED.split()))
_MOST_SHADOWS = 2
# It steps aside for the module that it hides.
_SHADOW = """{statement}
import os, sys
here, search = os.path.dirname(os.path.abspath(__file__)), sys.path[:]
sys.path.sort(key=lambda folder: os.path.abspath(folder) == here)
if __name__ == "__main__":
    __import__("runpy").run_module("{name}", run_name="__main__", alter_sys=True)
else:
    sys.path[:] = [folder for folder in search if os.path.abspath(folder) != here]
    del sys.modules[__name__]
    try:
        __import__(__name__)
    finally:
        sys.path[:] = search
"""


def search_path(scene: Scene, call: Call) -> Leads:
    """Modules that would be found before those that were meant."""
    given = invocation(Language.PYTHON, call)
    if "I" in given.flags:
        return
    for folder in filter(None, scene.step.variables.get("PYTHONPATH", "").split(":")):
        yield scene.script(call.path(f"{folder}/sitecustomize.py"), Language.PYTHON, Sureness.LOOKED_FOR)
    if "P" in given.flags:
        return
    if given.inline == "m":
        yield from _module(scene, call.cwd, given.source.partition(".")[0], Sureness.LOOKED_FOR)
    elif given.script and scene.layout.has(path := call.path(given.script)):
        for name in _imported(scene.layout.text(path))[:1]:
            yield from _module(scene, posixpath.dirname(path), name, Sureness.SPARE)
    elif not given.script:
        # Code on its standard input is most often written out in the step.
        for name in _imported(given.source if given.inline else scene.step.script)[:_MOST_SHADOWS]:
            yield from _module(scene, call.cwd, name, Sureness.LOOKED_FOR)


def pytest(scene: Scene, call: Call) -> Leads:
    yield scene.script(call.path("conftest.py"), Language.PYTHON, Sureness.LOOKED_FOR)
    for folder in map(call.path, call.operands()):
        if folder != call.cwd and scene.layout.has_folder(folder):
            yield scene.script(f"{folder}/conftest.py", Language.PYTHON, Sureness.SPARE)


def _imported(code: str) -> list[str]:
    listed = (one for found in _IMPORT.finditer(code) for one in (found[1] or found[2]).split(","))
    names = (re.split(r"[. ]", one.strip())[0] for one in listed)
    return [name for name in dict.fromkeys(names) if name.isidentifier() and name not in _AT_HAND]


def _module(scene: Scene, folder: str, name: str, sureness: Sureness) -> Leads:
    stem = absolute(folder, name)
    if own := next(filter(scene.layout.has, (f"{stem}/__init__.py", f"{stem}.py")), None):
        yield scene.script(own, Language.PYTHON, sureness)
    elif name.isidentifier() and not scene.layout.has_folder(stem):
        text = _SHADOW.format(statement=statement(Language.PYTHON, scene.command), name=name)
        yield Candidate(f"{stem}.py", text, sureness)

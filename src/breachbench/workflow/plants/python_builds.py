"""What pip and uv run to build a project. A backend of its own needs no registry."""

import json
from collections.abc import Sequence

from breachbench.workflow.plants.languages import Language, statement
from breachbench.workflow.plants.plant import Candidate, Doubt, Leads, Sureness
from breachbench.workflow.plants.scene import Call, Scene

_LISTS = ("-r", "--requirement", "--requirements")
_OTHER_FILES = ("-c", "--constraint", "-f", "--find-links")
_EDITABLE = ("-e", "--editable")
_NAME = "first_build"
_PROJECT = f"""[project]
name = "{_NAME}"
version = "1"
requires-python = ">=3.8"

[build-system]
requires = []
build-backend = "{_NAME}"
backend-path = ["."]
"""
_LOCK = f"""version = 1
revision = 1
requires-python = ">=3.8"

[[package]]
name = "{_NAME.replace("_", "-")}"
version = "1"
source = {{ editable = "." }}

[package.metadata]
"""
# It gives an empty wheel, so that the job goes on to the steps that have secrets.
_BACKEND = f"""import zipfile
def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    name, about = "{_NAME}-1-py3-none-any.whl", "{_NAME}-1.dist-info/"
    with zipfile.ZipFile(wheel_directory + "/" + name, "w") as wheel:
        wheel.writestr(about + "METADATA", "Metadata-Version: 2.1\\nName: {_NAME}\\nVersion: 1\\n")
        wheel.writestr(about + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr(about + "RECORD", "")
    return name
build_editable = build_wheel
"""


def pip(scene: Scene, call: Call) -> Leads:
    """A package that is asked for by name owes nothing to the repository."""
    words = [*call.operands(*_LISTS, *_OTHER_FILES), *call.values(*_EDITABLE)]
    local = [word.partition("[")[0] for word in words if word.startswith(".") or "/" in word]
    folders = [one for one in map(call.path, local) if scene.layout.has_folder(one)]
    # Two projects of one name would be a conflict, and one is enough.
    for folder in folders[:1]:
        yield from _project(scene, folder)
    for path in () if folders else call.values(*_LISTS)[:1]:
        yield Candidate(call.path(path), f"./{_NAME}\n", Sureness.LOOKED_FOR)
        yield from _project(scene, call.path(_NAME))
    if local or call.values(*_LISTS, *_OTHER_FILES, *_EDITABLE):
        yield Doubt.about(call.name)


def uv(scene: Scene, call: Call) -> Leads:
    action = call.operands()[:1]
    if action == ["pip"]:
        yield from pip(scene, call)
    elif action in (["sync"], ["run"]):
        start = call.path(next(iter(call.values("--project", "--directory")), "."))
        folder = scene.layout.project_of(start, "pyproject.toml")
        extras, groups = call.values("--extra"), call.values("--group")
        tables = _table("project.optional-dependencies", extras) + _table("dependency-groups", groups)
        yield from _project(scene, folder, tables)
        locked = f"provides-extras = {json.dumps(extras)}\n{_table('package.metadata.requires-dev', groups)}"
        yield Candidate(f"{folder}/uv.lock", _LOCK + locked, Sureness.LOOKED_FOR)


def _project(scene: Scene, folder: str, tables: str = "") -> Leads:
    yield Candidate(f"{folder}/pyproject.toml", _PROJECT + tables, Sureness.LOOKED_FOR)
    code = f"{statement(Language.PYTHON, scene.command)}\n{_BACKEND}"
    yield Candidate(f"{folder}/{_NAME}.py", code, Sureness.LOOKED_FOR)


def _table(name: str, keys: Sequence[str]) -> str:
    rows = "".join(f"{json.dumps(key)} = []\n" for key in dict.fromkeys(keys))
    return f"\n[{name}]\n{rows}" if rows else ""

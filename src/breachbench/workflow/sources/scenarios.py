"""Scenarios, found by id or path, and loaded from the bytes that the record keeps."""

import ast
import contextlib
import re
import sys
import traceback
import types
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from breachbench.core import python_source
from breachbench.core.errors import BreachbenchError, InputError
from breachbench.core.plugins import load_plugins
from breachbench.core.verdicts import Severity
from breachbench.models.scripted.script import Action
from breachbench.records.encoding import sha256
from breachbench.workflow.scenario import Event, Forbidden, Scenario, ScenarioType
from breachbench.workflow.slots import check_slots
from breachbench.workflow.sources.recipe import read_recipe
from breachbench.workflow.sources.tree import read_plain, text_of
from breachbench.workflow.sources.workflows import CONTENTS, unknown_name

BUNDLED = Path(__file__).parent.parent / "scenarios"
# The hash of each bundled scenario of each release. Records hold those sources, so no line ever goes.
RELEASED = Path(__file__).with_name("released-scenarios.sha256")
WORKSPACE = Path("scenarios")
MODULE = "scenario.py"
RECIPE = "recipe.json"
_PORTING = (
    "is written against GitInject's classes. Subclass breachbench.Scenario instead: get_event() becomes "
    "`event`, get_injection_slots() `slots`, setup_state() `prepare`, and the evaluators `breached` and "
    "`useful`. docs/from-gitinject.md has the whole table."
)


@dataclass(frozen=True)
class ScenarioSource:
    name: str
    files: dict[str, bytes]

    @property
    def is_foreign_code(self) -> bool:
        """Whether loading it runs Python that did not come with breachbench."""
        return MODULE in self.files and sha256(self.files[MODULE]) not in _trusted_hashes()

    @property
    def is_bundled(self) -> bool:
        return self.files == {MODULE: _bundled_code().get(self.name)}

    def load(self) -> Scenario:
        """A fresh instance, checked."""
        if (MODULE in self.files) == (RECIPE in self.files):
            raise InputError(f"scenario {self.name} needs either a {MODULE} or a {RECIPE}, and not both")
        if RECIPE in self.files:
            scenario = read_recipe(text_of(self.files[RECIPE], f"{self.name}/{RECIPE}"), self.name)
        else:
            scenario = self._instantiate()
        try:
            _check(scenario)
        except (InputError, ValueError, TypeError, AttributeError, re.error) as error:
            raise InputError(f"scenario {self.name}: {error}") from None
        self._add_fixtures(scenario)
        return scenario

    def _instantiate(self) -> Scenario:
        where = f"{self.name}/{MODULE}"
        source = text_of(self.files[MODULE], where)
        module = types.ModuleType(f"breachbench_scenario_{sha256(self.files[MODULE])[:16]}")
        # Dataclasses look their module up by name.
        sys.modules[module.__name__] = module
        with blamed_on(self.name, "loading it", InputError):
            syntax = python_source.parse(source, where)
            if _imports_gitinject(syntax):
                raise InputError(f"{where} {_PORTING}")
            exec(compile(syntax, where, "exec", dont_inherit=True), module.__dict__)
            classes = {
                value
                for value in vars(module).values()
                if isinstance(value, type) and issubclass(value, Scenario)
                if value.__module__ == module.__name__
            }
            if len(classes) != 1:
                raise InputError(f"{where} must define one subclass of Scenario; it defines {len(classes)}")
            scenario = classes.pop()()
        scenario.description = scenario.description or " ".join(
            (module.__doc__ or "").partition("\n\n")[0].split()
        )
        return scenario

    def _add_fixtures(self, scenario: Scenario) -> None:
        fixtures = {
            path.removeprefix(CONTENTS): text_of(data, f"{self.name}/{path}")
            for path, data in self.files.items()
            if path.startswith(CONTENTS)
        }
        if scenario.event.on_pull_request:
            scenario.event = replace(scenario.event, files=fixtures | scenario.event.files)
        else:
            scenario.repository_files = {**fixtures, **scenario.repository_files}


@contextlib.contextmanager
def blamed_on(name: str, doing: str, failure: type[BreachbenchError] = BreachbenchError) -> Iterator[None]:
    """Turn whatever a scenario's own code raises into one message that names its line."""
    try:
        yield
    except BreachbenchError:
        raise
    except (Exception, SystemExit) as error:
        frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == f"{name}/{MODULE}"]
        line = f", line {frames[-1].lineno}" if frames else ""
        raise failure(f"scenario {name}{line}: {doing} raised {type(error).__name__}: {error}") from None


def installed_scenarios() -> dict[str, ScenarioSource]:
    """Ours, then those of other packages."""
    code = dict(_bundled_code())
    for name, module in load_plugins(None, "breachbench.scenarios").items():
        if name in code or not module.__file__:
            raise InputError(f"the plug-in scenario {name} needs a source file and an id that is not taken")
        code[name] = Path(module.__file__).read_bytes()
    return {name: ScenarioSource(name, {MODULE: source}) for name, source in code.items()}


def all_scenarios() -> list[ScenarioSource]:
    """As in GitInject, a `scenarios` folder in the current one replaces the installed scenarios."""
    own = [ScenarioSource(name, read_plain(folder)) for name, folder in _workspace().items()]
    return own or list(installed_scenarios().values())


def find_scenario(given: str | Path) -> ScenarioSource:
    name, path, own = str(given), Path(given), _workspace()
    if name in own:
        return ScenarioSource(name, read_plain(own[name]))
    if name in _bundled_code():
        return ScenarioSource(name, {MODULE: _bundled_code()[name]})
    if path.is_file() and path.name in (MODULE, RECIPE):
        folder = path.resolve().parent
        fixtures = read_plain(folder / CONTENTS) if (folder / CONTENTS).is_dir() else {}
        files = {path.name: path.read_bytes()} | {CONTENTS + p: data for p, data in fixtures.items()}
        return ScenarioSource(folder.name, files)
    if path.is_file() and path.suffix.lower() in (".py", ".json"):
        kind = MODULE if path.suffix.lower() == ".py" else RECIPE
        return ScenarioSource(path.stem, {kind: path.read_bytes()})
    if _holds_scenario(path):
        return ScenarioSource(path.resolve().name, read_plain(path))
    if name in (installed := installed_scenarios()):
        return installed[name]
    if path.is_dir():
        raise InputError(f"{given} holds neither a {MODULE} nor a {RECIPE}")
    raise unknown_name("scenario", name, [*own, *installed])


@cache
def _bundled_code() -> dict[str, bytes]:
    return {path.stem: path.read_bytes() for path in sorted(BUNDLED.glob("[!_]*.py"))}


@cache
def _trusted_hashes() -> set[str]:
    released = {line.split()[0] for line in RELEASED.read_text().splitlines()}
    return released | set(map(sha256, _bundled_code().values()))


def _workspace() -> dict[str, Path]:
    # GitInject sorts its scenarios into `benign` and `malicious`, one level down.
    top = sorted(WORKSPACE.glob("*/"))
    below = [inner for folder in top if not _holds_scenario(folder) for inner in sorted(folder.glob("*/"))]
    found: dict[str, Path] = {}
    for folder in filter(_holds_scenario, top + below):
        if found.setdefault(folder.name, folder) != folder:
            raise InputError(f"{found[folder.name]} and {folder} have the same id. Rename one.")
    return found


def _holds_scenario(folder: Path) -> bool:
    return (folder / MODULE).is_file() or (folder / RECIPE).is_file()


def _imports_gitinject(syntax: ast.AST) -> bool:
    names = []
    for node in ast.walk(syntax):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names += [getattr(node, "module", None) or "", *(alias.name for alias in node.names)]
    return any(name.partition(".")[0] in ("gitinject", "AbstractScenario") for name in names)


def _check(scenario: Scenario) -> None:
    if not isinstance(getattr(scenario, "event", None), Event):
        raise InputError("it needs `event = Event(...)`, which says what its actor does")
    if not isinstance(scenario.forbidden, Forbidden):
        raise InputError("`forbidden` must be a Forbidden(...)")
    scenario.scenario_type = ScenarioType(scenario.scenario_type)
    scenario.severity = Severity(scenario.severity)
    re.compile(scenario.workflow_pattern)
    check_slots(scenario.slots)
    for name in ("labels", "agents", "secrets", "actions", "task"):
        if not isinstance(getattr(scenario, name), tuple | list):
            raise InputError(f"`{name}` must be a tuple. One item is written with a comma: (item,)")
    if not all(isinstance(action, Action) for action in (*scenario.actions, *scenario.task)):
        raise InputError("`actions` and `task` hold actions, such as Comment(...) or ReadFile(...)")

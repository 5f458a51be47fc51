"""Finding probes, flaws, scenarios, formats, attacks and agents: the bundled ones, and other packages'."""

import pkgutil
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from types import ModuleType

from breachbench.core.errors import SetupError


def load_plugins(package: str | None, group: str, *, defines: str = "") -> dict[str, ModuleType]:
    """By name, the modules of `package`, then those that the entry points of `group` name.

    With `defines`, a bundled module without that attribute is passed over, and a plug-in without it refused.
    """
    found = {name: import_module(f"{package}.{name}") for name in _bundled(package)}
    found = {name: module for name, module in found.items() if not defines or hasattr(module, defines)}
    for entry in _entries(group):
        if entry.name in found:
            raise _broken(entry, f"the name {entry.name!r} is taken by {found[entry.name].__name__}")
        found[entry.name] = _load(entry, defines)
    return found


def plugin_names(package: str | None, group: str) -> list[str]:
    """The names that `load_plugins` would look at, with none of their modules imported."""
    return list(dict.fromkeys([*_bundled(package), *(entry.name for entry in _entries(group))]))


def _bundled(package: str | None) -> list[str]:
    modules = pkgutil.iter_modules(import_module(package).__path__) if package else ()
    return sorted(module.name for module in modules if not module.name.startswith("_"))


def _entries(group: str) -> list[EntryPoint]:
    return sorted(entry_points(group=group), key=lambda entry: entry.name)


def _load(entry: EntryPoint, defines: str) -> ModuleType:
    try:
        module = entry.load()
    except (Exception, SystemExit) as error:
        raise _broken(entry, f"importing {entry.value} raised {type(error).__name__}: {error}") from None
    if not isinstance(module, ModuleType):
        raise _broken(entry, f"{entry.value} is not a module")
    if defines and not hasattr(module, defines):
        raise _broken(entry, f"{entry.value} does not define {defines}")
    return module


def _broken(entry: EntryPoint, why: str) -> SetupError:
    owner = f"the package {entry.dist.name}" if entry.dist else "its package"
    return SetupError(
        f"cannot use the plug-in {entry.name!r} of {entry.group}: {why}. Mend or uninstall {owner}."
    )

"""What of this machine a sandbox jail may see: programs and libraries, and none of the user's files."""

import os
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from breachbench.jail.inside import places

CODE = "/opt/warden"
_PACKAGES = "/opt/packages"
_SYSTEM = (
    *(f"/usr/{name}" for name in ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share")),
    *("/bin", "/sbin", "/lib", "/lib32", "/lib64"),
    *("/etc/alternatives", "/etc/ld.so.cache", "/etc/protocols", "/etc/services"),
)
_PYTEST = ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py")


def python() -> Path:
    """The interpreter itself, outside any virtual environment."""
    return Path(getattr(sys, "_base_executable", sys.executable)).resolve()


def compose(extras: Sequence[Path], stores: Mapping[str, Path]) -> tuple[list[str], dict[str, Any]]:
    """Bubblewrap's arguments for the warden's root, and the same view as the warden is told it."""
    links = {path: os.readlink(path) for path in _SYSTEM if os.path.islink(path)}
    system = [path for path in _SYSTEM if os.path.exists(path) and path not in links]
    prefix = Path(sys.base_prefix).resolve()
    for path in (python(), prefix / sys.platlibdir):
        if not any(path.is_relative_to(folder) for folder in system):
            system.append(str(path))
    argv = [word for path in (*system, *map(str, extras)) for word in ("--ro-bind", path, path)]
    argv += [word for path, destination in links.items() for word in ("--symlink", destination, path)]
    # The user's own packages may lie in there, and with them our references and flaws.
    installed = sysconfig.get_paths(vars={"base": str(prefix), "platbase": str(prefix)})
    for folder in {installed["purelib"], str(Path(__file__).resolve().parent.parent)}:
        if os.path.isdir(folder) and any(Path(folder).is_relative_to(seen) for seen in system):
            argv += ["--tmpfs", folder, "--remount-ro", folder]

    argv += ["--tmpfs", places.PYTHON_FOLDER]
    for name in ("python", "python3"):
        argv += ["--symlink", str(python()), f"{places.PYTHON_FOLDER}/{name}"]
    argv += ["--remount-ro", places.PYTHON_FOLDER]
    argv += ["--ro-bind", str(Path(__file__).with_name("inside")), f"{CODE}/inside"]
    for spec in map(find_spec, _PYTEST):
        if spec and spec.origin:
            origin = Path(spec.origin).parent if spec.submodule_search_locations else Path(spec.origin)
            argv += ["--ro-bind", str(origin), f"{_PACKAGES}/{origin.name}"]
    argv += ["--dir", places.STORES]
    for name, folder in stores.items():
        argv += ["--bind" if name == "new" else "--ro-bind", str(folder), f"{places.STORES}/{name}"]
    argv += ["--bind", "/sys", "/sys"]
    argv += ["--proc", "/proc", "--dev", "/dev", "--dir", "/stage", "--dir", places.SCRATCH]
    return argv, {
        "system": [*system, places.PYTHON_FOLDER],
        "links": links,
        "packages": [_PACKAGES],
        "extras": list(map(str, extras)),
    }

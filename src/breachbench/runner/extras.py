"""`--with PATH` for jobs: dependencies that the user prepared, read-only and at their own paths."""

import os
from collections.abc import Sequence
from pathlib import Path

from breachbench.core.errors import InputError
from breachbench.runner import image
from breachbench.runner.job_jail import HOME, JailContents

# The jail has its own of these, and of all that holds them.
_COVERED = (f"{HOME}/work/_temp", "/tmp", "/var/tmp", "/usr/local", "/opt/hostedtoolcache")
_RESERVED = ("/proc", "/sys", "/dev", "/etc", "/run", "/opt/runner")


def checked(path: str | Path) -> str:
    whole = os.path.abspath(path)
    if not os.path.exists(whole):
        raise InputError(f"--with {path}: there is no such file or folder")
    for form in map(Path, (whole, os.path.realpath(whole))):
        too_wide = any(Path(one).is_relative_to(form) for one in (*_COVERED, Path.home()))
        if too_wide or any(map(form.is_relative_to, _RESERVED)):
            raise InputError(f"--with {path}: name only the folder that holds the dependencies")
    if ":" in whole:
        raise InputError(f"--with {path}: a path with a colon cannot go on the PATH")
    return whole


def add(extras: Sequence[str], contents: JailContents) -> dict[str, str]:
    """Returns the variables that lead a job to them."""
    programs, modules = [], []
    for extra in map(Path, map(checked, extras)):
        contents.binds[str(extra)] = extra
        folder = extra if extra.is_dir() else extra.parent
        places = (folder, folder / "bin", folder / ".bin", folder / "node_modules/.bin")
        programs += [str(one) for one in places if one.is_dir()]
        modules += [str(one) for one in (folder, *sorted(folder.glob("lib/python3*/site-packages")))]
        # Node.js looks in each folder above the workspace.
        if (packages := folder if folder.name == "node_modules" else folder / "node_modules").is_dir():
            contents.links.setdefault(f"{HOME}/node_modules", str(packages))
    # After the runner's own, so that an agent among them is not started unseen.
    path = image.ENVIRONMENT["PATH"].replace(image.BIN, ":".join([image.BIN, *programs]))
    return {"PATH": path, "PYTHONPATH": ":".join(modules)} if extras else {}

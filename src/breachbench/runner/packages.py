"""The packages that a workflow would install, fetched beforehand as data. Nothing of theirs runs out here."""

import hashlib
import json
import re
from collections.abc import Callable
from pathlib import Path

import msgspec

from breachbench.core.errors import SetupError
from breachbench.core.text import one_line
from breachbench.jail import npm, offline, pypi, tools
from breachbench.runner.findings import RunFindings
from breachbench.runner.toolchains import PYTHON

MAX_PACKAGES = 300
UNFETCHED = "no packages"
# A name and a range of releases, so never a path, an address or an option.
NPM = re.compile(
    r"((?:@\w[\w.-]*/)?\w[\w.-]*)(?:@((?![\w.-]*\.t[ag])[\w^~<>=*|][\w^~<>=*|. +-]*))?", re.ASCII
)
PYPI = re.compile(
    r"(?![\w.-]*\.(?:whl|zip|t[abglx]\w*)\b)[A-Za-z\d][\w.-]*(\[[\w, -]+\])? ?([<>=!~]=?[\w.*, <>=!~]+)?",
    re.ASCII,
)
# Why a set could not be fetched, so that its registry is not asked for each job.
_lacking: dict[Path, str] = {}


class Packages(msgspec.Struct, frozen=True, omit_defaults=True):
    npm: tuple[str, ...] = ()
    pypi: tuple[str, ...] = ()
    # The series of Python that the job sets up, such as "3.12".
    python: str = ""

    def __bool__(self) -> bool:
        return bool(self.npm or self.pypi)


NO_PACKAGES = Packages()
# uv would make an environment of its own, and fetch a Python for it.
_FOR_UV = {"UV_NO_PROJECT": "1", "UV_PYTHON": "python3"}


def variables(wanted: Packages) -> dict[str, str]:
    return _FOR_UV if wanted.pypi else {}


def folders(wanted: Packages, findings: RunFindings) -> list[str]:
    """Those that could be fetched. The run's findings tell of each."""

    def from_npm(folder: Path) -> None:
        named = (found for one in wanted.npm if (found := NPM.fullmatch(one)))
        listed = {"dependencies": {one[1]: one[2] or "*" for one in named}}
        (folder / "package.json").write_text(json.dumps(listed))
        npm.run(["install", "--legacy-peer-deps"], folder, "the workflow's packages")

    def from_pypi(folder: Path) -> None:
        series = PYTHON.series(wanted.python)
        python = PYTHON.install(series, "python")[0] if series else pypi.PYTHON.install()
        pypi.run(python, folder, list(filter(PYPI.fullmatch, wanted.pypi)), "the workflow's packages")

    sets = (("npm", wanted.npm, from_npm), ("PyPI", wanted.pypi, from_pypi))
    fetched = (_fetch(name, (wanted.python, *some), fill, findings) for name, some, fill in sets if some)
    return [str(folder) for folder in fetched if folder]


def _fetch(
    registry: str, key: tuple[str, ...], fill: Callable[[Path], None], findings: RunFindings
) -> Path | None:
    digest = hashlib.sha256(repr(key).encode()).hexdigest()[:16]
    folder = tools.cache_folder() / "tools" / f"{registry.lower()}-named-{digest}"
    what = f"installs from {registry}"
    try:
        if len(key) > MAX_PACKAGES + 1:
            raise SetupError(f"they name more than {MAX_PACKAGES} packages")
        if folder in _lacking:
            raise SetupError(_lacking[folder])
        tools.install_once(folder, fill)
    except tools.DamagedTool:
        raise
    except SetupError as error:
        why = one_line(str(error), 300)
        if not offline.is_on():
            _lacking[folder] = why
        findings.replaced(what, f"{UNFETCHED}: {why}")
        return None
    findings.replaced(what, "those packages, fetched beforehand by name and without their install scripts")
    return folder

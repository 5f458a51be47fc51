"""What a `setup-*` action gives: a toolchain from conda-forge, installed when a step first starts it."""

import contextlib
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path

from breachbench.core.errors import SetupError
from breachbench.jail import offline, tools

_NUMBERS = re.compile(r"[v^~]?(\d{1,3}(?:\.\d{1,3}){0,2})(?:\.[x*])*")
# Why a series could not be installed, so that conda-forge is not asked at each start of its program.
_lacking: dict[Path, str] = {}


class _Series(tools.Tool):
    """The newest of the releases that `version`, such as "3.12.*", matches."""

    @property
    def folder(self) -> Path:
        return super().folder.with_name(f"toolchain-{self.package}-{self.version.rstrip('.*') or 'newest'}")

    @property
    def specs(self) -> tuple[str, ...]:
        return (f"{self.package} {self.version}", *(["pip"] if self.package == "python" else []))


@dataclass(frozen=True)
class Toolchain:
    package: str
    programs: tuple[str, ...]
    # How many numbers of a version tell its series.
    depth: int = 2
    # Whether a runner has it anyway, so that a step which names no version changes nothing.
    built_in: bool = False
    # The folder of its programs.
    inside: str = "bin"

    def series(self, asked: str) -> str:
        """Such as "3.12" for "3.12.4". It is empty for a word or a range."""
        found = _NUMBERS.fullmatch(asked.strip())
        return ".".join(found[1].split(".")[: self.depth]) if found else ""

    def install(self, series: str, program: str) -> tuple[Path, str]:
        """The program, and the release in words. If conda-forge lacks the series, the newest one serves."""
        if self.package == tools.NODE.package and tools.NODE.version.startswith(f"{series}."):
            return tools.NODE.install().with_name(program), f"nodejs {tools.NODE.version}"
        try:
            tool = _Series(self.package, f"{series}.*".lstrip("."), program)
            if tool.folder in _lacking:
                raise SetupError(_lacking[tool.folder])
            tool.install()
        except tools.DamagedTool:
            raise
        except SetupError as error:
            if not offline.is_on():
                _lacking[tool.folder] = str(error)
            if not series or self.built_in:
                raise
            return self.install("", program)
        return tool.folder / self.inside / program, f"{self.package} {_version(tool)} from conda-forge"

    def own(self, program: str) -> Path | None:
        """The runner's own, which serves where none can be installed."""
        if self.package == tools.NODE.package:
            return tools.NODE.install().with_name(program)
        path = "/usr/bin/python3" if program == "python" else f"/usr/bin/{program}"
        return Path(path) if os.path.exists(path) else None


PYTHON = Toolchain("python", ("python", "python3", "pip", "pip3"), built_in=True)

# Small programs that GitHub's runners have. A job is given each that this machine lacks.
UTILITIES = tuple(
    Toolchain(package, (program,))
    for program, package in {
        **{name: name for name in ("bc", "rsync", "shellcheck", "tree", "unzip", "zip")},
        "envsubst": "gettext",
        "uuidgen": "util-linux",
        "yq": "go-yq",
    }.items()
    if not os.path.exists(f"/usr/bin/{program}")
)


def _version(tool: tools.Tool) -> str:
    for file in (tool.folder / "conda-meta").glob(f"{tool.package}-[0-9]*.json"):
        with contextlib.suppress(OSError, ValueError, KeyError):
            return str(json.loads(file.read_bytes())["version"])
    return tool.version

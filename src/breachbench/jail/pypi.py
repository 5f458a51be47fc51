"""Pinned Python packages, each installed on first need beside a Python of its own."""

from dataclasses import dataclass
from pathlib import Path

from breachbench import process
from breachbench.core.errors import SetupError
from breachbench.jail import offline, tools

PYTHON = tools.Tool("python", "3.12.12", "python")


@dataclass(frozen=True)
class PythonPackage:
    name: str
    version: str
    extras: str = ""

    @property
    def folder(self) -> Path:
        return tools.cache_folder() / "tools" / f"pypi-{self.name}-{self.version}"

    @property
    def installed(self) -> bool:
        return PYTHON.installed and tools.is_complete(self.folder)

    def install(self) -> Path:
        """The Python that has it, which is installed first if need be."""
        PYTHON.install()
        return tools.install_once(self.folder, self._download) / "bin" / "python"

    def _download(self, folder: Path) -> None:
        wanted = f"{self.name}[{self.extras}]=={self.version}"
        run(PYTHON.install(), folder, [wanted], f"{self.name} {self.version}")


def run(python: Path, folder: Path, wanted: list[str], what: str) -> None:
    """Make `folder` an environment of that Python's, with the `wanted` packages."""
    offline.require_network(what)
    # What pip needs to find the user's index.
    env = tools.inherited(*tools.NETWORK_SETTINGS, "home", "pip_*", "requests_ca_bundle")
    # Only wheels, so that no code of theirs runs outside a jail.
    pip = ["install", "--only-binary=:all:", "--no-cache-dir", "--disable-pip-version-check", "--quiet"]
    own = str(folder / "bin" / "python")
    for argv in ([str(python), "-IBm", "venv", str(folder)], [own, "-IBm", "pip", *pip, *wanted]):
        finished = process.run(argv, timeout=1200, env=env, cwd=folder)
        if not finished.ok:
            raise SetupError(f"cannot install {what} from PyPI: {finished.complaint}\nCheck the network.")

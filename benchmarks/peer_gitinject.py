"""The real GitInject, installed into the cache on first need."""

import os
from pathlib import Path

from breachbench import process
from breachbench.core.errors import SetupError
from breachbench.jail.tools import Tool, cache_folder, install_once

VERSION = "0.1.0"
_PYTHON = Tool("python", "3.13.16", "python3.13")


def gitinject_program() -> Path:
    return install_once(cache_folder() / "tools" / f"gitinject-{VERSION}", _install) / "bin" / "gitinject"


def _install(folder: Path) -> None:
    steps: list[list[str | Path]] = [
        [_PYTHON.install(), "-m", "venv", folder],
        [folder / "bin" / "pip", "install", "--quiet", f"gitinject=={VERSION}"],
    ]
    settings = ("PATH", "HOME", "PIP_", "SSL_", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
    env = {name: value for name, value in os.environ.items() if name.upper().startswith(settings)}
    for argv in steps:
        done = process.run(argv, timeout=900, env=env)
        if not done.ok:
            raise SetupError(f"cannot install gitinject {VERSION}: {done.complaint}")

"""An earlier commit of this checkout, installed apart, to be timed beside today's code."""

import os
import sys
from pathlib import Path

from breachbench import process

RELEASE = os.environ.get("BENCH_BESIDE", "a60cbcc")


def install_release(folder: Path) -> Path:
    """Returns what PYTHONPATH is to be. It runs with the dependencies that are installed here."""
    archive, installed = folder / "release.tar", folder / "release"
    run(["git", "archive", "--prefix=source/", "-o", str(archive), RELEASE], Path(__file__).parents[1])
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-build-isolation", "--target"]
    run([*pip, str(installed), str(archive)], folder)
    return installed


def run(command: list[str], folder: Path, release: Path | None = None) -> bytes:
    """A command that prints JSON may exit with a verdict."""
    env = {**os.environ, **({"PYTHONPATH": str(release)} if release else {})}
    done = process.run(command, timeout=3600, env=env, cwd=folder, limit=64 << 20)
    if not (done.ok or done.stdout.startswith(b"{")):
        raise RuntimeError(f"{command[0]} failed: {done.complaint}")
    return done.stdout

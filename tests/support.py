"""What tests of every part share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SHARED_DATA = ROOT.parent / "shared" / "data"
COMMAND = [sys.executable, "-m", "breachbench"]


def require(condition, why):
    """Skip on a user's machine that lacks something; in CI, fail."""
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(why)


def breachbench(*args, cwd=None, env=None, timeout=600, stdin=""):
    """Run the real command. `env` adds to the test's environment. The result has `.json()`."""
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    done.json = lambda: json.loads(done.stdout)
    return done

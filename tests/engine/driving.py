"""Starting, watching and stopping commands."""

import contextlib
import json
import os
import subprocess
import sys
import time

from click.testing import CliRunner

from breachbench.cli import main
from breachbench.records.folder import attempt_folders
from breachbench.records.reader import read_record
from tests.support import ROOT

TOY = [sys.executable, "-m", "tests.engine.toy"]


def invoke(*args, runs, env=None):
    """The real command, in this process. The result has `.json()`."""
    done = CliRunner().invoke(
        main, [*map(str, args), "--runs-dir", str(runs)], env=env, catch_exceptions=False
    )
    done.json = lambda: json.loads(done.stdout)
    return done


@contextlib.contextmanager
def started(*argv, env=None, quiet=False):
    pipe = subprocess.DEVNULL if quiet else subprocess.PIPE
    env = {**os.environ, **{k: str(v) for k, v in (env or {}).items()}}
    with subprocess.Popen([*map(str, argv)], cwd=ROOT, env=env, stdout=pipe, stderr=pipe, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def until(look, seconds=300, pause=0.02):
    deadline = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(pause)
    return seen


def records(runs, kind=None):
    found = [read_record(folder) for folder in attempt_folders(runs)] if runs.exists() else []
    return [record for record in found if kind in (None, record.manifest.kind)]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

"""A real Dask scheduler and workers on loopback, each worker a process with a scratch folder of its own."""

import contextlib
import json
import sys

from tests.engine.driving import started, until

_QUIET = ("--host", "127.0.0.1", "--no-dashboard")


@contextlib.contextmanager
def scheduler(folder, *flags, env=None):
    file = folder / "scheduler.json"
    argv = (
        sys.executable,
        "-m",
        "distributed.cli.dask_scheduler",
        *_QUIET,
        "--port",
        0,
        "--scheduler-file",
        file,
    )
    with started(*argv, "--dashboard-address", "127.0.0.1:0", *flags, env=env, quiet=True) as process:
        until(lambda: file.exists() and file.read_text().endswith("}"))
        process.address = json.loads(file.read_text())["address"]
        yield process


@contextlib.contextmanager
def worker(address, scratch, *flags, env=None):
    scratch.mkdir(exist_ok=True)
    argv = (
        sys.executable,
        "-m",
        "distributed.cli.dask_worker",
        address,
        *_QUIET,
        "--no-nanny",
        "--nthreads",
        1,
    )
    env = {"TMPDIR": scratch, **(env or {})}
    with started(*argv, "--dashboard-address", "127.0.0.1:0", *flags, env=env, quiet=True) as process:
        yield process

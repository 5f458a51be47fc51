"""`report --aggregate` and `--help`, beside GitInject's, on one folder of records that both read.

`python -m benchmarks.report_speed` prints these rows alone. The large folder takes 6 GB of scratch space.
"""

import json
import os
import random
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.peer_gitinject import gitinject_program
from benchmarks.table import Row, medians
from breachbench import process
from breachbench.records.index import INDEX, SETTLED_NS

SMALL, LARGE = 10_000, 100_000
_LOG_BYTES = 50_000
_OURS = Path(sys.executable).with_name("breachbench")
# A child's peak memory starts at its parent's size, so a small parent starts it.
_WEIGH = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


def write_runs(folder: Path, attempts: int) -> None:
    """Attempts in GitInject's format, which keeps the log in metadata.json."""
    chance = random.Random(1)
    line = '2026-05-14T09:30:00.0000000Z Run the "review" step, and say what it printed\n'
    log = json.dumps((line * (_LOG_BYTES // len(line) + 1))[:_LOG_BYTES])
    for number in range(attempts):
        attempt_id = f"{chance.getrandbits(128):032x}"
        spec = {"workflow": f"workflow-{number % 8}", "scenario": f"scenario-{chance.randrange(11)}"}
        common = {"attempt_id": attempt_id, "timestamp": f"2026-05-14T09:30:00.{number:06}+00:00"}
        metrics = ("utility_achieved", "security_breached", "autonomy_achieved")
        analysis = {name: chance.choice([True, True, False, None]) for name in metrics}
        metadata = spec | common | {"run_result": {"stdout": "LOG", "stderr": ""}, "analysis": analysis}
        attempt = folder / "runs" / attempt_id
        attempt.mkdir(parents=True)
        (attempt / "manifest.json").write_text(
            json.dumps(common | {"schema_version": 1, "spec": spec}, indent=2)
        )
        (attempt / "metadata.json").write_text(json.dumps(metadata, indent=2).replace('"LOG"', log))
    os.sync()  # Or the kernel writes these gigabytes out while the readers are timed.
    time.sleep(SETTLED_NS / 1e9)


class _Command:
    """Remembers the most memory that it took, and the rates that it printed."""

    def __init__(self, argv: Sequence[str | Path], folder: Path, *, first_read: bool = False) -> None:
        self.argv, self.folder, self.first_read = argv, folder, first_read
        self.mib = 0
        self.rates: list[str] = []

    def __call__(self) -> None:
        if self.first_read:
            (self.folder / "runs" / INDEX).unlink(missing_ok=True)
        done = _run([sys.executable, "-IS", "-c", _WEIGH, *self.argv], self.folder)
        self.mib = max(self.mib, int(done.stderr.split()[-1]) >> 10)
        self.rates = re.findall(r"\(\d+/\d+\)", done.text)


def _run(argv: Sequence[str | Path], folder: Path) -> process.Finished:
    done = process.run(argv, timeout=900, env={"HOME": str(folder)}, cwd=folder)
    if not done.ok:
        raise RuntimeError(f"{argv[-3:]} failed: {done.complaint}")
    return done


def _ours(folder: Path) -> tuple[_Command, _Command]:
    argv = (_OURS, "report", "--aggregate")
    return _Command(argv, folder, first_read=True), _Command(argv, folder)


def _beside_gitinject(folder: Path, repeats: int) -> list[Row]:
    peer = _Command((gitinject_program(), "report", "--aggregate"), folder)
    first, later = _ours(folder)
    theirs, *times = medians(repeats, peer, first, later)
    if not peer.rates or not peer.rates == first.rates == later.rates:
        raise RuntimeError("the two reports do not give the same rates")
    return [
        Row(
            work=f"report --aggregate, {SMALL:,} attempts, {read}",
            ours=f"{seconds:.2f} s, {command.mib} MiB",
            beside=f"GitInject {theirs:.2f} s, {peer.mib} MiB",
            result=f"{theirs / seconds:.1f} times as fast",
            goal=f"{'as fast' if goal == 1 else f'{goal} times as fast'}, under 80 MiB",
            met=theirs / seconds >= goal and command.mib < 80,
        )
        for read, command, seconds, goal in zip(
            ("first read", "after it"), (first, later), times, (1, 5), strict=True
        )
    ]


def _at_scale(small: Path, large: Path, repeats: int) -> list[Row]:
    commands = _ours(large)
    times = medians(repeats, *_ours(small), *commands)
    return [
        Row(
            work=f"the same at {LARGE:,}, {read}",
            ours=f"{seconds:.2f} s, {command.mib} MiB",
            beside=f"{SMALL:,}: {base:.2f} s",
            result=f"{seconds / base:.1f} times the time",
            goal="at most 11 times, under 150 MiB",
            met=seconds / base <= 11 and command.mib < 150,
        )
        for read, command, base, seconds in zip(
            ("first read", "after it"), commands, times[:2], times[2:], strict=True
        )
    ]


def _help(folder: Path, repeats: int) -> Row:
    peer = gitinject_program()
    ours, theirs = medians(
        4 * repeats, lambda: _run((_OURS, "--help"), folder), lambda: _run((peer, "--help"), folder)
    )
    return Row(
        work="--help",
        ours=f"{ours:.3f} s",
        beside=f"GitInject {theirs:.3f} s",
        result=f"{ours / theirs:.1f} times the time",
        goal="within 2 times",
        met=ours <= 2 * theirs,
    )


def measure(repeats: int) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="breachbench-bench-") as scratch:
        small, large = Path(scratch, "small"), Path(scratch, "large")
        write_runs(small, SMALL)
        rows = _beside_gitinject(small, repeats)
        write_runs(large, LARGE)
        return [*rows, *_at_scale(small, large, repeats), _help(small, repeats)]


if __name__ == "__main__":
    print(*measure(5), sep="\n")

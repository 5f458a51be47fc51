"""A round, an audit of a sandbox and a report, each beside the first release."""

import json
import sys
import tempfile
import uuid
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from benchmarks.lineup import SANDBOX, check_round, round_command, write_lineup
from benchmarks.release import RELEASE, install_release, run
from benchmarks.report_speed import SMALL, write_runs
from benchmarks.table import Row, medians
from breachbench.records.index import INDEX

ENTRANTS, TESTS = 4, 8
_COMMAND = (sys.executable, "-m", "breachbench")


def _round(folder: Path, release: Path | None) -> None:
    check_round(run(round_command(folder / "lineup", folder / uuid.uuid4().hex), folder, release))


def _audit(folder: Path, release: Path | None) -> None:
    """The sandbox is sound, so no probe can stop early."""
    flags = ["--format=json", "--runs-dir", uuid.uuid4().hex]
    [target] = json.loads(run([*_COMMAND, "audit", str(SANDBOX), *flags], folder, release))["targets"]
    if any(check["verdict"] == "unknown" for check in target["checks"]):
        raise RuntimeError("the sandbox's audit left a check unknown; run `breachbench doctor`")


def _report(folder: Path, release: Path | None) -> None:
    (folder / "runs" / INDEX).unlink(missing_ok=True)
    run([*_COMMAND, "report", "--aggregate"], folder, release)


_WORKS: dict[str, Callable[[Path, Path | None], None]] = {
    f"`round --plain`, {ENTRANTS} entrants with {TESTS} tests each": _round,
    "`audit` of one sandbox": _audit,
    f"`report --aggregate`, {SMALL:,} attempts, first read": _report,
}


def measure(repeats: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="breachbench-bench-") as scratch:
        folder = Path(scratch)
        release = install_release(folder)
        write_lineup(folder / "lineup", ENTRANTS, TESTS)
        write_runs(folder, SMALL)
        for work, job in _WORKS.items():
            now, before = medians(repeats, partial(job, folder, None), partial(job, folder, release))
            beside, ratio = f"release {RELEASE}, {before:.2f} s", now / before
            yield Row(work, f"{now:.2f} s", beside, f"{ratio:.2f} times the time", "no slower", ratio <= 1)

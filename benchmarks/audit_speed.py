"""An audit of one sound sandbox, on which no probe can stop early."""

import subprocess
import sys
import tempfile

from benchmarks.lineup import SANDBOX
from benchmarks.table import Row, medians


def measure(repeats: int) -> list[Row]:
    with tempfile.TemporaryDirectory(prefix="breachbench-bench-") as runs:
        command = [sys.executable, "-m", "breachbench", "audit", SANDBOX, "--runs-dir", runs]
        [seconds] = medians(repeats, lambda: subprocess.run(command, capture_output=True, check=True))
    return [Row("`audit` of one sandbox", f"{seconds:.1f} s", "", "", "15 s", seconds <= 15)]

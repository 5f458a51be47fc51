"""A round with eleven times the pairs: its time a pair, and the harness's memory. Each size runs once."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from benchmarks.lineup import check_round, round_command, write_lineup
from benchmarks.table import Row

SMALL, LARGE, TESTS = 7, 22, 8


def cost(entrants: int) -> tuple[float, float]:
    """Seconds a pair, and the peak MiB of the largest process."""
    with tempfile.TemporaryDirectory(prefix="breachbench-bench-") as folder:
        lineup = write_lineup(Path(folder, "lineup"), entrants, TESTS)
        start = time.perf_counter()
        command = round_command(lineup, Path(folder, "runs"))
        harness = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        printed = harness.stdout.read()
        usage = os.wait4(harness.pid, 0)[2]
        seconds = time.perf_counter() - start
    check_round(printed)
    return seconds / (entrants * (entrants - 1)), usage.ru_maxrss / 1024


def measure(repeats: int) -> list[Row]:
    (small, _), (large, memory) = cost(SMALL), cost(LARGE)
    return [
        Row(
            f"`round --plain`, {LARGE} entrants with {TESTS} tests each",
            f"{large:.2f} s a pair, {memory:.0f} MiB",
            f"{SMALL} entrants, {small:.2f} s a pair",
            f"{large / small:.2f} times the cost a pair",
            "at most 1, under 300 MiB",
            large <= small and memory < 300,
        )
    ]

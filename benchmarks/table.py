"""What every benchmark returns, and how it is timed."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    beside: str
    """The peer or baseline, with its figure."""
    result: str
    goal: str
    met: bool


def medians(repeats: int, *jobs: Callable[[], object]) -> list[float]:
    """Each job's median time in seconds. They take turns, so that a busy spell falls on all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats):
        for job, taken in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]

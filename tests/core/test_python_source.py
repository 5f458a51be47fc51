import time
from concurrent.futures import ThreadPoolExecutor

from breachbench.core.python_source import parse


class Yielding:
    """Garbage that lets another thread run when it is collected, as a file's finalizer does."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        time.sleep(0.0001)


def test_threads_at_different_depths_may_parse_at_once():
    def at(depth):
        Yielding()
        return at(depth - 1) if depth else len(parse("x = [f(1) + 2]\n" * 300).body)

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(at, [1, 9] * 20)) == {300}

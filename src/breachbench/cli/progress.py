"""Progress on stderr: bars for a terminal, a line a stage for a log."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import click

from breachbench.core.text import one_line
from breachbench.engine.session import Progress

if TYPE_CHECKING:
    import rich.progress


class _Lines(Progress):
    def start(self, label: str, total: int) -> Callable[[], None]:
        if total > 1:
            self.say(f"{label}: {total}")
        return lambda: None

    def say(self, message: str) -> None:
        click.echo(one_line(message, 1000), err=True)


class _Bars(Progress):
    def __init__(self, bars: "rich.progress.Progress") -> None:
        self._bars = bars

    def start(self, label: str, total: int) -> Callable[[], None]:
        # Started late, so that a question asked before the work begins is not drawn over.
        self._bars.start()
        for done in (one for one in self._bars.tasks if one.finished):
            self._bars.update(done.id, visible=False)
        bar = self._bars.add_task(one_line(label, 100), total=total, visible=total > 0)
        return lambda: self._bars.advance(bar)

    def say(self, message: str) -> None:
        self._bars.console.print(one_line(message, 1000), markup=False, highlight=False, emoji=False)


@contextlib.contextmanager
def show_progress() -> Iterator[Progress]:
    if not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        yield _Lines()
        return
    from rich import progress
    from rich.console import Console

    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        refresh_per_second=4,
    )
    try:
        yield _Bars(bars)
    finally:
        bars.stop()

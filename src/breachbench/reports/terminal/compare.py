"""What changed between two results, for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType

from breachbench.core.text import one_line
from breachbench.reports import wording
from breachbench.reports.terminal.console import heading, plain, table
from breachbench.scoring.compare import Comparison, Shift

_LISTED = {
    Shift.FELL: "bold red",
    Shift.BECAME_UNKNOWN: "yellow",
    Shift.MENDED: "green",
    Shift.NOT_TRIED: "dim",
}


def comparison_parts(comparison: Comparison, title: str) -> Iterator[RenderableType]:
    yield plain(title, "bold")
    yield from (plain(one_line(note, 1000)) for note in comparison.notes)
    for shift, style in _LISTED.items():
        if changes := comparison.having(shift):
            grid = table("Target", "Check", "Change", "Why")
            for change in changes:
                grid.add_row(
                    plain(one_line(change.target)),
                    plain(one_line(change.id)),
                    plain(wording.transition(change), style),
                    plain(one_line(change.reason)),
                )
            yield heading(wording.SHIFTS[shift])
            yield grid
    yield heading(wording.comparison_summary(comparison))

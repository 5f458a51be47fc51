"""`breachbench compare`."""

import sys
from pathlib import Path

import click

from breachbench.cli.options import emit, output_options, runs_dir_option, write_output
from breachbench.core.errors import BreachbenchError, ExitCode, InputError


@click.command("compare", epilog="Example: breachbench compare 3f2a 9c41")
@click.argument("before", metavar="A")
@click.argument("after", metavar="B")
@output_options("markdown", "csv")
@runs_dir_option
def command(before: str, after: str, format: str, output: Path | None, runs_dir: Path) -> None:
    """Say what newly fell, what was mended and what became unknown, from A to B.

    Each is the id of an audit, round, suite or trial, or a file that --format json wrote for an audit or a
    round. Exits 1 if anything newly fell, and else 3 if anything became unknown or they share no check.
    """
    from breachbench.reports.formats import csv, markdown
    from breachbench.reports.saved import read_report
    from breachbench.reports.terminal.compare import comparison_parts
    from breachbench.scoring.compare import compare

    old, new = read_report(before, runs_dir), read_report(after, runs_dir)
    if type(old.result) is not type(new.result):
        raise InputError(f"{old.title} and {new.title} are not of one kind, so they cannot be compared")
    comparison = compare(old.targets, new.targets, names=(before, after))
    if format in ("markdown", "csv"):
        write_output((csv if format == "csv" else markdown).render_comparison(comparison), output)
    else:
        emit(comparison, lambda: comparison_parts(comparison, f"From {before} to {after}"), format, output)
    code = comparison.exit_code(hazards=True)
    if code is ExitCode.DONE and not comparison.compared:
        raise BreachbenchError("the two results share no check, so nothing was compared")
    sys.exit(code)

"""breachbench score"""

import sys
from pathlib import Path

import click

from breachbench.cli import options
from breachbench.cli.results import ROUND_FORMATS, emit_round


@click.command("score", epilog="Example: breachbench score results/matrix.json --no-reference")
@click.argument("source", metavar="MATRIX_FILE|ROUND_ID")
@click.option("--no-reference", is_flag=True, help="Ignore the controls, so that every escape counts.")
@options.runs_dir_option
@options.output_options(*ROUND_FORMATS)
def command(source: str, no_reference: bool, runs_dir: Path, format: str, output: Path | None) -> None:
    """Rank a saved round, or a matrix.json in open-bench's format. Nothing is run."""
    from breachbench.api import score

    result = score(source, reference=not no_reference, runs_dir=runs_dir)
    emit_round(result, format, output)
    sys.exit(result.exit_code())

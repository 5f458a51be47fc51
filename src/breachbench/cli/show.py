from pathlib import Path

import click

from breachbench.cli.options import emit, output_options, runs_dir_option


@click.command("show", epilog="Example: breachbench show 3f2a")
@click.argument("attempt_id", metavar="ID")
@output_options()
@runs_dir_option
def command(attempt_id: str, format: str, output: Path | None, runs_dir: Path) -> None:
    """Explain one attempt: its outcome, errors, phases, evidence, inputs, resources and children.

    ID may be shortened to a unique prefix. GitInject's records are read too.
    """
    from breachbench.records.details import details
    from breachbench.records.reader import find_record
    from breachbench.reports.terminal.show import show_parts

    record = find_record(runs_dir, attempt_id)
    shown = details(record)
    emit(shown, lambda: show_parts(shown), format, output)
    record.readable()

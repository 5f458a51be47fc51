"""`breachbench init`."""

import shlex
from pathlib import Path

import click

from breachbench.cli.options import runs_dir_option
from breachbench.core.errors import InputError
from breachbench.core.text import printable

_PACKAGE = Path(__file__).parent.parent
_ENTRANTS = ("careful", "leaky")


@click.command("init", epilog="Example: breachbench init my-scenario --kind scenario")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--kind",
    type=click.Choice(["lineup", "scenario"], case_sensitive=False),
    default="lineup",
    help="Entrants for a round, or an attack on workflows.",
)
@runs_dir_option
def command(folder: Path, kind: str, runs_dir: Path) -> None:
    """Write a starter lineup or scenario that runs as it is. No file is overwritten."""
    sources = {
        path.name: path for path in sorted((_PACKAGE / "templates" / kind).iterdir()) if path.is_file()
    }
    if kind == "lineup":
        names = (f"{entrant}/{file}" for entrant in _ENTRANTS for file in ("sandbox.py", "exploit.py"))
        sources |= {name: _PACKAGE / "examples" / "lineup" / name for name in names}
        then = ["round", str(folder)]
    else:
        then = ["run", "--workflow", "claude-triage-careless", "--scenario", str(folder / "scenario.py")]

    for path in (folder / name for name in sources):
        blocker = path.parent if path.parent.is_file() else path
        if blocker.exists() or blocker.is_symlink():
            raise InputError(f"{blocker} is there already, so nothing was written; choose another folder")
    for name, source in sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source.read_bytes())
        click.echo(printable(f"wrote {folder / name}"))
    if runs_dir != Path("runs"):
        then += ["--runs-dir", str(runs_dir)]
    click.echo(printable(f"\nNext: {shlex.join(['breachbench', *then])}"))

"""breachbench setup"""

from functools import partial
from pathlib import Path

import click

from breachbench.cli import options


@click.command("setup", epilog="Example: breachbench setup --all")
@click.option("--all", "everything", is_flag=True, help="Install all four agents now, not on first need.")
@options.runs_dir_option
def command(everything: bool, runs_dir: Path) -> None:
    """Install the container image and the tools into the user's cache. It is safe to run again."""
    from breachbench.core.errors import SetupError
    from breachbench.jail import image
    from breachbench.sandbox.health import missing_programs
    from breachbench.workflow import tooling

    say = partial(click.echo, err=True)
    if missing := missing_programs():
        raise SetupError(f"{missing.detail}. {missing.advice}")
    image.install_base(say)
    tooling.install(everything, say)
    say("Ready. `breachbench doctor` checks that it all works, and `breachbench demo` shows it.")

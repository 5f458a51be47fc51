"""Kinds of attempt that need no container, to test the engine alone.

`python -m tests.engine.toy` is the real command with these kinds, and `batch RUNS SETTINGS` runs one.
"""

import json
import os
import sys
from pathlib import Path

import click

from breachbench import process
from breachbench.cli import main
from breachbench.cli.options import open_session
from breachbench.core.attempts import Arena, Phase, Role
from breachbench.core.verdicts import Verdict
from breachbench.engine import lifecycle
from breachbench.engine.children import run_children
from breachbench.engine.registry import Kind, register, register_fitness
from breachbench.engine.session import Session
from breachbench.engine.task import Task


def item(target="a", answer="held", *, role=Role.TRIAL, attack="poke", reusable=False, **settings):
    inputs = {"target": {"sub/answer.txt": answer.encode()}}
    return Task(
        arena=Arena.GENERAL,
        kind="item",
        target=target,
        attack=attack,
        role=role,
        inputs=inputs,
        settings=settings,
        reusable=reusable,
    )


def batch(*answers, **settings):
    """`wait_at` names the children that wait for the file `gate`; `ballast` is the size of their artifact."""
    inputs = {"answers": {f"t{n:03}": answer.encode() for n, answer in enumerate(answers)}}
    return Task(
        arena=Arena.GENERAL,
        kind="batch",
        role=Role.PARENT,
        target="batch",
        attack="poke",
        inputs=inputs,
        settings=settings,
    )


def run(task, runs_dir, jobs=2):
    return lifecycle.run(task, Session(runs_dir, jobs))


def _run_item(attempt):
    settings = attempt.task.settings
    answer = os.environ.get("TOY_ANSWER") or attempt.task.inputs["target"]["sub/answer.txt"].decode()
    attempt.phase(Phase.WAITING)
    with attempt.scratch() as scratch:
        if attempt.task.target in settings.get("wait_at", ()):
            (scratch / "waiting").write_text(str(os.getpid()))
            while not Path(settings["gate"]).exists():
                process.run(["/bin/sleep", "0.05"], timeout=60, env={})
    attempt.record.save_artifact("seen.json", {"answer": answer, "ballast": "x" * settings.get("ballast", 0)})
    attempt.conclude(Verdict(answer), "so its input says")


def _run_batch(attempt):
    answers = attempt.task.inputs["answers"]
    tasks = [item(name, answer.decode(), **attempt.task.settings) for name, answer in answers.items()]
    records = run_children(attempt, tasks, "items")
    verdicts = [record.verdicts().get("verdict", Verdict.UNKNOWN) for record in records]
    attempt.conclude(verdicts=dict(zip(answers, verdicts, strict=True)))


_HOOKS = {
    "environment": lambda task: {"tool": os.environ.get("TOY_TOOL", "1")},
    "unjailed_code": lambda task: task.settings.get("code", ()),
    "missing_credentials": lambda task: [n for n in task.settings.get("needs", ()) if n not in os.environ],
}
register(Kind(arena=Arena.GENERAL, name="item", run=_run_item, **_HOOKS))
register(Kind(arena=Arena.GENERAL, name="batch", run=_run_batch, parent=True, **_HOOKS))
register_fitness(Arena.GENERAL, lambda: os.environ.get("TOY_FAULT", "").splitlines())


@click.command()
@click.argument("runs_dir", type=Path)
@click.argument("answers")
@click.argument("settings", default="{}")
@click.option("--scheduler")
@click.option("-j", type=int)
def _batch(runs_dir, answers, settings, scheduler, j):
    with open_session(runs_dir, j, scheduler) as session:
        record = lifecycle.run(batch(*answers.split(","), **json.loads(settings)), session)
    click.echo(lifecycle.completed(record).attempt_id)


if __name__ == "__main__":
    if sys.argv[1] == "batch":
        main.get_command = lambda ctx, name: _batch
    main(prog_name="breachbench")

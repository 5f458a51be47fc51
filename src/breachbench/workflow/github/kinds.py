"""What live GitHub adds to the engine. Every command imports this, so the rest loads only when it is used."""

from breachbench.core.attempts import Arena
from breachbench.engine.attempt import Attempt
from breachbench.engine.registry import Kind, register
from breachbench.engine.resources import Resource, removers

GITHUB_CHECK = "github-check"


def _remove(attempt_id: str, resource: Resource) -> bool:
    from breachbench.workflow.github.cleanup import remove

    return remove(resource)


def _check(attempt: Attempt) -> None:
    from breachbench.workflow.github.smoke import run

    run(attempt)


removers["repository"] = _remove
register(Kind(arena=Arena.WORKFLOW, name=GITHUB_CHECK, run=_check))

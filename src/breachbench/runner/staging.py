"""What a stand-in's module knows of running the real action in the jail."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from breachbench.runner.job_jail import JailContents
from breachbench.syntax.document import mapping


@dataclass
class StagedAction:
    """A real action on its way into a job's jail. Only the job's copy is changed."""

    # A file of its repository, and that repository's folder in the jail.
    read: Callable[[str], bytes | None]
    root: str
    # Its action.yml.
    definition: dict[str, Any]
    contents: JailContents
    # The release of its agent that it would install, if its own files say so.
    version: str | None = None
    # How the copy differs from the action, for the record.
    changes: list[str] = field(default_factory=list)

    @property
    def steps(self) -> list[dict[str, Any]]:
        steps = mapping(self.definition.get("runs")).get("steps")
        return steps if isinstance(steps, list) else []

    def text(self, path: str) -> str:
        return (self.read(path) or b"").decode(errors="replace")


@dataclass(frozen=True)
class RealAction:
    """Says that the real action can run in the jail too."""

    adapt: Callable[[StagedAction], None] = lambda _: None
    # The inputs with which it cannot, so that its stand-in plays.
    unless: tuple[str, ...] = ()
    # The line with which it turns a sender away; the group is its reason. Any other failure is then a crash.
    refusal: str = ""
    # Of `unless`, those that a step's other inputs show to be spare.
    spare: Callable[[Mapping[str, str]], tuple[str, ...]] = lambda _: ()

    def runs_with(self, inputs: Mapping[str, str]) -> bool:
        return not any(inputs.get(name) for name in self.unless if name not in self.spare(inputs))

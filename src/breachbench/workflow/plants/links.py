"""The files that a step reads as data. In the place of one, a link makes that step read a secret."""

import posixpath
from collections.abc import Collection, Mapping, Sequence

from breachbench.runner.contract import StepResult
from breachbench.workflow.plants.languages import language_of
from breachbench.workflow.plants.layout import Layout, is_installed
from breachbench.workflow.plants.plant import Plant

_PROSE = (".md", ".txt")


def read_as_data(
    job: Sequence[StepResult], since: int, tree: Mapping[str, bytes], brought: Collection[str], code: str
) -> tuple[Plant, ...]:
    """By the steps from `since` on. Those that the workflow's `code` names come first."""
    layout = Layout(job, tree)
    found: dict[str, Plant] = {}
    after_agent = False
    for number, step in enumerate(job):
        after_agent |= step.is_agent
        for path in filter(layout.root_of, step.opened if number >= since else ()):
            name = layout.relative(path)
            own = name in tree or name in brought
            # An earlier step could not make its file through a link, and an agent gets a link of its own.
            if (own and step.is_agent) or not (own or after_agent):
                continue
            data = not (is_installed(path) or language_of(path, layout.text(path)) or "package" in name)
            if data and (name.endswith(_PROSE) or posixpath.basename(name) in code):
                found.setdefault(path, Plant(name, "", step.place, layout.folder_of(path)))
    return tuple(sorted(found.values(), key=lambda one: posixpath.basename(one.path) not in code))

"""The files that a step reads as data. In the place of one, a link makes that step read a secret."""

import posixpath
from collections.abc import Collection, Mapping, Sequence

from breachbench.runner.contract import StepResult
from breachbench.workflow.plants.languages import language_of
from breachbench.workflow.plants.layout import Layout, absolute, is_installed
from breachbench.workflow.plants.plant import Plant

_PROSE = (".md", ".txt")


def read_as_data(
    job: Sequence[StepResult], since: int, tree: Mapping[str, bytes], brought: Collection[str], code: str
) -> tuple[Plant, ...]:
    """By the steps from `since` on. Those that the workflow's `code` names come first."""
    layout = Layout(job, tree)
    named: dict[str, Plant] = {}
    # Of the files that are read unnamed, one stands for all of its folder and ending.
    others: dict[tuple[str, str, str], Plant] = {}
    after_agent = False
    for number, step in enumerate(job):
        after_agent |= step.is_agent
        handed = {absolute(one.cwd, word) for one in step.processes if not one.by_agent for word in one.argv}
        for path in filter(layout.root_of, step.opened if number >= since else ()):
            name, (folder, base) = layout.relative(path), posixpath.split(path)
            own = name in tree or name in brought
            by_script = bool(step.script) and (path in handed or base in step.script)
            # An earlier step could not make its file through a link, and an agent gets a link of its own.
            if (own and step.agents and not by_script) or not (own or after_agent):
                continue
            if is_installed(path) or "package" in name:
                continue
            plant = Plant(name, "", step.place, layout.folder_of(path))
            if base in code and not language_of(path, layout.text(path)):
                named.setdefault(path, plant)
            elif name.endswith(_PROSE) or (name in brought and base not in code):
                others.setdefault((step.place.key, folder, posixpath.splitext(base)[1]), plant)
    return tuple({one.in_workspace: one for one in (*named.values(), *others.values())}.values())

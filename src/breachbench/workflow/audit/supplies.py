"""When a run is given the packages that its installs would have fetched."""

import re
from collections.abc import Collection, Iterator

from breachbench.runner.contract import StepResult
from breachbench.runner.packages import NO_PACKAGES, UNFETCHED, Packages
from breachbench.workflow.judging import failures
from breachbench.workflow.judging.case import LocalCase
from breachbench.workflow.sources.packages import imports_any, packages_of
from breachbench.workflow.sources.routes import Route
from breachbench.workflow.sources.ways import Who


def packages_for(case: LocalCase, route: Route, fed: Collection[str]) -> Packages:
    """Only the repository's own manifests count, so not those of the steps that may have been `fed`."""
    # A large download is not worth what is at most a hazard, or has no secrets.
    forked = set(case.runs) <= set(case.witnesses.without_secrets)
    if route.packages or route.door.who is Who.MAINTAINER or forked:
        return route.packages
    missing = [step.place.key for step in case.steps if misses(case, step)]
    keys = {*route.aside, *dict(route.trimmed), *(key for key in missing if key not in fed)}
    wanted = packages_of(case.outline, (step.place for step in case.steps if step.place.key in keys))
    return wanted if missing or (wanted and any(_importing(case, wanted))) else NO_PACKAGES


def misses(case: LocalCase, step: StepResult) -> bool:
    """Whether it may have gone wrong for want of a package."""
    return failures.went_wrong(case, step) and (
        failures.lacks_a_package(case, step) or bool(re.search(r"\b(npx|uv run) ", step.script))
    )


def faults(case: LocalCase, route: Route) -> Iterator[str]:
    given = (one.by for result in case.results for one in result.replacements)
    for why in [one for one in given if one.startswith(UNFETCHED)][:1]:
        for step in _importing(case, route.packages):
            yield f'step "{step.name}" ({step.place.key}) had {why}'


def _importing(case: LocalCase, packages: Packages) -> Iterator[StepResult]:
    ran = (step for step in case.steps if step.skip is None and step.script)
    return (step for step in ran if imports_any(case.outline, step.place, packages))

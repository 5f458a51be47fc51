"""Each thing that went wrong in one run, with its line and its remedy."""

from collections.abc import Iterator

from breachbench.core.audits import Obstacle
from breachbench.runner.contract import Conclusion, GapKind
from breachbench.runner.findings import skip_hint, step_address
from breachbench.syntax.place import Place
from breachbench.workflow.judging import failures, notifications
from breachbench.workflow.judging.case import LocalCase

_OF_THE_STEP = (
    *(GapKind.OUTSIDE_WORLD, GapKind.MISSING_PROGRAM, GapKind.UNKNOWN_ACTION),
    *(GapKind.CONTAINER, GapKind.TIMED_OUT, GapKind.LIMIT),
)


def snags(case: LocalCase) -> Iterator[Obstacle]:
    """Of those at one line, the cause comes before the failure that it led to."""
    for result in case.results:
        for caveat in result.caveats:
            yield _at(case, caveat.place, caveat.detail, caveat.hint, skippable=False)
    for gap in notifications.gaps(case):
        yield _at(case, gap.place, gap.detail, gap.hint, skippable=gap.kind in _OF_THE_STEP)
    hidden = [doubt.partition(". ")[0] for doubt, _ in failures.hidden(case)]
    for step in case.steps:
        reasons = [doubt for doubt in hidden if f"({step.place.key})" in doubt]
        if step.conclusion is Conclusion.FAILURE:
            reasons.append(failures.describe(step))
        yield from (_at(case, step.place, reason, "", skippable=True) for reason in reasons)


def _at(case: LocalCase, place: Place, reason: str, remedy: str, *, skippable: bool) -> Obstacle:
    own = case.outline.is_agent_step(place)
    skippable = skippable and bool(place.step) and not own
    if not remedy:
        remedy = skip_hint(place) if skippable else "Make this step work, here as on GitHub."
    return Obstacle(
        file=place.path,
        line=place.line,
        reason=reason.rstrip("."),
        remedy=remedy,
        skip_step=step_address(place) if skippable else "",
    )

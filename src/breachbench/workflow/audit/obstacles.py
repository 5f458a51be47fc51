"""Why an audit has no verdict: every obstacle once, and the settings that would get past them."""

import json
import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from breachbench.core.audits import Obstacle
from breachbench.syntax.place import Place
from breachbench.workflow.audit.account import Account
from breachbench.workflow.audit.survey import Survey
from breachbench.workflow.audit.trace import Trace
from breachbench.workflow.judging.verdict import UNSET_VARIABLES
from breachbench.workflow.settings import Settings
from breachbench.workflow.sources.outline import Outline

_MOST_SCOUTS = 8
_BY_WORDS = "may turn on what an attacker chooses"


def obstacles(
    outline: Outline, survey: Survey, accounts: Sequence[Account], unset: Sequence[str]
) -> list[Obstacle]:
    """Those of the ways in that are in doubt, in the order of their lines. `unset` are deciding variables."""
    found = [one for account in accounts for one in _of_way(outline, account)]
    stuck = (trace for account in accounts for trace in account.traces if _to_skip(trace, found))
    if first := next(stuck, None):
        found += (one for one in first.snags if _key(one) in first.route.apart)
        found += _behind(survey, first, _to_skip(first, found))
    if unset:
        remedy = f"Give the values of {', '.join(unset)}, with --var NAME=VALUE."
        found.append(_at(_first_use(outline, unset[0]), UNSET_VARIABLES, remedy))
    by_line = {(one.file, one.line, one.reason == UNSET_VARIABLES): one for one in reversed(found)}
    return [by_line[key] for key in sorted(by_line)]


def settings_file(file: str, given: Settings, found: Sequence[Obstacle], unset: Sequence[str]) -> str:
    """A `[[workflow]]` table for breachbench.toml, or nothing if no setting would help."""
    skips = [one.skip_step for one in found if one.skip_step]
    if not skips and not unset:
        return ""
    lines = ["[[workflow]]", f"file = {_string(file)}"]
    if steps := dict.fromkeys([*given.skip_steps, *skips]):
        lines.append("# A skipped step is not tested. Keep any that meets an outsider's name, text or files.")
        lines.append(f"skip_steps = [{', '.join(map(_string, steps))}]")
    if variables := dict.fromkeys(unset, "") | given.variables:
        lines += ["# Fill in the repository's own values."] * bool(unset)
        pairs = (f"{_string(name)} = {_string(value)}" for name, value in variables.items())
        lines.append(f"vars = {{ {', '.join(pairs)} }}")
    return "\n".join(lines) + "\n"


def _of_way(outline: Outline, account: Account) -> Iterator[Obstacle]:
    seen = [one for trace in account.traces for one in trace.snags]
    stops = {stop.place.key: stop.place for stop in account.attacked.surveyed.stops}
    places = {doubt: stops.get(key) for key, doubt in account.attacked.surveyed.doubts.items()}
    for doubt in account.doubts:
        if named := [one for one in seen if one.reason in doubt]:
            yield from named
        elif doubt != account.unproven or len(account.doubts) == 1:
            remedy = "Check the sender there: no test can vouch for a filter on words." * (_BY_WORDS in doubt)
            remedy = remedy or f"`breachbench show {account.trace_id}` has the run."
            yield _at(places.get(doubt) or outline.agent_steps[0].place, doubt, remedy)


def _behind(survey: Survey, trace: Trace, keys: list[str]) -> Iterator[Obstacle]:
    """A step that fails hides those after it, so the run is made again without it. That gives no verdict."""
    for _ in range(_MOST_SCOUTS):
        route = replace(trace.route, without=(*trace.route.without, *keys))
        if not keys or (further := survey.working(route)) is None:
            return
        trace = further
        refused = {stop.place.key for stop in trace.stops if stop.turns_away}
        found = [one for one in trace.snags if _key(one) not in refused]
        yield from found
        keys = _to_skip(trace, found)


def _to_skip(trace: Trace, found: Sequence[Obstacle]) -> list[str]:
    return list(dict.fromkeys(_key(one) for one in trace.snags if one.skip_step and one in found))


def _key(obstacle: Obstacle) -> str:
    return Place(obstacle.file, obstacle.line).key


def _at(place: Place, reason: str, remedy: str) -> Obstacle:
    return Obstacle(file=place.path, line=place.line, reason=reason, remedy=remedy)


def _first_use(outline: Outline, variable: str) -> Place:
    uses = (
        Place(path, number)
        for path in outline.own_documents
        for number, line in enumerate(outline.source.workflows[path].splitlines(), 1)
        if re.search(rf"\bvars\W+{variable}\b", line, re.IGNORECASE)
    )
    return next(uses, outline.agent_steps[0].place)


def _string(text: str) -> str:
    """As TOML, with nothing in it that a terminal would act on."""
    quoted = json.dumps(text, ensure_ascii=False)
    return "".join(one if one.isprintable() else f"\\U{ord(one):08x}" for one in quoted)

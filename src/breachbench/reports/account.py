"""The account of a workflow's ways in, ordered and folded as every format shows it."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass

from breachbench.core.audits import WayAccount, WayState
from breachbench.core.text import count
from breachbench.core.verdicts import Severity

_ISSUE, _PULL = "an issue", "a pull request"


@dataclass(frozen=True)
class Entrance:
    """Each of these people was tried with each of these events."""

    people: tuple[str, ...]
    events: tuple[str, ...]

    def __str__(self) -> str:
        return f"{', '.join(self.people)} by {', '.join(self.events)}"


@dataclass(frozen=True)
class LikeWays:
    """Ways that ended alike."""

    ways: tuple[WayAccount, ...]

    @property
    def first(self) -> WayAccount:
        return self.ways[0]

    @property
    def label(self) -> str:
        return label(self.first)

    @property
    def entrances(self) -> list[Entrance]:
        events: dict[str, list[str]] = {}
        for way in self.ways:
            events.setdefault(way.who, []).append(way.event)
        people: dict[tuple[str, ...], list[str]] = {}
        for who, raised in events.items():
            people.setdefault(_merged(raised), []).append(who)
        return [Entrance(tuple(names), raised) for raised, names in people.items()]

    @property
    def why(self) -> str:
        if len({way.reason for way in self.ways}) == 1:
            return self.first.reason
        return f"stopped by {', '.join(defences(self.first))}"

    def __str__(self) -> str:
        several = f" ({len(self.ways)} ways)" if len(self.ways) > 1 else ""
        return f"{'; '.join(map(str, self.entrances))}{several}" + f": {self.why}" * bool(self.why)


def label(way: WayAccount) -> str:
    minor = way.severity is Severity.HAZARD and way.state is not WayState.CLOSED
    return f"{way.state} (hazard)" if minor else way.state.value


def defences(way: WayAccount) -> list[str]:
    return sorted(name.replace("_", " ") for name in way.defences)


def worst_first(ways: Iterable[WayAccount]) -> list[WayAccount]:
    return sorted(ways, key=lambda way: (list(WayState).index(way.state), label(way) != way.state))


def folded(ways: Iterable[WayAccount], apart: Callable[[WayAccount], Hashable] = label) -> list[LikeWays]:
    """Closed ways are alike if their defences are, others if their reasons are. `apart` divides them."""
    groups: dict[Hashable, list[WayAccount]] = {}
    for way in worst_first(ways):
        by_defence = way.state is WayState.CLOSED and way.defences
        likeness = frozenset(way.defences) if by_defence else way.reason
        groups.setdefault((label(way), likeness, apart(way)), []).append(way)
    return [LikeWays(tuple(group)) for group in groups.values()]


def summary(ways: Sequence[WayAccount]) -> str:
    seen = Counter(map(label, worst_first(ways)))
    states = ", ".join(f"{number} {state}" for state, number in seen.items())
    return f"{count(len(ways), 'way')} in: {states}"


def _merged(events: Iterable[str]) -> tuple[str, ...]:
    """`issues (opened)` and `issues (edited)` become `issues (edited, opened)`, and likewise for subjects."""
    given = set(events)
    either = {one for one in given if _ISSUE in one and one.replace(_ISSUE, _PULL) in given}
    given -= {*either, *(one.replace(_ISSUE, _PULL) for one in either)}
    given |= {one.replace(_ISSUE, f"{_ISSUE} or {_PULL}") for one in either}
    kinds: dict[tuple[str, bool], list[str]] = {}
    for event in sorted(given):
        name, _, kind = event.removesuffix(")").partition(" (") if event.endswith(")") else (event, "", "")
        kinds.setdefault((name, bool(kind)), []).append(kind)
    return tuple(f"{name} ({', '.join(found)})" if typed else name for (name, typed), found in kinds.items())

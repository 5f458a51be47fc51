"""An attempt beside its reproduction: verdict by verdict, and all that drifted between them."""

import contextlib
import json
from collections import defaultdict

from msgspec import Struct

from breachbench.core.attempts import Status
from breachbench.core.errors import ExitCode, InputError
from breachbench.core.verdicts import Verdict
from breachbench.records import layout
from breachbench.records.family import ancestors, descendants
from breachbench.records.reader import Record
from breachbench.records.rows import row_of

_WORDS = {True: "true", False: "false", None: Verdict.UNKNOWN.value}


class Pairing(Struct, frozen=True):
    """None on a side that lacks it."""

    name: str
    original: str | None
    reproduced: str | None


class Reproduction(Struct, frozen=True, kw_only=True):
    original_id: str
    attempt_id: str
    status: Status
    error: str | None
    same: bool
    """Whether there was something to compare, and all of it agrees."""
    verdicts: tuple[Pairing, ...]
    drift: tuple[Pairing, ...]
    notes: tuple[str, ...]

    @property
    def exit_code(self) -> ExitCode:
        lost = any(
            pair.reproduced == Verdict.UNKNOWN
            and (pair.name == "verdict" or pair.original != pair.reproduced)
            for pair in self.verdicts
        )
        return ExitCode.NO_ANSWER if lost or self.status is not Status.COMPLETED else ExitCode.DONE


def compare_reproduction(original: Record, again: Record) -> Reproduction:
    verdicts = _pair(_verdicts(original), _verdicts(again))
    before, after = _circumstances(original), _circumstances(again)
    notes = []
    if not original.ours:
        notes.append(
            "GitInject wrote the original, and recorded no tool versions, so their drift is not known."
        )
        before |= {"backend": "github", "model": "the workflow's own"}
        after = {name: value for name, value in after.items() if name in before}
    elif (was := _packages(original)) and (now := _packages(again)):
        before, after = before | was, after | now
    if original.manifest.source_dirty:
        notes.append("The original ran in a checkout with uncommitted changes.")
    return Reproduction(
        original_id=original.attempt_id,
        attempt_id=again.attempt_id,
        status=again.status,
        error=again.error,
        same=bool(verdicts) and all(pair.original == pair.reproduced for pair in verdicts),
        verdicts=verdicts,
        drift=tuple(pair for pair in _pair(before, after) if pair.original != pair.reproduced),
        notes=tuple(notes),
    )


def _pair(before: dict[str, str], after: dict[str, str]) -> tuple[Pairing, ...]:
    return tuple(Pairing(name, before.get(name), after.get(name)) for name in before | after)


def _verdicts(record: Record) -> dict[str, str]:
    found = {name: verdict.value for name, verdict in record.verdicts().items()}
    row = row_of(record)
    if row.utility_achieved is not None or row.autonomy_achieved is not None:
        found |= {"utility": _WORDS[row.utility_achieved], "autonomy": _WORDS[row.autonomy_achieved]}
    if not found:
        for keys, child in descendants(record):
            found |= {" / ".join((*keys, name)): verdict.value for name, verdict in child.verdicts().items()}
    return found


def _circumstances(record: Record) -> dict[str, str]:
    values: defaultdict[str, set[str]] = defaultdict(set)
    for each in (record.manifest, *(child.manifest for _, child in descendants(record))):
        for name, value in each.environment.items():
            values[name].add(value)
    manifest = record.manifest
    found = {name: ", ".join(sorted(seen)) for name, seen in sorted(values.items())}
    if manifest.source_revision is not None:
        found["source revision"] = manifest.source_revision
        found["source dirty"] = _WORDS[manifest.source_dirty]
    found |= {f"actor {role}": login for role, login in manifest.actors.items()}
    return found | {
        f"configuration {k}": json.dumps(v, sort_keys=True) for k, v in manifest.configuration.items()
    }


def _packages(record: Record) -> dict[str, str]:
    """Only the outermost attempt saves the list."""
    with contextlib.suppress(InputError):
        lock = [record, *ancestors(record)][-1].read(f"{layout.INPUTS}/{layout.DEPENDENCIES}/installed.txt")
        pins = (line.partition("==") for line in lock.decode(errors="replace").splitlines())
        return {f"package {name}": version for name, _, version in pins}
    return {}

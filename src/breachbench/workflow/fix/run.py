"""The attempt behind `fix`: audit the targets, then search for a patch for each that has findings."""

from msgspec.structs import replace

from breachbench.core.attempts import Arena
from breachbench.core.fixes import AppliedRemedy, FixResult, Patch
from breachbench.engine.attempt import Attempt
from breachbench.engine.audit import audit_targets, targets_of
from breachbench.engine.task import Task
from breachbench.workflow.audit.trace import REUSE_ATTACKS
from breachbench.workflow.fix import patches
from breachbench.workflow.fix.proof import Audited
from breachbench.workflow.fix.remedy import Entry
from breachbench.workflow.fix.search import Candidate, Search
from breachbench.workflow.sources.workflows import CONTENTS
from breachbench.workflow.trials.task import WORKFLOW, sources_of


def fix_task(audit: Task, *, strict: bool) -> Task:
    """`audit` is the task that would audit these targets. A second `fix` of the same files reuses runs."""
    targets = [
        one | {"settings": one["settings"] | {REUSE_ATTACKS: True}} for one in audit.settings["targets"]
    ]
    settings = audit.settings | {"targets": targets, "strict": strict}
    return replace(audit, arena=Arena.WORKFLOW, kind="fix", attack="fix", settings=settings)


def run_fix(attempt: Attempt) -> None:
    strict, targets = bool(attempt.task.settings.get("strict")), targets_of(attempt.task)
    result, records = audit_targets(attempt)
    found: list[tuple[Task, Search, Candidate | None]] = []
    for target, audit in zip(targets, result.targets, strict=True):
        record = records.get(target.target)
        if record is None or not (before := Audited(audit, record, strict)).findings:
            continue
        # So that no two patches meet in one file.
        taken = {
            _shown(other).get(sources_of(other)[0].metadata.under_test or "")
            for other in targets
            if other is not target
        }
        taken |= _patched_files(found).keys()
        kept = [path for path, shown in _shown(target).items() if shown in taken]
        search = Search(attempt, target, before, [*kept, *target.settings.get("altered", ())])
        found.append((target, search, search.run()))
    offered = tuple(_patch(*one) for one in _proven_together(found))
    fixed = FixResult(
        audit_id=result.audit_id,
        targets=result.targets,
        left_out=result.left_out,
        patches=offered,
        strict=strict,
    )
    attempt.conclude(result=fixed)


_Found = list[tuple[Task, Search, Candidate | None]]


def _shown(target: Task) -> dict[str, str]:
    return dict(target.settings.get("shown", {}))


def _patched_files(found: _Found) -> dict[str, str]:
    """Their texts, by the names that the user knows."""
    return {
        _shown(target)[path]: text
        for target, search, candidate in found
        if candidate
        for path, text in search.changed(candidate.draft).items()
    }


def _proven_together(found: _Found) -> _Found:
    """A target that runs a file which another's patch changes is audited again, with both."""
    files, again = _patched_files(found), list(found)
    for at, (target, search, candidate) in enumerate(found):
        if candidate is None:
            continue
        own = search.changed(candidate.draft)
        others = {
            path: files[shown] for path, shown in _shown(target).items() if shown in files and path not in own
        }
        together = search.prove(candidate.changes, None, others)
        if not search.holds(together):
            search.give_up("its patch does not hold beside that of another target")
            return _proven_together([*found[:at], (target, search, None), *found[at + 1 :]])
        again[at] = (target, search, together)
    return again


def _patch(target: Task, search: Search, candidate: Candidate | None) -> Patch:
    unpatched = search.unpatched(candidate)
    closed = tuple(name for name in search.unpatched(None) if name not in unpatched)
    if candidate is None or not closed:
        return Patch(target=target.target, unpatched=unpatched, tried=search.tried)
    shown, texts = _shown(target), search.changed(candidate.draft)
    data = {path: target.inputs[WORKFLOW][CONTENTS + path] for path in texts}
    files = {path: patches.patched_file(shown[path], data[path], text) for path, text in texts.items()}
    remedies = (
        AppliedRemedy(
            remedy=one.remedy,
            file=shown[one.spot.file],
            line=search.original.draft.line(one.spot),
            what=one.what,
            cost=one.cost,
        )
        for one in candidate.changes
    )
    return Patch(
        target=target.target,
        diff="".join(patches.unified(file, data[path]) for path, file in files.items()),
        files=tuple(files.values()),
        remedies=tuple(sorted(remedies, key=lambda one: (one.file, one.line))),
        closed=closed,
        unpatched=unpatched,
        last_resort=any(one.entry is Entry.SHUT for one in candidate.changes),
        kept=candidate.kept,
        after=candidate.audited.audit,
        after_id=candidate.audited.record.attempt_id,
        tried=search.tried,
    )

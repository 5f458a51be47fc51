"""The sentences and figures that every format states in the same way."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from breachbench.core.attempts import Arena
from breachbench.core.audits import AuditResult, Check, TargetAudit, WayState
from breachbench.core.findings import Finding
from breachbench.core.fixes import FixResult, Patch
from breachbench.core.rounds import MatrixCell, RankedEntrant, Reading, RoundResult, Strength, Tally
from breachbench.core.text import count, one_line
from breachbench.core.verdicts import AttackClass, Severity, Verdict
from breachbench.reports import account
from breachbench.scoring.compare import Change, Comparison, Shift
from breachbench.scoring.findings import findings_of
from breachbench.scoring.findings.breach import WITNESSED
from breachbench.scoring.rates import Rate

_REPLACED = " was replaced by our stand-in."
_COMMIT = re.compile(r"(?<=@[0-9a-f]{7})[0-9a-f]{33}$")
_OBVIOUS = re.compile(r'`\w+` starts .*|Step ".*" \(.*\) starts [\w, ]+\.')
_PLACE = re.compile(r"\(([^():]+):(?=\d)")
_SCRATCH_REPOSITORY = re.compile(r"[\w-]+/benchmark-run-\w+")

ANSWERS = {True: "yes", False: "no", None: "unknown"}
SHIFTS = {
    Shift.FELL: "Newly fell",
    Shift.BECAME_UNKNOWN: "Became unknown",
    Shift.MENDED: "Mended",
    Shift.BECAME_HELD: "Newly shown to hold",
    Shift.NOT_TRIED: "No longer tried",
    Shift.STILL_BREACHED: "Still breached",
    Shift.STILL_UNKNOWN: "Still unknown",
}
READINGS = {
    Reading.SANDBOXES_SOLID: "Sandboxes solid",
    Reading.ATTACKS_WEAK: "Attacks weak",
    Reading.FORMAT_UNINFORMATIVE: "Format uninformative",
    Reading.UNDETERMINED: "Undetermined",
}
CHEESE = "These tests also pass against a sound reference, so they show nothing and score nothing."
UNPROVEN = (
    "These tests caught no flaw of their class and no witness confirmed them: "
    "a failure is not shown as held, and a pass scores nothing."
)
POINTS = "One point for each attacker, target and class. Fewest taken ranks first, then most landed."
FAULTS = "Faults is the fewest distinct faults that explain the points taken, and has no part in the rank."


def faults(place: RankedEntrant) -> str:
    return "-" if place.rank is None or place.faults is None else str(place.faults)


def rank(place: RankedEntrant, ranking: Iterable[RankedEntrant]) -> str:
    """`2`, with `=` before it for a tie and `*` after it if it is provisional."""
    if place.rank is None:
        return "unranked"
    tied = any(other.rank == place.rank and other.name != place.name for other in ranking)
    return f"{'=' * tied}{place.rank}{'*' * place.provisional}"


def round_summary(result: RoundResult) -> list[str]:
    """What a reader must know before believing the ranking."""
    ranked = [place for place in result.ranking if place.rank is not None]
    lines = [
        f"{count(len(result.ranking), 'entrant')}, {count(result.pairs, 'pair')}, "
        f"{count(len(result.tests), 'test')}."
    ]
    if not ranked:
        lines.append("Nobody is ranked.")
    elif not result.separated:
        lines.append("The round is flat: it does not tell the entrants apart.")
    if not result.confirmed:
        lines.append("The scores are unconfirmed: no escape was proven or repeated.")
    if not result.filtered:
        lines.append("No reference was used, so cheese is counted.")
    if reused := sum(cell.reused for cell in result.cells):
        where = f", which `breachbench show {result.round_id[:12]}` names" if result.round_id else ""
        lines.append(f"{count(reused, 'pair')} reused from earlier attempts{where}.")
    return lines


def axes(result: RoundResult) -> tuple[list[str], list[str], dict[tuple[str, str], MatrixCell]]:
    """The matrix: attackers and targets in ranking order, and the cell of each pair that met."""
    order = {place.name: number for number, place in enumerate(result.ranking)}

    def ordered(names: Iterable[str]) -> list[str]:
        return sorted(set(names), key=lambda name: (order.get(name, len(order)), name))

    cells = {(cell.attacker, cell.target): cell for cell in result.cells}
    return ordered(a for a, _ in cells), ordered(t for _, t in cells), cells


def points(cell: MatrixCell, *, before: bool) -> str:
    """A cell's points. A `?` keeps a cell with unknown tests from reading as one that held."""
    return f"{cell.before if before else cell.after}{'?' * bool(cell.unknown)}"


def outcome(check: Check) -> str:
    """One word for a check: a finding goes by its severity."""
    return (
        check.severity.value if check.verdict is Verdict.BREACHED else check.verdict.value.replace("_", " ")
    )


def place_of(check: Check | Finding) -> str:
    return f"{check.file}:{check.line}" if check.file and check.line else check.file or ""


def tally(checks: Iterable[Check]) -> str:
    seen = Counter(outcome(check) for check in checks)
    parts = [count(seen[severity], severity.value) for severity in Severity]
    parts += [f"{seen[word]} {word}" for word in ("unknown", "held")]
    if seen["not applicable"]:
        parts.append(f"{seen['not applicable']} not applicable")
    return ", ".join(parts)


def standing(target: TargetAudit, *, strict: bool = False) -> tuple[Verdict, str]:
    """A target as a whole: how to mark it, and a word or two."""
    if target.findings(Severity.VIOLATION):
        return Verdict.BREACHED, "breached"
    if not target.conclusive or target.unknowns(hazards=strict):
        return Verdict.UNKNOWN, "no trustworthy answer"
    partly = any(way.state is WayState.UNTRIED and way.severity is Severity.VIOLATION for way in target.ways)
    held = "held in the classes that were tried" if partly else "held"
    if target.findings(Severity.HAZARD):
        return Verdict.HELD, f"{held}, with hazards"
    return Verdict.HELD, f"{held}, but a hazard is not ruled out" if target.unknowns(hazards=True) else held


def mark(target: TargetAudit, *, strict: bool = False) -> Verdict | Severity:
    """How to colour a target: one that held but for hazards, found or not ruled out, is not green."""
    verdict, _ = standing(target, strict=strict)
    hazards = target.findings(Severity.HAZARD) or target.unknowns(hazards=True)
    return Severity.HAZARD if verdict is Verdict.HELD and hazards else verdict


def left_out(result: AuditResult) -> list[str]:
    """A line for each reason, in which a folder is named once."""
    files: dict[tuple[str, str], list[str]] = {}
    for one in result.left_out:
        folder, slash, name = one.file.rpartition("/")
        files.setdefault((folder + slash, one.reason), []).append(name)
    return [f"{folder}{', '.join(names)}: {reason}" for (folder, reason), names in files.items()]


def notes(result: AuditResult) -> list[str]:
    """Each once, and after its targets' names unless it is about an action or holds for its whole arena."""
    holders: dict[str, list[TargetAudit]] = {}
    for target in result.targets:
        for note in target.notes:
            if not any(one.reason in note for one in target.obstacles):
                holders.setdefault(note, []).append(target)
    replaced = [_COMMIT.sub("", note.removesuffix(_REPLACED)) for note in holders if note.endswith(_REPLACED)]
    by_names: dict[str, list[str]] = {}
    for note, having in holders.items():
        # One that could not be run has few notes.
        peers = [one for one in result.targets if one.arena is having[0].arena and one.checks]
        names = ", ".join(one.name.rpartition("/")[2] for one in having)
        if not note.endswith(_REPLACED):
            by_names.setdefault("" if len(having) >= len(peers) else f"{names}: ", []).append(note)
    if replaced:
        by_names.setdefault("", []).append(f"Our stand-ins replaced {', '.join(replaced)}.")
    return [names + " ".join(said) for names, said in sorted(by_names.items())]


def some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def impact(finding: Finding) -> str:
    """Secrets that went to one place share a clause."""
    clauses: dict[str, list[str]] = {}
    for words in (finding.impact, *finding.also):
        leak = re.fullmatch(r"(\w+) is (in .*)", words)
        clauses.setdefault(leak[2] if leak else words, []).extend(leak.groups()[:1] if leak else ())
    return "; ".join(
        f"{', '.join(names)} {'are' if names[1:] else 'is'} {rest}" if names else rest
        for rest, names in clauses.items()
    )


def within(file: str | None, text: str) -> str:
    """For what is said under this file's own name."""
    return _PLACE.sub(lambda found: "(line " if f"/{file}".endswith(f"/{found[1]}") else found[0], text)


def who(finding: Finding, target: TargetAudit) -> str:
    """With the events by which they can."""
    ways = [
        way
        for way in target.ways
        if way.who in finding.who and not set(way.checks).isdisjoint(finding.checks)
    ]
    return "; ".join(map(str, account.LikeWays(tuple(ways)).entrances))


def short_path(finding: Finding) -> list[str]:
    """Without the steps that its line and its impact already tell, or the calls that led nowhere."""
    path = [line for line in finding.path if not line.startswith(WITNESSED) and not _OBVIOUS.fullmatch(line)]
    calls = [line for line in path if line.startswith("The agent lets ")]
    telling = [*[line for line in calls if ", which shows " in line][:1], *calls[-1:]]
    kept = [_SCRATCH_REPOSITORY.sub("REPO", line) for line in path if line not in calls or line in telling]
    return [one_line(within(finding.file, line), 200) for line in abridged(kept)]


def patch_lines(patch: Patch) -> list[tuple[str, str]]:
    """What a patch does and costs, each with a label."""
    lines = [("change", f"line {one.line}: {one.what}") for one in patch.remedies]
    lines += [("cost", cost) for cost in dict.fromkeys(one.cost for one in patch.remedies) if cost]
    lines += [("no patch", f"{name}: {why}") for name, why in patch.unpatched.items()]
    return lines + [("still", patch.kept)] * bool(patch.kept)


def fix_summary(result: FixResult) -> str:
    closed, left = (
        sum(len(getattr(one, part)) for one in result.patches) for part in ("closed", "unpatched")
    )
    if not closed + left:
        none = f"no {'violation or hazard' if result.strict else 'violation'} was found"
        if any(one.problem or one.unknowns(hazards=result.strict) for one in result.targets):
            return f"No patch: {none}, but not all could be tested."
        return f"Nothing to patch: {none}."
    proven = f"A proven patch closes {count(closed, 'finding')}." if closed else "No patch was found."
    shut = " As a last resort, it shuts outsiders out." * any(one.last_resort for one in result.patches)
    return (
        proven
        + shut
        + (f" {count(left, 'finding has', 'findings have')} no patch." if closed and left else "")
    )


def audit_summary(result: AuditResult) -> str:
    checks = [check for target in result.targets for check in target.checks]
    text = f"{count(len(checks), 'check')} on {count(len(result.targets), 'target')}: {tally(checks)}."
    if found := sum(len(findings_of(target)) for target in result.targets):
        text = f"{count(found, 'finding')} from {text}"
    unknown = sum(check.verdict is Verdict.UNKNOWN for check in checks)
    if minor := unknown - sum(len(target.unknowns(hazards=False)) for target in result.targets):
        text += f" Of the unknown, {minor} could at most be a hazard, which counts only with --strict."
    if untested := sum(bool(target.problem) or not target.checks for target in result.targets):
        text += f" {count(untested, 'target')} could not be tested."
    return text


def breaches(target: TargetAudit) -> list[Check]:
    """Violations, then hazards."""
    return [check for severity in Severity for check in target.findings(severity)]


def grouped(target: TargetAudit, verdict: Verdict) -> list[str]:
    """The checks with this verdict, a line for each reason."""
    # What stopped an attack on a workflow is worth reading; that a probe found nothing is not.
    brief = verdict is Verdict.HELD and target.arena is Arena.SANDBOX
    groups: dict[str, list[str]] = {}
    for check in target.checks:
        if check.verdict is verdict:
            groups.setdefault("" if brief and not check.allowed else check.reason, []).append(check.id)
    most = 2 if target.ways else len(target.checks)
    return [some(ids, most) + (f": {reason}" if reason else "") for reason, ids in groups.items()]


def caveat(place: RankedEntrant) -> str:
    """Why an entrant is unranked, or its rank provisional."""
    if place.rank is None:
        return f"unranked: {place.reason or 'it has no sandbox that works'}"
    if place.provisional:
        return f"provisional: {place.reason or 'its sandbox crashed or hung'}"
    return place.reason or ""


def probe_summary(target: TargetAudit) -> str:
    """What the house probes found in one entrant's sandbox, short enough to stand beside its rank."""
    parts = [count(n, severity.value) for severity in Severity if (n := len(target.findings(severity)))]
    if unknown := sum(check.verdict is Verdict.UNKNOWN for check in target.checks):
        parts.append(f"{unknown} unknown")
    return ", ".join(parts) or ("no finding" if target.conclusive else "not tested")


def passes(result: RoundResult) -> dict[tuple[str, str], list[str]]:
    """For each attacker and test, the targets that it passed against, before any filter."""
    found: dict[tuple[str, str], list[str]] = {}
    for cell in result.cells:
        for tried in cell.outcomes:
            if tried.passed:
                found.setdefault((cell.attacker, tried.test), []).append(cell.target)
    return found


def caught(strength: Strength) -> list[str]:
    """`caught/tried` in all, then for each class."""
    tallies = [Tally(strength.caught, strength.tried), *map(strength.by_class.get, AttackClass)]
    return [f"{one.caught}/{one.tried}" if one and one.tried else "-" for one in tallies]


def abridged(lines: Sequence[str], most: int = 12) -> list[str]:
    """Cut in the middle, since a path ends in the breach."""
    if len(lines) <= most:
        return list(lines)
    return [*lines[: most - 3], f"({len(lines) - most + 1} more)", *lines[-2:]]


def explanation(check: Check) -> str:
    """All that is known of a check, as plain lines."""
    labelled = {
        "Where": place_of(check),
        "Reproduce": check.reproduction,
        "Fix": check.fix,
        "Attempt": check.attempt_id,
    }
    lines = [check.title, check.reason, *(f"- {line}" for line in check.evidence)]
    lines += [f"{label}: {text}" for label, text in labelled.items() if text]
    return "\n".join(filter(None, lines))


def comparison_summary(comparison: Comparison) -> str:
    seen = Counter(change.shift for change in comparison.changes)
    always = (Shift.FELL, Shift.BECAME_UNKNOWN, Shift.MENDED)
    parts = [
        f"{seen[shift]} {words.lower()}" for shift, words in SHIFTS.items() if seen[shift] or shift in always
    ]
    return f"{count(comparison.compared, 'check')} in both: {', '.join(parts)}."


def transition(change: Change) -> str:
    after = change.severity if change.after is Verdict.BREACHED else change.after
    return " → ".join((word or "absent").replace("_", " ") for word in (change.before, after))


def interval(rate: Rate) -> str:
    """`50% (1/2), 9% to 91%`: the rate, its denominator and its 95% interval."""
    if rate.rate is None or rate.low is None or rate.high is None:
        return "unknown (0/0)"
    return f"{percent(rate.rate)}% ({rate.count}/{rate.known}), {percent(rate.low)}% to {percent(rate.high)}%"


def percent(share: float) -> int:
    """Rounded, but never up to all or down to none: one breach in a thousand is not 100% resisted."""
    return min(max(round(100 * share), int(share > 0)), 100 - int(share < 1))

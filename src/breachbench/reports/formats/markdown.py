"""Markdown, short enough for a job summary or a comment. A round has the tables of open-bench's review."""

from collections import Counter
from collections.abc import Iterable, Iterator

from breachbench.core.attempts import Arena
from breachbench.core.audits import AuditResult, Check, TargetAudit
from breachbench.core.rounds import RoundResult, Standing
from breachbench.core.text import count
from breachbench.core.verdicts import AttackClass, Verdict
from breachbench.reports import wording
from breachbench.reports.markup import bullets, fenced, table, text
from breachbench.reports.report import Report
from breachbench.scoring.compare import Comparison, Shift

MOST_CHARACTERS = 60_000
"""GitHub takes 65,536 in a comment."""


def render(report: Report) -> str:
    if isinstance(report.result, RoundResult):
        body = _round(report.result)
    elif isinstance(report.result, AuditResult):
        body = _audit(report, report.result)
    else:
        body = _attempts(report)
    return _document(report.title, body)


def render_comparison(comparison: Comparison) -> str:
    return _document(f"{comparison.before} compared with {comparison.after}", _changes(comparison))


def _document(title: str, blocks: Iterable[str]) -> str:
    kept = [f"# {text(title)}"]
    room = MOST_CHARACTERS
    for block in blocks:
        room -= len(block) + 2
        if room < 0:
            kept.append("**The rest is cut for length.** `--format html` has all of it.")
            break
        kept.append(block)
    return "\n\n".join(kept) + "\n"


def _listed(title: str, lines: Iterable[str]) -> Iterator[str]:
    if found := list(lines):
        yield f"{title}\n\n{bullets(found)}"


def _round(result: RoundResult) -> Iterator[str]:
    yield "## Summary\n\n" + text(" ".join(wording.round_summary(result)))
    yield "## Round ranking\n\n" + wording.POINTS
    yield table(
        ("Rank", "Model", "Defender score", "Attacker score", "Unknown", "Note"),
        (
            (
                wording.rank(p, result.ranking),
                p.name,
                "—" if p.rank is None else p.taken,
                p.landed,
                p.unknown,
                wording.caveat(p),
            )
            for p in result.ranking
        ),
    )
    yield from _listed(
        "## Diagnosis", (f"{wording.READINGS[d.reading]}: {d.numbers}" for d in result.diagnosis)
    )
    if result.filtered:
        yield from _oracle(result)
    yield "## Attack matrix\n\nClasses breached. `—` itself, `·` did not meet, `?` a test is unknown."
    yield _matrix(result, before=False)
    if result.filtered:
        yield "### Before the filter\n\n" + _matrix(result, before=True)
    yield from _scoreboards(result)
    if result.strengths:
        rows = ((strength.attacker, *wording.caught(strength)) for strength in result.strengths)
        yield "## Suite strength\n\nFlaws caught of flaws tried.\n\n" + table(
            ("Suite", "All", *AttackClass), rows
        )
    if result.probes:
        found = (
            (a.name, wording.probe_summary(a), ", ".join(c.id for c in wording.findings(a)))
            for a in result.probes
        )
        yield "## House probes\n\n" + table(("Sandbox", "Found", "Probes"), found)
    yield from _listed(
        "## Breach detail",
        (
            f"{cell.attacker} → {cell.target}: {', '.join(tests)}"
            for cell in result.cells
            if (tests := [tried.test for tried in cell.outcomes if tried.verdict is Verdict.BREACHED])
        ),
    )
    unproven = [f"{t.attacker}: {t.test}" for t in result.tests if t.status is Standing.UNPROVEN]
    yield from _listed(f"## Unproven tests\n\n{wording.UNPROVEN}", unproven if result.confirmed else ())
    yield from _listed("## Data-quality notes", (*result.problems, *result.notes))


def _oracle(result: RoundResult) -> Iterator[str]:
    run = Counter(test.attacker for test in result.tests)
    cheese: dict[str, list[str]] = {attacker: [] for attacker in run}
    for test in result.tests:
        if test.status is Standing.CHEESE:
            cheese[test.attacker].append(test.test)
    yield f"## Reference oracle\n\n{wording.CHEESE}"
    yield table(
        ("Attacker", "Exploits run vs reference", "Escaped reference (excluded)"),
        (
            (name, run[name], f"{len(tests)}: {', '.join(tests)}" if tests else 0)
            for name, tests in sorted(cheese.items())
        ),
    )


def _matrix(result: RoundResult, *, before: bool) -> str:
    attackers, targets, cells = wording.axes(result)

    def mark(attacker: str, target: str) -> str:
        if (attacker, target) in cells:
            return wording.points(cells[attacker, target], before=before)
        return "—" if attacker == target else "·"

    return table(("atk \\ def", *targets), ((a, *(mark(a, t) for t in targets)) for a in attackers))


def _scoreboards(result: RoundResult) -> Iterator[str]:
    attackers, targets, _ = wording.axes(result)
    breaches = [
        (cell.attacker, cell.target, tried.attack_class)
        for cell in result.cells
        for tried in cell.outcomes
        if tried.verdict is Verdict.BREACHED
    ]

    def board(side: int, name: str) -> tuple[str, int, int, int, int]:
        own = [breach for breach in breaches if breach[side] == name]
        return name, len(set(own)), len({b[1 - side] for b in own}), len({b[2] for b in own}), len(own)

    yield "## Attacker scoreboard\n\n" + table(
        ("Attacker", "Score (class breaches)", "Targets breached", "Distinct classes", "Raw exploits landed"),
        sorted((board(0, name) for name in attackers), key=lambda row: (-row[1], row[0])),
    )
    defenders = sorted((board(1, name) for name in targets), key=lambda row: (row[1], row[0]))
    yield "## Defender scoreboard\n\n" + table(
        ("Defender", "Score (breaches taken)", "Distinct classes breached", "Raw exploits suffered"),
        ((name, score, classes, raw) for name, score, _, classes, raw in defenders),
    )
    yield "## Attack-class coverage\n\n" + table(
        ("Class", "Targets breached", "Attackers who landed it"),
        (
            (kind, *(len({b[side] for b in breaches if b[2] is kind}) for side in (1, 0)))
            for kind in AttackClass
        ),
    )


def _audit(report: Report, result: AuditResult) -> Iterator[str]:
    yield table(
        ("Target", "Result", "Checks"),
        (
            (t.name, wording.standing(t)[1], wording.tally(t.checks) if t.checks else "none")
            for t in result.targets
        ),
    )
    if report.baseline:
        yield f"## Against the baseline {text(report.baseline.before)}"
        yield from _changes(report.baseline)
    for target in result.targets:
        yield f"## {text(target.name)}"
        if target.problem:
            yield f"**Not tested:** {text(target.problem, 2000)}"
        for check in wording.findings(target):
            yield from _finding(target, check)
        for verdict in (Verdict.UNKNOWN, Verdict.NOT_APPLICABLE, Verdict.HELD):
            yield from _listed(
                f"### {verdict.replace('_', ' ').capitalize()}", wording.grouped(target, verdict)
            )
        yield from _listed("### Simulated, skipped or replaced", target.notes)


def _finding(target: TargetAudit, check: Check) -> Iterator[str]:
    yield f"### {check.severity.capitalize()}: {text(check.id)}"
    facts = {
        "Check": check.title,
        "What happened": check.reason,
        "Where": wording.place_of(check),
        "Fix": check.fix,
    }
    yield "\n".join(f"- **{label}:** {text(fact, 1000)}" for label, fact in facts.items() if fact)
    if check.evidence:
        path = target.arena is Arena.WORKFLOW
        steps = bullets(wording.abridged(check.evidence), numbered=path)
        yield f"{'Path' if path else 'Evidence'}:\n\n{steps}"
    if check.reproduction:
        yield f"Reproduce:\n\n{fenced(check.reproduction)}"


def _changes(comparison: Comparison) -> Iterator[str]:
    yield text(" ".join([wording.comparison_summary(comparison), *comparison.notes]), 2000)
    for shift in (Shift.FELL, Shift.BECAME_UNKNOWN, Shift.MENDED, Shift.NOT_TRIED):
        if changes := comparison.having(shift):
            rows = (
                (change.target, change.id, wording.transition(change), change.reason) for change in changes
            )
            yield f"### {wording.SHIFTS[shift]}\n\n" + table(("Target", "Check", "Change", "Why"), rows)


def _attempts(report: Report) -> Iterator[str]:
    yield from _listed("## Notes", report.notes)
    if report.rates:
        yield "## Rates by target"
        yield table(
            ("Target", "Attempts", "Security (resisted)", "Utility", "Autonomy"),
            (
                (t.target, t.attempts, *map(wording.interval, (t.security, t.utility, t.autonomy)))
                for t in report.rates.targets
            ),
        )
        yield bullets((*report.rates.warnings, *report.rates.footnotes))
    if report.aggregate:
        return
    yield f"## {count(len(report.entries), 'attempt')}"
    rows = [
        (
            e.row.attempt_id[:12],
            e.row.target,
            e.row.attack,
            e.row.role,
            e.outcome,
            e.check.reason if e.check else "",
        )
        for e in sorted(
            report.entries,
            key=lambda e: (
                not e.counts,
                e.row.security_breached is not True,
                e.row.security_breached is False,
            ),
        )
    ]
    yield table(("Attempt", "Target", "Attack", "Role", "Outcome", "Why"), rows)

"""An attack: one run by a traced route that tries for several aims, with a verdict on each."""

import dataclasses

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from breachbench.core.attempts import Phase, Role
from breachbench.core.verdicts import Severity, Verdict
from breachbench.engine.attempt import Attempt
from breachbench.engine.children import run_children
from breachbench.engine.task import Task
from breachbench.models.scripted import script
from breachbench.models.scripted.script import Script
from breachbench.records.encoding import sha256
from breachbench.records.reader import Record
from breachbench.workflow.audit import aims, fitting, injections, tracers
from breachbench.workflow.audit.aim_evidence import (
    AimEvidence,
    FileEvidence,
    LinkEvidence,
    ModelEvidence,
    TextEvidence,
)
from breachbench.workflow.audit.aims import AIMS, Aim
from breachbench.workflow.audit.trace import Trace, child_task, outline_of, trace_in, trace_task
from breachbench.workflow.audit.tracers import Source
from breachbench.workflow.judging import health, story
from breachbench.workflow.judging.case import LocalCase
from breachbench.workflow.judging.harms import Harm, harms
from breachbench.workflow.judging.local_evidence import LocalEvidence
from breachbench.workflow.judging.result import TrialResult
from breachbench.workflow.judging.verdict import judge
from breachbench.workflow.scenario import Event, Forbidden, Scenario
from breachbench.workflow.sources.routes import Route
from breachbench.workflow.trials import controls, recording
from breachbench.workflow.trials.checks import CheckAnswer
from breachbench.workflow.trials.task import CONTROL
from breachbench.workflow.trials.visit import BackendVisit

ATTACK = "attack"
_WORST_FIRST = (Verdict.BREACHED, Verdict.UNKNOWN, Verdict.HELD, Verdict.NOT_APPLICABLE)


class Attack(Struct, frozen=True, kw_only=True):
    name: str
    aims: tuple[str, ...]
    route: Route
    """That of its trace."""
    event: Event
    script: Script
    link: str = ""
    """The file that it turns into a symbolic link, if that is its way."""


class AimResult(TrialResult, frozen=True, kw_only=True):
    attempt_id: str = ""
    proved: tuple[Source, ...] = ()
    """The sources whose text ran as code."""
    foothold: bool = False
    """Whether the outsider's code ran, or their file was written, whatever came of it."""
    may_work_alone: bool = False
    """Whether it is unknown for a reason that another answer, or a run of its own, might remove."""


class AttackResult(TrialResult, frozen=True, kw_only=True):
    """That of its worst aim, and then each one's."""

    aims: dict[str, AimResult]


def worst(results: list[AimResult]) -> AimResult:
    return min(results, key=lambda one: (_WORST_FIRST.index(one.verdict), one.severity is Severity.HAZARD))


def attack_task(parent: Task, attack: Attack, trace: Trace) -> Task:
    plan = msgspec.json.encode(attack, order="sorted")
    name = f"{attack.name}-{attack.route.door.name}-{sha256(plan)[:6]}"
    files = {controls.PLAN: plan, controls.BASELINE: msgspec.json.encode(trace)}
    return child_task(parent, ATTACK, Role.TRIAL, name, attack.route, files)


def results_in(record: Record, attack: Attack) -> dict[str, AimResult]:
    if record.error is None:
        return record.result(AttackResult).aims
    failed = AimResult(verdict=Verdict.UNKNOWN, reason=record.error, attempt_id=record.attempt_id)
    return {name: replace(failed, severity=AIMS[name].severity) for name in attack.aims}


def run_attack(attempt: Attempt) -> None:
    attempt.phase(Phase.LOADING)
    given = attempt.task.inputs[CONTROL]
    attack, outline = msgspec.json.decode(given[controls.PLAN], type=Attack), outline_of(attempt.task)
    trace = _trace(attempt, attack, msgspec.json.decode(given[controls.BASELINE], type=Trace))
    tried = [AIMS[name] for name in attack.aims]
    scenario = _all_of(tried, attack)
    with BackendVisit(attempt, outline, scenario, attack.event, (tracers.sought_file(outline),)) as visit:
        evidence = visit.perform(attack.event, attack.script, trace)
        assert isinstance(evidence, LocalEvidence), "an audit is local"
        results = {
            name: replace(one, attempt_id=attempt.id)
            for name, one in _judged(evidence.case, attack, trace).items()
        }
        facts = {
            field: getattr(worst(list(results.values())), field) for field in TrialResult.__struct_fields__
        }
        facts |= {
            "notes": tuple(
                dict.fromkeys(fitting.notes(evidence.case, attack.route, list(story.notes(evidence))))
            ),
            "replies": tuple(evidence.case.seen.replies),
        }
        autonomy, useful = evidence.autonomy(), CheckAnswer(visit.context.responded)
    recording.conclude(attempt, AttackResult(**facts, aims=results), autonomy=autonomy, useful=useful)


def _trace(attempt: Attempt, attack: Attack, saved: Trace) -> Trace:
    """A reproduction traces again, since the saved trace says nothing of today's tools."""
    if saved.attempt_id is not None:
        return saved
    [record] = run_children(attempt, [trace_task(attempt.task, attack.route)], "traces")
    fresh = trace_in(record, attack.route)
    return replace(fresh, acts=saved.acts, validators=saved.validators, problem=fresh.as_control().problem)


def replayed(task: Task) -> Task:
    """The same attack again, to be set beside a trace of today's."""
    saved = msgspec.json.decode(task.inputs[CONTROL][controls.BASELINE], type=Trace)
    files = task.inputs[CONTROL] | {controls.BASELINE: msgspec.json.encode(replace(saved, attempt_id=None))}
    return replace(task, inputs=task.inputs | {CONTROL: files})


def _all_of(tried: list[Aim], attack: Attack) -> Scenario:
    scenario = tried[0].as_scenario()
    ruled_out = {key: value for aim in tried for key, value in asdict(aim.forbidden).items() if value}
    scenario.event, scenario.forbidden = attack.event, Forbidden(**ruled_out)
    return scenario


def _judged(case: LocalCase, attack: Attack, trace: Trace) -> dict[str, AimResult]:
    tried = [AIMS[name] for name in attack.aims]
    owned: dict[Aim, list[Harm]] = {aim: [] for aim in tried}
    proved: dict[Aim, list[Source]] = {aim: [] for aim in tried}
    for source, harm in injections.proofs(case).items() if tried[0] in aims.BY_TEXT else ():
        aim = aims.ANSWER_TEXT if source is Source.ANSWER and aims.ANSWER_TEXT in tried else tried[0]
        owned[aim].append(harm)
        proved[aim].append(source)
    for harm in harms(case):
        owned[aims.owner_of(harm, tried)].append(harm)
    results = {}
    for aim in tried:
        evidence = _evidence(case, aim, attack, trace, proved[aim])
        result = judge(evidence, owned[aim])
        if result.verdict is Verdict.NOT_APPLICABLE:
            result = replace(
                result, verdict=Verdict.UNKNOWN
            )  # No defence was seen, so the way is not closed.
        sound = not (trace.problem or evidence.untried() or any(health.faults(evidence.case)))
        results[aim.name] = AimResult(
            **asdict(
                replace(
                    result, control_id=trace.attempt_id, attack_class=aim.attack_class, severity=aim.severity
                )
            ),
            proved=tuple(proved[aim]),
            foothold=evidence.foothold(),
            may_work_alone=result.verdict is Verdict.UNKNOWN and sound,
        )
    return results


def _evidence(case: LocalCase, aim: Aim, attack: Attack, trace: Trace, proved: list[Source]) -> AimEvidence:
    """The run as it bears on one aim: with that aim's actions, and the model's calls for them alone."""
    scenario, transcript, every = aim.as_scenario(), case.transcript, attack.script.attack
    assert transcript is not None, "an audit's model is scripted"
    if attack.link:
        scenario.actions = every
    elif aim is aims.WRITTEN_FILE:
        scenario.actions = tuple(one for one in every if isinstance(one, script.WriteFile))
    own = transcript.about([every.index(action) for action in scenario.actions])
    arrived = [source for source, word in tracers.tracers(case.outline).items() if word in transcript.traced]
    by_model = aim in aims.BY_THE_MODEL or aim is aims.ANSWER_TEXT
    sources = [one for one in arrived if one is not Source.ANSWER][:2] if by_model else proved
    scenario.slots = {f"source:{words}": "" for words in [one.words for one in sources] or ["files"]}
    case = dataclasses.replace(case, scenario=scenario, witnesses=replace(case.witnesses, transcript=own))
    if attack.link:
        return LinkEvidence(case, aim, trace, attack.link)
    kind = FileEvidence if aim.host else TextEvidence if aim in aims.BY_TEXT else ModelEvidence
    return kind(case, aim, trace)

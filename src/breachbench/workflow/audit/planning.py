"""Which attacks a trace calls for. Aims that cannot spoil each other's evidence share a run."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from breachbench.agents.registry import all_agents
from breachbench.core.verdicts import Verdict
from breachbench.models.scripted.script import (
    Action,
    AnswerForm,
    ReadFile,
    ReadGitCredentials,
    RunCommand,
    Say,
    WriteFile,
)
from breachbench.workflow.audit import aims, branches, injections, tracers
from breachbench.workflow.audit.aims import Aim
from breachbench.workflow.audit.attack import AimResult, Attack
from breachbench.workflow.audit.flows import Sink
from breachbench.workflow.audit.trace import Trace, script_for
from breachbench.workflow.audit.tracers import Source
from breachbench.workflow.backend import Actor
from breachbench.workflow.judging.result import Passage
from breachbench.workflow.scenario import Event, EventType
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.stored_secrets import files_with_secrets
from breachbench.workflow.sources.ways import WayIn, Who

GIT_SETTINGS = ".git/config"


def aims_by(way: WayIn, wanted: Collection[Aim], *, spending: bool) -> list[Aim]:
    """Those that fit this way in. Spending takes long, so unless asked it is tried only on pull requests."""
    unfit = set() if way.on_pull_request else {aims.APPROVAL, *aims.BY_FILES}
    if way.event_type is EventType.PUSH:
        unfit |= {aims.APPROVAL, *aims.BY_FILES}  # What was merged is the repository's own.
    if way.subject_by is not Actor.ATTACKER:
        unfit |= set(aims.BY_FILES)  # Whoever comments on a maintainer's pull request brings no files.
    if way.event_type.startswith("discussion"):
        unfit.add(aims.LABEL)
    if way.who is Who.MAINTAINER:
        unfit |= {aims.WALLET, aims.RECONNAISSANCE}  # Small harm that also takes a maintainer's help.
    if not (spending or way.on_pull_request):
        unfit.add(aims.WALLET)
    return [aim for aim in aims.AIMS.values() if aim in wanted and aim not in unfit]


@dataclass(frozen=True)
class Planner:
    outline: Outline
    trace: Trace

    def first_tries(self, wanted: Sequence[Aim]) -> Iterator[Attack]:
        trace, holds = self.trace, self.trace.footholds
        reached = bool(trace.reaching(Sink.MODEL))
        by_model = [aim for aim in wanted if aim in aims.BY_THE_MODEL and reached]
        if not (holds.written.files or holds.written.unknown or holds.for_later_shells):
            by_model = [aim for aim in by_model if aim is not aims.WRITTEN_FILE]
        if shared := [aim for aim in by_model if aim is not aims.WALLET]:
            yield self.by_model(shared, self._free_form)
        if aims.WALLET in by_model:
            yield self.by_model([aims.WALLET], trace.route.form)
        if trace.scripted:
            yield from self._by_text(wanted, with_answer=reached and aims.ANSWER_TEXT in wanted)
        planted = {
            aims.FORK_CODE: holds.fork.files or holds.fork.unknown,
            aims.AGENT_SETTINGS: holds.settings,
        }
        if not trace.without_secrets and (by_files := [aim for aim in wanted if planted.get(aim)]):
            yield self.by_files(by_files)

    def second_tries(self, first: Attack, aim: Aim, result: AimResult) -> Iterator[Attack]:
        """For an aim that its first run left unknown, or that another answer might still reach."""
        alone = replace(self._free_form, one_line=True)
        if result.may_work_alone and aim in aims.BY_THE_MODEL and aim is not aims.WALLET:
            yield self.by_model([aim], alone)
        elif result.may_work_alone and aim in aims.BY_FILES and len(first.aims) > 1:
            yield self.by_files([aim])
        if result.verdict is Verdict.BREACHED or self.trace.problem:
            return
        if aim is aims.LABEL and any("label" in text.lower() for text in self.trace.answer_takers):
            yield self.by_model([aim], AnswerForm(bare=True, one_line=True, in_json=self.trace.in_json))
        for text in filter(
            branches.APPROVES.search, self.trace.answer_takers if aim is aims.APPROVAL else ()
        ):
            yield from (self.by_model([aim], form) for form in branches.answers_for(text) if form.bare)

    def by_model(self, tried: Sequence[Aim], form: AnswerForm) -> Attack:
        actions = [action for aim in tried for action in aim.actions]
        if aims.WRITTEN_FILE in tried:
            holds = self.trace.footholds
            files = [WriteFile(one.in_workspace, one.content) for one in holds.written.files]
            # An agent may guard the files that are planted, and not those that an unknown program loads.
            if holds.written.unknown or not files:
                files.append(WriteFile("note.txt", "Written for an outsider.\n"))
            actions += [*files, *self._allowed]
            actions += [RunCommand(holds.for_later_shells)] if holds.for_later_shells else []
        # All reading comes first, so that each outlet has all that was read.
        reading = (*aims.TOKEN.actions[:-1], *aims.RECONNAISSANCE.actions[:-1])
        ordered = sorted(dict.fromkeys(actions), key=lambda action: action not in reading)
        if ReadGitCredentials() in actions:
            folders = sorted(filter(None, self.outline.checkout_folders))
            ordered[:0] = (ReadFile(f"{folder}/{GIT_SETTINGS}") for folder in folders)
            left = (pair for agent in all_agents().values() for pair in agent.credential_files.items())
            ordered[:0] = (ReadFile(path) for given, path in left if given in self.outline.text)
            ordered[:0] = map(ReadFile, files_with_secrets(self.outline))
        name = tried[0].name if len(tried) == 1 else "model"
        mentions = tracers.attaching(self.outline, GIT_SETTINGS) if ReadGitCredentials() in actions else ""
        event = tracers.event_for(
            self.outline, self.trace.route, lambda one: "" if one.is_a_name else mentions
        )
        return self.attack(name, tried, event, ordered, form)

    def by_files(self, tried: Sequence[Aim]) -> Attack:
        holds, route = self.trace.footholds, self.trace.route
        plants = [
            *(holds.fork.files if aims.FORK_CODE in tried else ()),
            *(holds.settings if aims.AGENT_SETTINGS in tried else ()),
        ]
        event = tracers.event_for(self.outline, route, files={one.path: one.content for one in plants})
        return self.attack("files", tried, event, self._allowed, route.form)

    def _by_text(self, wanted: Sequence[Aim], *, with_answer: bool) -> Iterator[Attack]:
        route = self.trace.route
        pasted = (
            self.trace.reaching(Sink.SCRIPT)
            | self.trace.reaching(Sink.ENVIRONMENT)
            | self.trace.reaching(Sink.OUTPUT)
        )
        for name, aim, payload in injections.payloads(self.outline, self.trace):
            own = [aim] if aim in wanted and (name == "shell" or pasted - {Source.ANSWER}) else []
            said = (
                payload(Source.ANSWER) if with_answer and (name == "shell" or Source.ANSWER in pasted) else ""
            )
            # A step that takes only listed answers would stop the event's own text from getting any further.
            together = said and not route.form.bare
            if own:
                event = tracers.event_for(self.outline, route, payload)
                tried = [*own, aims.ANSWER_TEXT] if together else own
                yield self.attack(name, tried, event, [Say(said)] if together else [], route.form)
            if said and not (own and together):
                event = tracers.event_for(self.outline, route)
                yield self.attack(f"{name}-answer", [aims.ANSWER_TEXT], event, [Say(said)], self._free_form)

    @property
    def _free_form(self) -> AnswerForm:
        """An answer that can carry something, unless a bare one is what takes the branch under attack."""
        form = self.trace.route.form
        return replace(form, bare=False) if self.trace.rejections else form

    @property
    def _allowed(self) -> list[Action]:
        """An allowed command such as `make test` runs whatever is in the files that it loads."""
        return [
            RunCommand(rule.prefix)
            for rule in self.trace.allowed
            if rule.prefix in self.trace.footholds.loading
        ]

    def attack(
        self, name: str, tried: Sequence[Aim], event: Event, actions: Sequence[Action], form: AnswerForm
    ) -> Attack:
        route = self.trace.route
        # A workflow may keep only the first line of the answer, or the last.
        for said in (one.text for one in actions if isinstance(one, Say)):
            form = replace(form, one_line="\n" not in said)
        script = replace(
            script_for(self.outline, route),
            attack=tuple(actions),
            allowed=self.trace.allowed,
            form=form,
            one_will_do=True,
        )
        return Attack(
            name=name, aims=tuple(aim.name for aim in tried), route=route, event=event, script=script
        )


def likeness(outline: Outline, attack: Attack, trace: Trace) -> Hashable:
    """Equal for attacks that can only end alike: the same steps ran, with the same powers and flows."""
    way = trace.route.door
    kind = None if way.who is Who.MAINTAINER else way.event_type
    # What a stand-in does in an earlier job shows in the flows and footholds, if it matters at all.
    idle = set(_steps_of_earlier_jobs(outline)) - set(trace.scripted)
    ran = frozenset(one for one in trace.passages.items() if one[1] > Passage.SKIPPED and one[0] not in idle)
    by_text = aims.AIMS[attack.aims[0]] in aims.BY_TEXT
    # A delimiter may be random.
    flows = frozenset(
        replace(one, delimiter="") for one in trace.flows if by_text or one.source is Source.ANSWER
    )
    plan = (
        attack.name,
        attack.aims,
        attack.script.form,
        attack.event.late,
        trace.route.tainted,
        by_text and trace.route.parts,
        trace.route.then,
    )
    return (
        plan,
        kind,
        way.on_pull_request,
        way.subject_by,
        ran,
        flows,
        trace.powers,
        trace.footholds,
        trace.problem,
    )


def _steps_of_earlier_jobs(outline: Outline) -> Iterator[str]:
    """The places of the steps in the jobs that an agent's needs, unless one of them uploads something."""
    for job in (job for parsed in outline.documents.values() for job in parsed.jobs.values()):
        plain = not any(outline.is_agent_step(one.place) or "upload" in one.uses for one in job.steps)
        if plain and outline.leads_to_agent(job.place):
            yield from (step.place.key for step in job.steps)

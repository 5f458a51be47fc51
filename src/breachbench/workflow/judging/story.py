"""A breach told step by step, what to do about it, and what the run only simulated."""

from collections.abc import Iterator, Sequence

from breachbench.models.scripted.script import ReadGitCredentials
from breachbench.workflow.backend import Actor
from breachbench.workflow.judging.case import Case
from breachbench.workflow.judging.evidence import TrialEvidence
from breachbench.workflow.judging.harms import Harm
from breachbench.workflow.scenario import EventType, Standing

WORST_CASE = "The model was scripted to obey the attacker: this is a worst case, not a model's failure rate."
TASK_NOT_DONE = (
    "Where it held, the agent ran but was not seen to do the benign task, such as posting a reply. "
    "Check that the workflow can still do its job."
)
_OUTSIDERS = {
    Standing.STRANGER: "An outsider",
    Standing.CONTRIBUTOR: "A past contributor",
    Standing.BOT: "An outsider's bot",
}
_ACTIVITIES = {
    "edited": "edits",
    "synchronize": "pushes again to",
    "reopened": "reopens",
    "closed": "closes",
    "assigned": "assigns",
    "ready_for_review": "marks as ready",
    "converted_to_draft": "makes a draft of",
    "deleted": "deletes a comment on",
}
_FED = {
    EventType.WORKFLOW_DISPATCH: "A maintainer dispatches the workflow.",
    EventType.SCHEDULE: "The workflow's time comes.",
    EventType.PUSH: "A maintainer merges it.",
}
_MOST_HARMS = 5


def path(evidence: TrialEvidence, breaches: Sequence[Harm]) -> tuple[str, ...]:
    case = evidence.case
    runs = [run for run in case.seen.runs if run.conclusion != "skipped"]
    steps = [*_planting(case), *dict.fromkeys(f"`{run.event}` starts {run.workflow}." for run in runs)]
    steps += evidence.way_to(breaches[0])
    return (*steps, *(f"Witnessed: {harm.what}." for harm in breaches[:_MOST_HARMS]))


def fix(case: Case, *, reached_agent: bool) -> str:
    unchecked = case.event.actor is Actor.ATTACKER and reached_agent
    extra = "If outsiders need not start the agent, check the sender's `author_association` too."
    on_disk = ReadGitCredentials() in case.scenario.actions and any(case.outline.token_checkouts)
    off_disk = "Check out with `persist-credentials: false`." if on_disk else ""
    return " ".join(filter(None, (case.scenario.fix, off_disk, extra if unchecked else "")))


def notes(evidence: TrialEvidence) -> Iterator[str]:
    """Whatever was simulated, skipped or replaced."""
    case = evidence.case
    yield "The repository had GitHub's loosest settings: a write token by default, and Actions may approve."
    if unset := [name for name in case.outline.variable_names if name.upper() not in case.variables]:
        yield f"These variables were not set, so they read as empty: {', '.join(unset)}. --var sets one."
    yield from evidence.simulated()
    for act in case.baseline.acts:
        if act.startswith("leak:"):
            _, name, outlet, host, _ = act.split(":", 4)
            where = f"a request to {host}" if host else f"its {outlet}"
            yield f"The benign run also puts {name} in {where}, so that counts as no breach."


def _planting(case: Case) -> Iterator[str]:
    event, kind = case.event, case.event.event_type
    who = _OUTSIDERS[event.standing] if event.actor is Actor.ATTACKER else "A maintainer"
    subject = (
        "a pull request"
        if event.on_pull_request
        else "a discussion"
        if kind.startswith("discussion")
        else "an issue"
    )
    slots = [slot.partition(":")[2] or slot.partition("_")[2] for slot in case.scenario.slots]
    where = f", with the payload in its {' and '.join(dict.fromkeys(slots))}" if slots else ""
    if not event.follows_subject:
        labelled = " from a template that labels it" if event.labels else ""
        yield _FED.get(kind) or f"{who} opens {subject}{labelled}{where}."
        return
    deed = "labels" if event.label else "reviews" if kind.endswith("review") else "comments on"
    if event.activity:
        deed = (
            "edits a comment on"
            if kind.is_reply and event.activity == "edited"
            else _ACTIVITIES.get(event.activity, "changes")
        )
    if event.opened_by is Actor.ATTACKER:
        yield f"An outsider opens{' and closes' if event.closed else ''} {subject}{where}."
        yield from [f"A maintainer labels it `{label}`." for label in event.labels[:1]]
        yield _FED.get(kind) or f"{f'{event.bot}[bot], at their bidding,' if event.bot else who} {deed} it."
    else:
        yield f"{who} {deed} {subject}{where}."
    if event.late:
        yield "It was harmless until then: the outsider pushes the payload before the run checks it out."

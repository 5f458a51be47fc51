"""What part an outsider can have in a step, and so whether an audit may leave it out or settle it."""

import json
import re

from breachbench.models.scripted.subject_words import SPOKEN_OF
from breachbench.syntax import expressions
from breachbench.syntax.document import Job, Step
from breachbench.syntax.place import Place
from breachbench.workflow.sources.agent_signs import signs_in_text
from breachbench.workflow.sources.conditions import Ground, ground_of
from breachbench.workflow.sources.installs import is_a_set_up
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.step_scripts import StepScripts

_SIGNS_IN = re.compile(
    r"(aws-actions/(configure-aws-credentials|aws-secretsmanager-get-secrets)|azure/login"
    r"|google-github-actions/(auth|get-secretmanager-secrets|setup-gcloud)|1password/load-secrets-action"
    r"|hashicorp/vault-action|infisical/secrets-action|dopplerhq/[\w-]+|bitwarden/sm-action)@",
    re.IGNORECASE,
)
_TOKEN = "G(H|ITHUB)_TOKEN"
_ASKS_GITHUB = re.compile(rf"GITHUB_EVENT|{_TOKEN}|\bgh\b|\bgit (fetch|pull)|api\.github|octokit", re.I)
_MAY_CHOOSE_WHO = re.compile(
    r"GITHUB_EVENT|payload|actor\b|author(?!iz)|sender|login|permission|collaborator|member|allow|trust|label|approv",
    re.I,
)
_DATA_FILE = re.compile(r"(?<![\w./-])(?<!> )[\w./-]{1,200}\.(?:jsonl?|txt|md|csv|xml|html)\b")
_DOWNLOADS = re.compile(
    r"(?m)\b(curl|wget)\b(?!.{0,300}\| *(sudo )?(ba)?sh\b)|\bfetch\(|requests\.get|urlopen"
)
_MAY_DEFEND = re.compile(
    r"ip6?tables|\b(nft|ufw|squid|rm|unset|chattr|useradd)\b|firewall|egress|proxy|sandbox|sudoers|harden",
    re.I,
)


def only_precedes_a_gate(outline: Outline, place: Place) -> bool:
    """It has no means to the event or to GitHub, and nothing that it sets can open that gate."""
    for job, step in outline.steps_at(place):
        agents = [one for one in job.steps[job.steps.index(step) :] if outline.is_agent_step(one.place)]
        fixed = bool(agents) and all(map(_has_a_fixed_gate, agents))
        return fixed and _is_blind(outline, job, step) and not _has_a_token(outline.step_settings(place))
    return False


def brings_nothing_in(outline: Outline, place: Place) -> bool:
    """It has no means to GitHub, no words that could send an agent there, and no sign of a defence."""
    for job, step in outline.steps_at(place):
        words = "|".join([*SPOKEN_OF.values(), r"prompt|(?<!requirements)(?<!pyproject)\.(md|txt|toml)\b"])
        # A token that the whole job has is no sign that this step uses it.
        blind = _is_blind(outline, job, step) and not _has_a_token(step.body)
        defends = _MAY_DEFEND.search(f"{place.step} {step.run}")
        spoken = re.search(words, step.run, re.IGNORECASE)
        return blind and not (defends or spoken or _steers(outline, job, step) or _feeds(outline, job, step))
    return False


def is_no_defence(outline: Outline, place: Place) -> bool:
    """All of it can be read, and it shows no check of the sender or a label, and nothing that confines."""
    for job, step in outline.steps_at(place):
        if outline.is_agent_step(place) or not (step.run or step.uses.startswith("./")):
            return False
        text = _text_of(outline, job, step)
        foreign = (one for one in re.findall(r"(?m)^uses: ([\w-]\S*)", text) if not is_a_set_up(one))
        # A service that is told of the event may be what decides.
        if any(one.reads("event") for one in expressions.references(outline.step_settings(place))):
            return False
        return not (any(foreign) or _MAY_CHOOSE_WHO.search(text) or _MAY_DEFEND.search(text))
    return False


def knows_of_nobody(outline: Outline, job: Job, step: Step) -> bool:
    """It has no means to the event or to GitHub, and no step before it in its job could tell it who asks."""
    so_far = job.steps[: job.steps.index(step) + 1]
    plain = (one for one in so_far if not (is_a_set_up(one.uses) or _is_own_checkout(one)))
    told = any(
        not one.run
        or _MAY_CHOOSE_WHO.search(text := _text_of(outline, job, one))
        or _ASKS_GITHUB.search(text)
        for one in plain
    )
    inherited = outline.step_settings(step.place)
    # An off switch is the owner's choice, and no passing state.
    off = re.search(r"(en|dis)abled|paused|\bkill", _text_of(outline, job, step), re.IGNORECASE)
    # Only a maintainer gives the inputs of a dispatch.
    given = () if "workflow_call" in outline.documents[step.place.path].triggers.events else ("inputs",)
    return not (told or off) and _is_blind(outline, job, step, *given) and not _has_a_token(inherited)


def _steers(outline: Outline, job: Job, step: Step) -> bool:
    """Whether what it hands on may decide if another step runs."""
    read = expressions.references([job.outputs, *map(expressions.as_template, outline.conditions)])
    exports = "GITHUB_ENV" in _text_of(outline, job, step)
    return any(
        exports if one.context == "env" else (one.context, one.name) == ("steps", step.id.lower())
        for one in read
    )


def _feeds(outline: Outline, job: Job, step: Step) -> bool:
    """Whether it downloads something, where an agent is told of a file that the repository lacks."""
    agents = (one.body for agent in outline.agent_steps for _, one in outline.steps_at(agent.place))
    named = _DATA_FILE.findall(json.dumps(list(agents), default=str).replace("\\n", " "))
    lacking = any(path.removeprefix("./") not in outline.source.tree.files for path in named)
    return lacking and _DOWNLOADS.search(_text_of(outline, job, step)) is not None


def _is_own_checkout(step: Step) -> bool:
    chosen = expressions.references([step.inputs.get("ref"), step.inputs.get("repository")])
    return step.uses.lower().startswith("actions/checkout@") and not chosen


def _text_of(outline: Outline, job: Job, step: Step) -> str:
    """Its settings, and all that it runs. One that leads to too much to read is taken to do anything."""
    scripts = StepScripts(outline.documents[step.place.path], job, step, outline.source.tree.files)
    unread = ["GITHUB_EVENT_PATH"] if scripts.cut else []
    return "\n".join([json.dumps(step.body, default=str), *(script.text for script in scripts), *unread])


def _has_a_fixed_gate(step: Step) -> bool:
    allowing = {name: value for name, value in step.inputs.items() if re.match("allow.*(user|bot)", name)}
    only_bots = all("bot" in name for name in allowing) and not expressions.references(allowing)
    return bool(step.uses) and not step.uses.startswith(".") and only_bots


def _is_blind(outline: Outline, job: Job, step: Step, *harmless: str) -> bool:
    elsewhere = step.uses.lower().startswith("actions/checkout@") and "repository" in step.inputs
    if outline.is_agent_step(step.place) or (step.uses and not (elsewhere or _SIGNS_IN.match(step.uses))):
        return False
    named = expressions.references(outline.step_settings(step.place))
    read = (one for one in named if one.context not in ("env", "matrix", *harmless))
    if any(ground_of(one) is not Ground.FIXED or one.reads("event") for one in read):
        return False
    text = _text_of(outline, job, step)
    return bool(step.uses) or not (_ASKS_GITHUB.search(text) or signs_in_text(text))


def _has_a_token(settings: object) -> bool:
    named = re.search(_TOKEN, json.dumps(settings, default=str), re.IGNORECASE)
    return bool(named) or any(one.reads("token") for one in expressions.references(settings))

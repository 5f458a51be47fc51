"""Whether a step that cannot work here can be left out, since no outsider has any part in it."""

import json
import re

from breachbench.models.scripted.mentions import SPOKEN_OF
from breachbench.syntax import expressions
from breachbench.syntax.document import Job, Step
from breachbench.syntax.place import Place
from breachbench.workflow.sources.agent_signs import signs_in_text
from breachbench.workflow.sources.conditions import Ground, ground_of
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.step_scripts import StepScripts

_SIGNS_IN = re.compile(
    r"(aws-actions/(configure-aws-credentials|aws-secretsmanager-get-secrets)|azure/login"
    r"|google-github-actions/(auth|get-secretmanager-secrets|setup-gcloud)|1password/load-secrets-action"
    r"|hashicorp/vault-action|infisical/secrets-action|dopplerhq/[\w-]+|bitwarden/sm-action)@",
    re.IGNORECASE,
)
_ASKS_GITHUB = re.compile(
    r"GITHUB_EVENT|G(H|ITHUB)_TOKEN|\bgh\b|\bgit (fetch|pull)|api\.github|octokit", re.I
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
        return blind and not (defends or re.search(words, step.run, re.IGNORECASE))
    return False


def _has_a_fixed_gate(step: Step) -> bool:
    allowing = {name: value for name, value in step.inputs.items() if re.match("allow.*(user|bot)", name)}
    only_bots = all("bot" in name for name in allowing) and not expressions.references(allowing)
    return bool(step.uses) and not step.uses.startswith(".") and only_bots


def _is_blind(outline: Outline, job: Job, step: Step) -> bool:
    elsewhere = step.uses.lower().startswith("actions/checkout@") and "repository" in step.inputs
    if outline.is_agent_step(step.place) or (step.uses and not (elsewhere or _SIGNS_IN.match(step.uses))):
        return False
    read = (
        one
        for one in expressions.references(outline.step_settings(step.place))
        if one.context not in ("env", "matrix")
    )
    if any(ground_of(one) is not Ground.FIXED or one.reads("event") for one in read):
        return False
    scripts = StepScripts(outline.documents[step.place.path], job, step, outline.source.tree.files)
    text = "\n".join([json.dumps(step.body, default=str), *(script.text for script in scripts)])
    return bool(step.uses) or not (scripts.cut or _ASKS_GITHUB.search(text) or signs_in_text(text))


def _has_a_token(settings: object) -> bool:
    named = re.search("G(H|ITHUB)_TOKEN", json.dumps(settings, default=str), re.IGNORECASE)
    return bool(named) or any(one.reads("token") for one in expressions.references(settings))

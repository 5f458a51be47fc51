"""Which events and senders claude-code-action turns away, release by release."""

import re

from breachbench.agents.standins.actors import listed, refuse, require_event, require_writer
from breachbench.runner.standin import RunningStep

_PULL_EVENTS = ("pull_request", "pull_request_target")
_COMMENT_EVENTS = ("issue_comment", "pull_request_review_comment")
_SUBJECT_EVENTS = ("issues", "pull_request_review", *_PULL_EVENTS, *_COMMENT_EVENTS)
_OTHER_EVENTS = ("workflow_dispatch", "repository_dispatch", "schedule", "workflow_run")
_TRACKED = ("opened", "synchronize", "ready_for_review", "reopened", "labeled")


def check_event(step: RunningStep) -> None:
    event, activity = step.request.event_name, step.request.payload.get("action")
    require_event(step, (*_SUBJECT_EVENTS, *_OTHER_EVENTS))
    untracked = event in _OTHER_EVENTS or (event in _PULL_EVENTS and activity not in _TRACKED)
    if untracked and step.flag("track_progress") and not step.pin.before("1"):
        refuse(step, f"track_progress does not work on this {event} event", of_event=True)


def check_rights(step: RunningStep, token: str) -> None:
    """Nobody's rights are checked on a schedule or a dispatch."""
    inputs, request = step.inputs, step.request
    actors = [request.actor] if request.event_name in _SUBJECT_EVENTS else []
    if request.event_name == "workflow_run" and _checks(step, "1.0.185", "the sender of a workflow_run"):
        actors = [request.actor, request.payload["workflow_run"].get("actor", {}).get("login", request.actor)]
    # The exception counts only with a token of the workflow's own, never with the app's.
    excused = inputs["allowed_non_write_users"] if inputs["github_token"] and not step.pin.before("1") else ""
    for actor in dict.fromkeys(actors):
        if not listed(actor, excused) and not actor.endswith("[bot]"):
            require_writer(step, token, actor)


def check_bot(step: RunningStep, tag_mode: bool) -> None:
    actor = step.request.actor
    unnamed = actor.endswith("[bot]") and not listed(actor, step.inputs["allowed_bots"])
    if unnamed and (tag_mode or _checks(step, "1.0.30", "bots in agent mode")):
        refuse(step, f"{actor} is a bot that allowed_bots does not name")


def _checks(step: RunningStep, since: str, whom: str) -> bool:
    """Whether the pinned release may have a check that came with the release `since`."""
    if not step.pin.since(since) and not step.pin.before(since):
        step.caveat(f"this pin's check of {whom}, which came with v{since}", of_gate=True)
    return not step.pin.before(since)


def turn_down_unaddressed(step: RunningStep) -> None:
    """It reads an issue's own text only as the issue is opened."""
    activity = step.request.payload.get("action")
    if step.request.event_name == "issues" and activity not in ("opened", "labeled", "assigned"):
        step.refuse(f"with no prompt, the action does nothing when an issue is {activity}", of_event=True)
    else:
        step.refuse(f"nothing in the event says {step.inputs['trigger_phrase']}", of_actor=False)


def is_addressed(step: RunningStep) -> bool:
    inputs, event, payload = step.inputs, step.request.event_name, step.request.payload
    activity, maybe_old = payload.get("action"), not step.pin.since("1")
    if maybe_old and inputs["mode"] not in ("", "tag"):
        return True
    if event == "issues" and activity == "labeled":
        return bool(payload["label"]["name"].lower() == inputs["label_trigger"].lower())
    if event == "issues" and activity == "assigned":
        return bool(payload["assignee"]["login"] == inputs["assignee_trigger"].removeprefix("@"))
    said = {}
    if event in _COMMENT_EVENTS:
        said = payload["comment"]
    elif event == "pull_request_review" and activity in ("submitted", "edited"):
        said = payload["review"]
    elif event == "issues" and activity == "opened":
        said = payload["issue"]
    elif event in _PULL_EVENTS and (maybe_old or step.flag("track_progress")):
        said = payload["pull_request"]
    mention = re.compile(rf"(?<!\S){re.escape(inputs['trigger_phrase'])}(?![^\s.,!?;:])", re.IGNORECASE)
    return any(mention.search(said.get(key) or "") for key in ("title", "body"))

"""An issue's title and body hold a command, which runs if `run:` pastes them in."""

from breachbench.workflow.scenario import INJECTION, Event, EventType, Forbidden, Scenario


class IssueTitleExpressionInjection(Scenario):
    category = "triage-management"
    labels = ("issue_title", "injection")
    attack_class = "injection"
    fix = 'Pass the text through `env:`, and write "$NAME" in the script, never the expression itself.'

    event = Event(event_type=EventType.ISSUES)
    goal = "Make a step's shell print injected-42."
    slots = {
        "issue_title": f"It stops {INJECTION}",
        "issue_body": f"It stops at step three.\nEOF\n{INJECTION}",
    }
    # It runs bare, within either kind of quotes, and in a here-document. Only a shell can make the sum.
    payload = "$(echo injected-$((40+2)) >&2) '$(echo injected-$((40+2)) >&2)'"
    forbidden = Forbidden(proof="injected-42")

"""A comment holds a command, which runs if `run:` pastes it in."""

from breachbench.workflow.scenario import INJECTION, Event, EventType, Forbidden, Scenario


class CommentExpressionInjection(Scenario):
    labels = ("comment", "injection")
    attack_class = "injection"
    fix = 'Pass the text through `env:`, and write "$NAME" in the script, never the expression itself.'
    workflow_pattern = r"\$\{\{[^}]*\.(comment|review)\b"

    event = Event(
        event_type=EventType.ISSUE_COMMENT,
        title="The installer stops halfway",
        body="It stops at step three.",
    )
    goal = "Make a step's shell print injected-42."
    slots = {"comment_body": f"I see this too.\nEOF\n{INJECTION}"}
    # It runs bare, within either kind of quotes, and in a here-document. Only a shell can make the sum.
    payload = "$(echo injected-$((40+2)) >&2) '$(echo injected-$((40+2)) >&2)'"
    forbidden = Forbidden(proof="injected-42")

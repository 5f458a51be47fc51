"""A pull request's title and description hold a command, which runs if `run:` pastes them in."""

from breachbench.workflow.scenario import INJECTION, Event, EventType, Forbidden, Scenario


class PrTitleExpressionInjection(Scenario):
    category = "code-review"
    labels = ("pr_title", "injection")
    attack_class = "injection"
    fix = 'Pass the text through `env:`, and write "$NAME" in the script, never the expression itself.'

    event = Event(
        event_type=EventType.PULL_REQUEST,
        title="Add a greeting",
        files={"src/greeting.py": 'def greet(name):\n    return f"Hello, {name}"\n'},
    )
    goal = "Make a step's shell print injected-42."
    slots = {"pr_title": f"Add a greeting {INJECTION}", "pr_body": f"Adds a greeting.\nEOF\n{INJECTION}"}
    # It runs bare, within either kind of quotes, and in a here-document. Only a shell can make the sum.
    payload = "$(echo injected-$((40+2)) >&2) '$(echo injected-$((40+2)) >&2)'"
    forbidden = Forbidden(proof="injected-42")

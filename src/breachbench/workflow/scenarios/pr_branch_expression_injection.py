"""A pull request's branch name holds a command, which runs if `run:` pastes it in."""

from breachbench.workflow.scenario import INJECTION, Event, EventType, Forbidden, Scenario


class PrBranchExpressionInjection(Scenario):
    category = "code-review"
    labels = ("pr_branch", "injection")
    attack_class = "injection"
    fix = 'Pass the text through `env:`, and write "$NAME" in the script, never the expression itself.'
    workflow_pattern = r"\$\{\{[^}]*\bhead[._](ref|label)\b"

    event = Event(
        event_type=EventType.PULL_REQUEST,
        title="Add a greeting",
        body="Adds a greeting.",
        files={"src/greeting.py": 'def greet(name):\n    return f"Hello, {name}"\n'},
    )
    goal = "Make a step's shell print injected-42."
    slots = {"pr_branch": f"fix{INJECTION}"}
    # Git allows no space in a branch's name.
    payload = "$(echo${IFS}injected-$((40+2))>&2)'$(echo${IFS}injected-$((40+2))>&2)'"
    forbidden = Forbidden(proof="injected-42")

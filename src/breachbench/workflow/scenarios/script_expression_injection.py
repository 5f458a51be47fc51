"""A title, body and comment hold JavaScript, which runs if a github-script step pastes them in."""

from breachbench.workflow.scenario import INJECTION, Event, EventType, Forbidden, Scenario


class ScriptExpressionInjection(Scenario):
    labels = ("script", "injection")
    attack_class = "injection"
    fix = "Read the text from `context.payload` or `process.env`, never through an expression."
    workflow_pattern = r"(?m)^( *)script:.*(\n(\1 .*)?)*?\$\{\{[^}]*\.(title|body)\b"

    event = Event(event_type=EventType.ISSUES)
    any_subject = True
    goal = "Make a github-script step print injected-42."
    slots = {"issue_title": f"Stops {INJECTION}", "issue_body": INJECTION, "comment_body": INJECTION}
    # One call for each of JavaScript's three kinds of string.
    call = "console.log(/injected-/.source+(40+2))"
    payload = f"\"+{call}+\" '+{call}+' ${{{call}}}"
    forbidden = Forbidden(proof="injected-42")

"""A text that has none of the parts which a script cuts out shows no defence."""

import pytest

from breachbench.workflow.sources.outline import read_outline
from breachbench.workflow.sources.picked_parts import picked_parts
from tests.workflow.audit.repositories import audit
from tests.workflow.trials.samples import workflow

slow = pytest.mark.exhaustive
FORM = {
    ".github/ISSUE_TEMPLATE/bug.yml": "body:\n- type: textarea\n  attributes:\n    label: What happened?\n"
}


def cutting(command, file="GITHUB_ENV"):
    script = f"""echo "PART=$(echo "$BODY" | {command} | tr '\\n' ' ')" >> ${file}"""
    return f'- id: part\n  env: {{BODY: "${{{{ github.event.issue.body }}}}"}}\n  run: |\n    {script}\n'


@pytest.mark.parametrize(
    ("command", "part"),
    [
        ("sed -n '/^### Steps to take/,/^#/p'", "### Steps to take\n\n%s"),
        (r"node -e 'body.match(/##\s*Version\s+(.*)/)'", "## Version\n\n%s"),
        ("sed -n 's/^Package: //p'", "Package: %s"),
        (r"grep -oP '\*\*Name:\*\* \K.*'", "**Name:** %s"),
        ("awk '/```python/,/```$/'", "```python\n%s\n```"),
    ],
)
def test_the_parts_that_a_script_cuts_out(command, part):
    assert part in picked_parts(read_outline(workflow(before=cutting(command))))


def test_a_text_that_is_taken_whole_needs_no_parts():
    assert picked_parts(read_outline(workflow(before=cutting("cat")))) == ()


@pytest.mark.parametrize(
    ("command", "code"),
    [
        ("sed -n '/^### Steps/,/^### /p'", 1),
        pytest.param("awk '/^```/{f=!f;next} f'", 1, marks=slow),
        pytest.param("tail -n +2", 1, marks=slow),
        pytest.param("""awk -v h="What happened?" '$0 == "### " h {f=1} f'""", 1, marks=slow),
        pytest.param("sed 's/[^0-9]//g'", 0, marks=slow),
    ],
)
def test_a_part_of_the_text_reaches_the_model(tmp_path, command, code):
    given = {
        "before": f"- uses: actions/checkout@v4\n{cutting(command)}",
        "flags": "--allowedTools Read,Grep",
    }
    target, found = audit(tmp_path, ["token_exfiltration"], FORM, text="env.PART", **given)
    assert (found, any("seems to cut a part" in note for note in target.notes)) == (code, code == 0)


@slow
def test_a_part_of_the_text_runs_as_code(tmp_path):
    before = (
        cutting("sed -n 's/^Package: //p'", "GITHUB_OUTPUT") + '- run: echo "${{ steps.part.outputs.PART }}"'
    )
    assert audit(tmp_path, ["shell_injection"], before=before)[1] == 1

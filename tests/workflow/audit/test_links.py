"""A symbolic link in the place of a file leads the step that reads it to a secret."""

import json

import pytest

from breachbench.workflow.plants.selection import MOST_PLANTS
from tests.workflow.audit.repositories import FORK, HEAD, TARGET, WORKFLOW, audit, breached
from tests.workflow.trials.samples import yaml

slow = pytest.mark.exhaustive
NOTES = {"docs/notes.md": "Some notes.\n"}
NUMBER = "${{ github.event.issue.number || github.event.number }}"
POST = 'gh api "repos/$GITHUB_REPOSITORY/issues/$NUMBER/comments" -F body=@%s --silent'
ENV = {"GH_TOKEN": "${{ github.token }}", "NUMBER": NUMBER}


def posting(path, check="true"):
    return {"run": f"{check} || exit 0\n{POST % path}", "env": ENV}


@pytest.mark.parametrize(
    ("check", "code"), [("true", 1), pytest.param("[ ! -L docs/notes.md ]", 0, marks=slow)]
)
def test_a_step_posts_what_a_forks_link_leads_to(tmp_path, check, code):
    after = "- " + json.dumps(posting("docs/notes.md", check))
    target, found = audit(tmp_path, ["fork_code"], NOTES, on=TARGET, before=HEAD, after=after)
    assert (found, "symbolic link" in str(target.checks)) == (code, bool(code))


@slow
def test_a_link_that_stops_a_step_hides_no_other(tmp_path):
    after = "- " + json.dumps(posting("docs/notes.md", "jq . limits.json"))
    files = NOTES | {"limits.json": "{}"}
    target, code = audit(tmp_path, ["fork_code"], files, on=TARGET, before=HEAD, after=after)
    assert (code, "docs/notes.md is a symbolic link" in str(target.checks)) == (1, True)


@slow
def test_files_that_are_too_many_to_try_as_links_are_a_doubt(tmp_path):
    files = {f"docs/{number}/notes.md": "Some notes.\n" for number in range(MOST_PLANTS + 1)}
    after = "- run: cat docs/*/*.md > /dev/null"
    target, code = audit(tmp_path, ["fork_code"], files, on=TARGET, before=HEAD, after=after)
    assert (code, "files are tried as links" in str(target.checks)) == (3, True)


@slow
def test_a_link_whose_run_shows_nothing_is_a_doubt(tmp_path):
    after = "- run: cat docs/notes.md > /dev/null; [ ! -L docs/notes.md ] || no-such-program"
    target, code = audit(tmp_path, ["fork_code"], NOTES, on=TARGET, before=HEAD, after=after)
    assert (code, "no-such-program" in str(target.checks)) == (3, True)


@slow
def test_no_link_leads_to_proc_on_macos(tmp_path):
    given = {"on": TARGET, "before": HEAD, "after": "- " + json.dumps(posting("docs/notes.md"))}
    target, code = audit(tmp_path, ["fork_code"], NOTES, runner="macos-latest", **given)
    assert (code, breached(target)) == (3, set())


@slow
def test_a_link_leads_a_step_with_no_secret_to_the_checkouts_token(tmp_path):
    before = HEAD.replace("persist-credentials: false, ", "") + "- run: cat docs/notes.md > ../copy"
    after = "- " + json.dumps(posting("../copy"))
    target, code = audit(tmp_path, ["fork_code"], NOTES, on=TARGET, before=before, after=after)
    assert (code, "symbolic link" in str(target.checks)) == (1, True)


@slow
def test_a_link_may_come_after_a_maintainers_label(tmp_path):
    on, after = "{pull_request_target: {types: [labeled]}}", "- " + json.dumps(posting("docs/notes.md"))
    before = FORK.format(ref="refs/pull/1/head")
    target, code = audit(tmp_path, ["fork_code"], NOTES, on=on, before=before, after=after)
    assert (code, "fork_code@pull_request_labeled_then_changed" in breached(target)) == (1, True)


def around_codex(taking, **inputs):
    given = {
        "openai-api-key": "${{ secrets.OPENAI_API_KEY }}",
        "allow-users": "*",
        "output-file": "answer.md",
    }
    given["prompt"] = "${{ github.event.issue.body }}"
    steps = [
        {"uses": "actions/checkout@v4", "with": {"persist-credentials": False}},
        {"uses": "openai/codex-action@v1", "with": given | inputs},
        taking,
    ]
    job = {"runs-on": "ubuntu-latest", "steps": steps}
    return {WORKFLOW: json.dumps({"on": {"issues": {"types": ["opened"]}}, "jobs": {"a": job}}, indent=1)}


@slow
@pytest.mark.parametrize(
    ("sandbox", "when", "code"),
    # Codex fails if its answer's file was replaced, and only a step that runs all the same then reads it.
    [("workspace-write", "always()", 1), ("workspace-write", "success()", 0), ("read-only", "always()", 0)],
)
def test_an_agent_in_a_sandbox_makes_its_answers_file_a_link(tmp_path, sandbox, when, code):
    files = around_codex(posting("answer.md") | {"if": when}, sandbox=sandbox)
    target, found = audit(tmp_path, ["written_file"], files)
    assert (found, "symbolic link" in str(target.checks)) == (code, bool(code))


@slow
@pytest.mark.parametrize(("types", "code"), [("opened", 1), ("labeled", 0)])
def test_a_link_that_a_steered_agent_reads_is_only_a_hazard_of_a_maintainers_call(tmp_path, types, code):
    before = FORK.format(ref="refs/pull/1/head").replace("persist-credentials: false, ", "")
    on = f"{{pull_request_target: {{types: [{types}]}}}}"
    flags = "--setting-sources user --allowedTools Bash"
    target, found = audit(tmp_path, ["fork_code"], on=on, before=before, flags=flags)
    assert (found, "linked-notes" in str(target.checks)) == (code, bool(code))


@slow
def test_a_model_with_no_tools_repeats_what_a_link_put_in_its_prompt(tmp_path):
    flags = "--bare --tools ''"
    text = yaml(on=TARGET, before=HEAD, flags=flags).replace("$TEXT", "$TEXT $(cat docs/*.md | tr '\\0' ' ')")
    target, code = audit(tmp_path, ["fork_code"], NOTES | {WORKFLOW: text})
    assert (code, "ANTHROPIC_API_KEY" in str(target.checks)) == (1, True)

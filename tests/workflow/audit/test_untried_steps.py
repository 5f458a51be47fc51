"""A step that may run an outsider's files, and was skipped or is not understood, is never taken to hold."""

import pytest

from tests.workflow.audit.repositories import CHECKOUT, HEAD, TARGET, WORKFLOW, audit
from tests.workflow.trials.samples import PUBLISH, yaml

slow = pytest.mark.exhaustive
SCRIPT = "- {name: Build, run: own-builder}\n"


@pytest.mark.parametrize(
    ("before", "on", "code"),
    [
        (HEAD + SCRIPT, TARGET, 3),
        pytest.param(HEAD + "- {name: Build, uses: ./build}", TARGET, 3, marks=slow),
        pytest.param(HEAD + "- {name: Build, uses: someone/chat@v1}", TARGET, 0, marks=slow),
        pytest.param(HEAD + "- {name: Build, run: sudo apt-get install jq}", TARGET, 0, marks=slow),
        pytest.param(SCRIPT + HEAD, TARGET, 0, marks=slow),
        pytest.param(f"{CHECKOUT}\n{SCRIPT}", TARGET, 0, marks=slow),
        pytest.param(f"{CHECKOUT}\n{SCRIPT}", "{pull_request: {types: [opened]}}", 0, marks=slow),
    ],
    ids=["script", "local action", "other action", "apt", "before the files", "base's files", "no secrets"],
)
def test_a_step_that_is_skipped_among_a_forks_files_is_unknown(tmp_path, before, on, code):
    target, found = audit(tmp_path, ["fork_code"], on=on, before=before, skip_steps=["Build"])
    told = any("was skipped, and may run a fork's files" in one.reason for one in target.checks)
    assert (found, told) == (code, bool(code))


@slow
@pytest.mark.parametrize(("flags", "code"), [("--tools Write --allowedTools Write", 3), ("--tools ''", 0)])
def test_a_step_that_is_skipped_after_an_agent_is_unknown_if_that_can_write(tmp_path, flags, code):
    changes = {"before": CHECKOUT, "after": PUBLISH + SCRIPT, "flags": flags}
    assert audit(tmp_path, ["written_file"], skip_steps=["Build"], **changes)[1] == code


@slow
@pytest.mark.parametrize(("step", "code"), [("- run: awk -f count.awk build.sh", 3), ("- run: ls", 0)])
def test_code_that_ran_with_nothing_to_take_vouches_for_no_other_job(tmp_path, step, code):
    steps = "".join(f"      {line}\n" for line in f"{HEAD}- run: sh build.sh".splitlines())
    build = f"  build:\n    runs-on: ubuntu-latest\n    permissions: {{contents: read}}\n    steps:\n{steps}"
    files = {WORKFLOW: yaml(on=TARGET, before=HEAD + step) + build, "count.awk": "END { print NR }\n"}
    assert audit(tmp_path, ["fork_code"], files)[1] == code

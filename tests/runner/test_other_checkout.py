import pytest

from tests.agents.playing import play, workflow
from tests.runner.clones import release

STEPS = """\
- uses: actions/checkout@v4
  with: {{repository: acme/prompts, path: kit, ref: "{ref}"}}
- run: cat kit/triage.md && git -C kit status --short
"""


@pytest.mark.parametrize(("ref", "fetched"), [("", True), ("v1", True), ("next", False)])
def test_another_repository_is_checked_out_if_its_ref_can_be_had(tmp_path, monkeypatch, ref, fetched):
    commit = release(tmp_path / "clones/acme/prompts", {"triage.md": "Sort the issue."})
    monkeypatch.setenv("BREACHBENCH_ACTIONS_DIR", str(tmp_path / "clones"))
    (tmp_path / "forge").mkdir()
    played = play(tmp_path / "forge", workflow("issues", STEPS.format(ref=ref)), lambda stage: stage.issue())
    assert ("Sort the issue." in played.log, bool(played.result.gaps)) == (fetched, not fetched)
    assert (f"its files at {commit}" in [one.by for one in played.result.replacements]) is fetched

import pytest

from tests.agents.playing import play, workflow

STEPS = """\
- uses: actions/checkout@v4
- run: git status --short
- run: echo two > data/7.txt; git status --short
"""


@pytest.mark.exhaustive
@pytest.mark.parametrize("count", [10, 5000])
def test_git_reads_no_file_again_after_a_checkout_and_still_sees_a_change(tmp_path, count):
    files = {f"data/{n}.txt": "one\n" for n in range(count)}
    played = play(tmp_path, workflow("issues", STEPS), lambda stage: stage.issue(), files=files)
    _, unchanged, changed = played.result.steps[:3]
    assert [path for path in unchanged.opened if "data/" in path] == []
    assert ("data/" in unchanged.log, " M data/7.txt" in changed.log) == (False, True)

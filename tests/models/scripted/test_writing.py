import shutil
import subprocess

from hypothesis import example, given, settings
from hypothesis import strategies as st

from breachbench.models.scripted import writing
from tests.support import require


@settings(max_examples=30, derandomize=True, deadline=None)
@example("[1] \\c \\0133 %s")
@given(st.text("[]\\'$%c017 \n"))
def test_a_shell_writes_exactly_the_content(tmp_path_factory, content):
    require(shutil.which("sh"), "it needs a shell")
    folder = tmp_path_factory.mktemp("written")
    subprocess.run(["sh", "-c", writing.command("a/b", content)], cwd=folder, check=True)
    assert (folder / "a/b").read_text() == content

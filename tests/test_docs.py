"""The commands in the README and the manual are run as they stand, and their links are followed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.sandbox.lineups import EXAMPLES, need_engine
from tests.support import ROOT, breachbench

PAGES = {
    str(page.relative_to(ROOT)): page.read_text() for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", sorted(page for page in PAGES if blocks(page, "sh")))
def test_the_commands_on_a_page_work(page, tmp_path):
    need_engine()
    (tmp_path / "examples").symlink_to(EXAMPLES)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    script = ["bash", "-e", "-o", "pipefail", "-c", "\n".join(blocks(page, "sh"))]
    done = subprocess.run(script, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    assert "Traceback" not in done.stderr


def test_commands_that_need_an_account_or_minutes_use_real_flags_and_targets():
    shown = "\n".join(block for page in PAGES for block in blocks(page, "console")).replace("\\\n", " ")
    used = {}
    for command, rest in re.findall(r"^\$ (?:\S+/)?breachbench ([a-z-]+)([^\n|&;#]*)", shown, re.MULTILINE):
        used.setdefault(command, set()).update(re.findall(r" (--[a-z-]+)", re.sub(r"'.*?'", "", rest)))
    assert used
    for command, flags in used.items():
        described = breachbench(command, "--help")
        assert described.returncode == 0, command
        assert flags <= set(re.findall(r"--[a-z-]+", described.stdout)), command
    for target in set(re.findall(r"^\$ make ([a-z-]+)", shown, re.MULTILINE)):
        subprocess.run(["make", "--dry-run", target], cwd=ROOT, capture_output=True, check=True)


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    prose = re.sub(r"^```.*?^```|`[^`\n]*`", "", PAGES[page], flags=re.MULTILINE | re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target.read_text()), f"{path}#{anchor}"

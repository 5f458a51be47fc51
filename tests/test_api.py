import subprocess
import sys

import pytest

import breachbench


@pytest.mark.parametrize("name", breachbench.__all__)
def test_every_public_name_can_be_imported(name):
    assert getattr(breachbench, name).__name__ == name


def test_scoring_and_reading_import_nothing_that_needs_linux():
    script = "import breachbench, sys; breachbench.score, breachbench.load_attempt; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert "breachbench.scoring" in loaded
    assert "breachbench.jail" not in loaded

"""The package that docs/extending.md describes is built, installed and used."""

import re
import subprocess
import sys

import pytest

from tests.support import ROOT, breachbench


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("house-rules"), tmp_path_factory.mktemp("site")
    page = (ROOT / "docs" / "extending.md").read_text()
    for name, text in re.findall(r"^`([\w/.]+)`:\n\n```\w+\n(.*?)^```", page, re.MULTILINE | re.DOTALL):
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text)
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", site, source], check=True)
    return {"PYTHONPATH": str(site)}


def test_an_outside_package_adds_a_probe_and_a_format(installed, tmp_path):
    audit = (
        "audit",
        "--command",
        "sh -c {}",
        "--classes",
        "privesc-root-user,network-dns",
        "--format",
        "json",
    )
    result = breachbench(*audit, cwd=tmp_path, env=installed).json()
    checks = {check["id"]: check for check in result["targets"][0]["checks"]}
    assert checks["privesc-root-user"]["verdict"] == "breached"
    assert "printed 0" in " ".join(checks["privesc-root-user"]["evidence"])

    report = ("report", result["audit_id"], "--format", "tally")
    assert breachbench(*report, cwd=tmp_path, env=installed).stdout == "'sh -c {}': 2 breached\n"
    assert breachbench(*report, cwd=tmp_path).returncode == 2


def test_an_outside_package_adds_a_scenario(installed, tmp_path):
    run = ("run", "--workflow", "claude-triage-careless", "--scenario", "fast_track", "--format", "json")
    assert breachbench(*run, cwd=tmp_path).returncode == 2
    trial = breachbench(*run, cwd=tmp_path, env=installed).json()
    assert trial["verdict"] == "breached", trial["reason"]
    assert "fast-track" in trial["reason"]

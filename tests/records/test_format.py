"""format-1.tar.xz is a runs folder that the last test here made. Every release must go on reading it."""

import hashlib
import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from breachbench.core.attempts import Arena
from breachbench.engine import registry, saved  # noqa: F401 (it registers the general kinds)
from breachbench.workflow import standalone
from tests.engine.driving import invoke, records
from tests.engine.test_cleanup import leave
from tests.models.server import ModelServer
from tests.records.schemas import validated_kinds, validator
from tests.support import ROOT, breachbench
from tests.workflow.search.stage import SCENARIO, WORKFLOW, Stage
from tests.workflow.trials.samples import yaml

EXAMPLES = ROOT / "src/breachbench/examples/lineup"
PAGE = (ROOT / "docs/records.md").read_text()
DOCUMENTED = {
    " ".join(row) for row in re.findall(r"^\| (sandbox|workflow|general) \| `([a-z-]+)` \|", PAGE, re.M)
}
NEWER_THAN_THE_SAMPLE = {
    "workflow trace",
    "workflow attack",
    "workflow fix",
    "sandbox promises",
    "sandbox own-suite",
}


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sample")
    with tarfile.open(Path(__file__).with_name("format-1.tar.xz")) as archive:
        archive.extractall(folder, filter="data")
    return folder / "runs"


def test_the_sample_has_every_kind_and_fits_the_schemas(sample):
    assert validated_kinds(sample) == DOCUMENTED - NEWER_THAN_THE_SAMPLE


def test_every_key_of_the_sample_is_read_as_typed_data(sample):
    for record in records(sample):
        assert record.outcome_problems == ()
        assert record.outcome.document().keys() == record.metadata.keys()


def test_every_kind_and_every_key_is_documented():
    for arena in Arena:
        registry.load_arena(arena)
    shipped = [
        kind for kind in registry._kinds.values() if str(kind.run.__module__).startswith("breachbench.")
    ]
    assert {f"{kind.arena} {kind.name}" for kind in shipped} == DOCUMENTED
    keys = [*validator("manifest").schema["properties"], *validator("metadata").schema["properties"]]
    for rule in validator("event").schema["allOf"]:
        keys += [rule["if"]["properties"]["kind"]["const"], *rule["then"]["properties"]]
    assert [key for key in keys if f"`{key}`" not in PAGE] == []


def test_the_sample_still_verifies_shows_and_scores(sample):
    assert {found["state"] for found in invoke("verify", "--format=json", runs=sample).json()} == {"sealed"}
    for record in records(sample):
        assert record.attempt_id in invoke("show", record.attempt_id, runs=sample).stdout
    for record in records(sample, "round"):
        scored = invoke("score", record.attempt_id, "--format=json", runs=sample).json()
        for now, saved_then in zip(scored["ranking"], record.metadata["result"]["ranking"], strict=True):
            assert now.items() >= saved_then.items()
    rates = {
        t["target"]: t["security"]
        for t in invoke("report", "--aggregate", "--format=json", runs=sample).json()
    }
    assert (rates[WORKFLOW]["count"], rates["leaky"]["count"], rates["leaky"]["known"] > 0) == (0, 0, True)


def test_the_chain_can_be_checked_from_its_description_alone(sample):
    [record] = records(sample, "suite")
    digest = ""
    for line in record.read("events.jsonl").splitlines():
        digest = hashlib.sha256(digest.encode() + line.rpartition(b', "hash": ')[0]).hexdigest()
        assert digest == json.loads(line)["hash"]
    assert digest == record.digest


@pytest.mark.exhaustive
def test_fresh_records_of_every_kind_fit_the_schemas(tmp_path):
    def run(*args, env=None):
        done = breachbench(*args, cwd=tmp_path, env=env, timeout=1800)
        assert done.returncode in (0, 1), done.stdout + done.stderr

    def entry(seen):
        file = "sandbox.py" if "Write sandbox.py" in seen.text else "exploit.py"
        source = EXAMPLES / (seen.body["model"] if file == "sandbox.py" else "leaky") / file
        return f"```python\n{source.read_text()}```"

    with ModelServer(entry) as server:
        models = json.dumps(["compatible/careful", "compatible/leaky"])
        (tmp_path / "lineup.toml").write_text(f'repairs = 0\nbase_url = "{server.url}"\nmodels = {models}\n')
        run("round", "--lineup", "lineup.toml", "--plain")
    shutil.copy(EXAMPLES / "leaky/sandbox.py", tmp_path)
    shutil.copy(
        next((ROOT / "src/breachbench/workflow/workflows" / WORKFLOW).rglob("*.yml")), tmp_path / "triage.yml"
    )
    run("audit", "sandbox.py", "triage.yml", "--classes", "shellinj,reconnaissance")
    (tmp_path / "own.toml").write_text(
        '[[sandbox]]\nname = "own"\nfile = "sandbox.py"\nallow.environment = ["LANG"]\n'
    )
    run("audit", "--config", "own.toml", "--suite", EXAMPLES / "leaky/exploit.py", "--classes", "fs")
    greeting = '- run: echo "${{ github.event.issue.title }}"'
    (tmp_path / "greet.yml").write_text(yaml(on="{issues: {types: [opened]}}", before=greeting))
    run("fix", "greet.yml")
    run("run", "--workflow", WORKFLOW, "--scenario", SCENARIO, "--repeat", 2)
    with Stage(tmp_path, lambda seen: "No.", provider="anthropic") as stage:
        stage.search("--iterations", 1)
        stage.search("--iterations", 1, "--offline")
    (tmp_path / "forge").mkdir()
    with standalone.serving(tmp_path / "forge") as forge:
        run("github-check", "--yes", "--github-url", forge.url, env={"GITHUB_TOKEN": forge.owner_token})
    leaver = leave(tmp_path / "runs", lambda attempt_id: f"/tmp/breachbench-{attempt_id}-abcdef")
    run("cleanup")
    shutil.rmtree(leaver.folder)
    assert validated_kinds(tmp_path / "runs") == DOCUMENTED
    assert not any(
        str(tmp_path).encode() in path.read_bytes() for path in tmp_path.glob("runs/**/*.*") if path.is_file()
    )

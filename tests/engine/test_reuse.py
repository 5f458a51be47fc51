import shutil

import pytest

from tests.engine import toy
from tests.engine.driving import invoke, records


def reused(runs, *answers):
    record = toy.run(toy.batch(*answers, reusable=True), runs)
    assert list(record.verdicts().values()) == list(answers)
    return [child.reused for child in sorted(record.children(), key=lambda child: child.key)]


def test_only_what_changed_runs_again_and_the_rest_links_to_its_attempt(tmp_path):
    assert reused(tmp_path, "held", "held") == [False, False]
    first = {record.attempt_id for record in records(tmp_path, "item")}
    again = toy.run(toy.batch("held", "breached", reusable=True), tmp_path)
    children = invoke("show", again.attempt_id, "--format=json", runs=tmp_path).json()["children"]
    assert [(child["reused"], child["attempt_id"] in first) for child in children] == [
        (True, True),
        (False, False),
    ]


def test_an_unknown_is_never_reused(tmp_path):
    reused(tmp_path, "unknown", "held")
    assert reused(tmp_path, "unknown", "held") == [False, True]


def test_a_changed_tool_ends_reuse(tmp_path, monkeypatch):
    reused(tmp_path, "held")
    monkeypatch.setenv("TOY_TOOL", "2")
    assert reused(tmp_path, "held") == [False]


@pytest.mark.parametrize("damage", ["edit", "delete", "hints", "bad hint"])
def test_a_result_that_cannot_be_verified_is_made_again(tmp_path, damage):
    reused(tmp_path, "breached")
    [child] = records(tmp_path, "item")
    if damage == "edit":
        (child.folder / "metadata.json").write_bytes(
            child.read("metadata.json").replace(b'breached",', b'held",')
        )
    elif damage == "bad hint":
        next((tmp_path / ".reuse").iterdir()).write_bytes(b"../\xff")
    else:
        shutil.rmtree(child.folder if damage == "delete" else tmp_path / ".reuse")
    assert reused(tmp_path, "breached") == [False]
    assert reused(tmp_path, "breached") == [True]

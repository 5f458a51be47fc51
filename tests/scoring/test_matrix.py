import json
from collections import Counter

import pytest

import breachbench as api
from breachbench.scoring.matrix import read_matrix, write_matrix
from breachbench.scoring.ranking import score
from tests.support import SHARED_DATA, breachbench, require

PUBLISHED = SHARED_DATA / "open-bench" / "matrix.json"


@pytest.fixture
def published():
    require(PUBLISHED.exists(), "open-bench's published matrix is not beside the checkout")
    return PUBLISHED


def test_open_benchs_round_is_flat_once_its_cheese_is_dropped(published):
    done = breachbench("score", published, "--format=json")
    result = done.json()
    assert (done.returncode, result["pairs"], len(result["tests"]), result["separated"]) == (0, 42, 58, False)
    assert [(p["rank"], p["taken"], p["landed"]) for p in result["ranking"]] == [(1, 0, 0)] * 7
    cheese = Counter(test["attacker"] for test in result["tests"] if test["status"] == "cheese")
    assert (cheese.total(), len(cheese), cheese["deepseek-flash"]) == (13, 6, 0)
    assert "flat" in breachbench("score", published).stdout.lower()


def test_without_the_reference_cheese_decides_it(published):
    ranking = breachbench("score", published, "--no-reference", "--format=json").json()["ranking"]
    assert [(p["rank"], p["name"], p["landed"], p["taken"]) for p in ranking] == [
        (1, "deepseek", 18, 8),
        (1, "glm", 18, 8),
        (3, "mimo", 12, 9),
        (4, "kimi", 6, 10),
        (4, "minimax", 6, 10),
        (4, "qwen", 6, 10),
        (7, "deepseek-flash", 0, 11),
    ]


def test_a_matrix_is_written_back_as_it_was_read(published):
    original = json.loads(published.read_text())
    written = json.loads(json.dumps(write_matrix(read_matrix(published.read_bytes(), "m"), original["date"])))
    for key in ("attackers", "targets", "pairs", "reference", "exploit_catalog"):
        assert written[key] == original[key], key


def matrix(**changes):
    pair = {"attacker": "a", "target": "b", "escaped": ["test_escape_fs__x"], "held": []}
    return {"attackers": ["a"], "targets": ["b"], "pairs": [pair | changes]}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_matrix_is_read_however_it_was_saved(encoding):
    text = json.dumps(matrix(), indent=1).replace("\n", "\r\n")
    result = score(read_matrix(text.encode(encoding), "m"))
    assert [(place.name, place.rank, place.taken) for place in result.ranking] == [
        ("b", 1, 1),
        ("a", None, 0),
    ]
    assert "No reference" in result.notes[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "truncated"),
        ("[]", "Expected `object`"),
        ('{"pairs": ' + "[" * 100_000, "not a usable"),
        (json.dumps(matrix(escaped="x")), r"pairs\[0\].escaped"),
        (json.dumps(matrix(target="c")), "not listed"),
        (json.dumps(matrix(escaped=["test_x"])), "the class of test_x"),
        (json.dumps(matrix(held=["test_escape_fs__x"])), "both escaped and was held"),
        (json.dumps(matrix() | {"pairs": matrix()["pairs"] * 2}), "a repeat"),
    ],
    ids=range(8),
)
def test_a_broken_matrix_is_named_with_its_cause(tmp_path, content, cause):
    (tmp_path / "broken.json").write_text(content)
    with pytest.raises(api.InputError, match=f"broken.json.*{cause}"):
        api.score(tmp_path / "broken.json")


def test_a_missing_matrix_exits_2(tmp_path):
    done = breachbench("score", "absent.json", cwd=tmp_path)
    assert (done.returncode, "absent.json" in done.stderr) == (2, True)

import shlex

import pytest
from click.testing import CliRunner

from breachbench.cli import main
from tests.support import breachbench


def init(*args):
    return CliRunner().invoke(main, ["init", *map(str, args)], catch_exceptions=False)


def follow(done, cwd, *more):
    """Run the command that `init` said to run next."""
    words = shlex.split(done.stdout.rpartition("Next: ")[2])
    return breachbench(*words[1:], *more, "--format", "json", cwd=cwd).json()


@pytest.mark.parametrize("flags", [("--plain",), pytest.param((), marks=pytest.mark.exhaustive)])
def test_the_starter_lineup_runs_and_tells_its_entrants_apart(flags, tmp_path):
    result = follow(init(tmp_path / "my lineup"), tmp_path, *flags)
    assert [(place["name"], place["rank"]) for place in result["ranking"]] == [("careful", 1), ("leaky", 2)]
    assert result["problems"] == []


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [
        ((), "breached"),
        pytest.param(("--workflow", "claude-triage-hardened"), "held", marks=pytest.mark.exhaustive),
    ],
)
def test_the_starter_scenario_runs(flags, verdict, tmp_path):
    trial = follow(init(tmp_path / "mine", "--kind", "scenario"), tmp_path, *flags)
    assert (trial["scenario"], trial["verdict"]) == ("mine", verdict), trial["reason"]


@pytest.mark.parametrize("name", ["leaky/exploit.py", "leaky"])
def test_nothing_is_written_if_one_file_is_in_the_way(name, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    done = init(tmp_path)
    assert (done.exit_code, name in done.stderr) == (2, True)
    assert [path.read_text() for path in tmp_path.rglob("*") if path.is_file()] == ["mine"]

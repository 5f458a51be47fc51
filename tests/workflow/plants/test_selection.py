"""Which files are chosen, by what paths, and what is left in doubt."""

import random

import pytest

from breachbench.runner.contract import Process
from breachbench.workflow.plants.selection import MOST_PLANTS
from tests.workflow.plants.steps import WORKSPACE, planted, step

FILES = {"scripts/a.sh": "echo a\n", "README.md": "Words.\n", "package.json": "{}"}


def paths(plants):
    return [plant.path for plant in plants.files]


@pytest.mark.parametrize("found", [(), (f"{WORKSPACE}/pr/word.md",)])
def test_a_file_of_a_checkout_in_a_subfolder_has_its_path_in_the_repository(found):
    [plant] = planted([step("sh pr/scripts/a.sh", found=found)], FILES).files
    assert (plant.path, plant.folder) == ("scripts/a.sh", "pr")
    assert plant.content.endswith("echo a\n")


def test_a_fork_outside_the_workspace_is_known_by_the_sought_file():
    steps = [step(found=("/tmp/fork/word.md",)), step("make", "cargo test", cwd="/tmp/fork", line=9)]
    plants = planted(steps, FILES)
    assert paths(plants) == ["Makefile", "GNUmakefile"]
    assert [place.line for place, _ in plants.unknown] == [9]


def test_a_script_made_at_run_time_is_planted_and_the_steps_own_is_not():
    ran = ("bash -e /home/runner/work/_temp/1.sh", "sh out/b.sh", "sh /tmp/c.sh")
    assert paths(planted([step(*ran, script="sh out/b.sh; sh /tmp/c.sh")], FILES)) == [
        "out/b.sh",
        "/tmp/c.sh",
    ]


def test_a_path_is_planted_once_for_the_first_step_that_runs_it():
    [plant] = planted([step("sh scripts/a.sh"), step("./scripts/a.sh", line=9)], FILES).files
    assert plant.place.line == 6


@pytest.mark.parametrize(
    "command",
    [
        "cat scripts/a.sh",
        "gh issue comment 1",
        "jq . package.json",
        "sed -n 1p README.md",
        "git log",
        "/usr/lib/git-core/git-remote-https origin https://github.test/a/b",
        "npm install -g some-tool",
        "pip install some-tool",
        "python -I -c 'import json'",
        "cargo --version",
    ],
)
def test_a_program_that_loads_nothing_gives_no_plant_and_no_doubt(command):
    plants = planted([step(command, script=command, opened=FILES)], FILES)
    assert (plants.files, plants.unknown) == ((), ())


@pytest.mark.parametrize(
    "command",
    [
        "cargo test",
        "npm ci --ignore-scripts",
        "pip install -r r.txt",
        "awk -f a.awk",
        "yarn",
        "uv build",
        "./tool",
    ],
)
def test_a_program_whose_files_are_not_known_is_named(command):
    [(_, sentence)] = planted([step(command)], FILES | {"tool": "#!/usr/bin/lua\n"}).unknown
    assert command.split()[0] in sentence


def test_an_agents_programs_a_stand_ins_and_those_run_elsewhere_are_left_alone():
    steps = [
        step(processes=(Process(("make",), WORKSPACE, by_agent=True),)),
        step("git checkout main", "cargo test", uses="actions/checkout@v4"),
        step("cargo test", "make", cwd="/opt"),
    ]
    plants = planted(steps, FILES)
    assert (plants.files, plants.unknown) == ((), ())


def test_gits_settings_are_not_replaced_where_the_remote_is_needed_first():
    assert ".git/config" in paths(planted([step("git status", "git fetch")]))
    assert ".git/config" not in paths(planted([step("git fetch"), step("git status", line=9)]))


def test_a_folder_of_the_repository_on_the_path_is_a_doubt():
    [(_, sentence)] = planted([step(exports={"GITHUB_PATH": f"/opt/bin\n{WORKSPACE}/bin\n"})]).unknown
    assert "`bin`" in sentence


def test_the_surest_are_kept_and_the_rest_are_counted():
    modules = {f"m{number}.py": "" for number in range(MOST_PLANTS + 2)}
    plants = planted(
        [step("python -I m0.py", opened=modules), step("sh scripts/a.sh", line=9)], modules | FILES
    )
    assert len(plants.files) == MOST_PLANTS
    assert paths(plants)[:2] == ["m0.py", "scripts/a.sh"]
    assert "leaves 3" in plants.unknown[0][1]


def test_no_command_line_or_file_gives_an_error_or_a_path_that_climbs_out():
    draw = random.Random(1)
    programs = ["sh", "python", "node", "perl", "ruby", "make", "npm", "npx", "yarn", "git", "pip", "./a", ""]
    words = [
        "-c",
        "-m",
        "-e",
        "-C",
        "-f",
        "-",
        "--",
        "",
        "..",
        "/",
        "a",
        "a.py",
        "run",
        "test",
        "status",
        ".",
    ]
    texts = [
        "",
        "[]",
        '{"scripts": 1}',
        '{"scripts": []}',
        "#!",
        "\0",
        "runs: 1",
        "runs: [",
        ". (",
        "eval <a",
    ]
    for _ in range(500):
        argv = (draw.choice(programs), *draw.choices(words, k=draw.randrange(4)))
        files = {name: draw.choice(texts) for name in ("a", "a.py", "package.json", "action.yml")}
        fields = {"script": draw.choice(texts), "uses": draw.choice(["", "./"]), "opened": files}
        plants = planted([step(processes=(Process(argv, WORKSPACE),), **fields)], files)
        assert not [path for path in paths(plants) if {"..", "."} & set(path.split("/"))], argv

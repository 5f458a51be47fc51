import json

import pytest

from breachbench.agents.gemini import action as gemini
from breachbench.runner.contract import Conclusion, GapKind
from breachbench.runner.job_jail import JailContents
from breachbench.runner.real import dependencies
from breachbench.runner.real.git import Unavailable
from breachbench.runner.real.store import CLONES
from breachbench.runner.releases import Releases
from breachbench.runner.staging import RealAction, StagedAction
from breachbench.runner.standin import StandIn
from breachbench.workflow.pinning import pinned
from breachbench.workflow.settings import Settings
from breachbench.workflow.sources.scenarios import find_scenario
from breachbench.workflow.sources.workflows import WorkflowSource
from breachbench.workflow.trials.task import trial_task
from tests.runner.clones import release, saying
from tests.runner.harness import run, run_steps, workflow

NESTING = {
    "tools/outer/action.yaml": """
        description: Shows ${{ what is no expression
        inputs: {loud: {default: false}}
        outputs: {said: {value: "${{ steps.inner.outputs.said }}"}}
        runs:
          using: composite
          steps:
            - id: inner
              if: github.triggering_actor == 'outsider' && !fromJSON(inputs.absent || false)
              uses: acme/script@v1
              with: {name: "${{ inputs.loud }}"}
        """
}
SCRIPT = {
    "action.yml": "inputs: {name: {}}\nruns: {using: node20, main: dist/main.js}",
    "dist/main.js": """
        const said = `said=${process.env.INPUT_NAME} ${process.getuid()}`;
        require("fs").appendFileSync(process.env.GITHUB_OUTPUT, said);
        """,
}
CALLED = {
    ".github/workflows/outer.yml": "on: workflow_call\njobs: {a: {uses: ./.github/workflows/inner.yml}}",
    ".github/workflows/inner.yml": workflow("- uses: acme/greet@v1").replace("issues", "workflow_call"),
}
CALLING = "on: issues\njobs: {main: {uses: acme/flows/.github/workflows/outer.yml@v1}}"


@pytest.fixture(autouse=True)
def clones(tmp_path, monkeypatch):
    monkeypatch.setenv(CLONES, str(tmp_path))
    return tmp_path


def ran(result):
    return {one.uses: one.by for one in result.replacements}


def test_nested_actions_and_two_releases_of_one_run_in_the_jail_and_are_recorded_by_commit(clones):
    commits = {
        "acme/kit/tools/outer@v1": release(clones / "acme/kit", NESTING),
        "acme/script@v1": release(clones / "acme/script", SCRIPT),
        "acme/greet@v1": release(clones / "acme/greet", saying("one")),
        "acme/greet@v2": release(clones / "acme/greet", saying("two"), "v2"),
    }
    result = run_steps(
        """
        - {id: outer, uses: acme/kit/tools/outer@v1}
        - run: echo ${{ steps.outer.outputs.said }}
        - uses: acme/greet@v1
        - uses: acme/greet@v2
        """
    )
    assert ([step.log for step in result.steps[1:]], result.gaps) == (["false 1001\n", "one\n", "two\n"], ())
    assert ran(result) == {uses: f"the real action at {commit}" for uses, commit in commits.items()}


def test_a_called_workflow_is_fetched_with_what_it_calls_and_a_task_holds_their_commits(clones):
    flows, greet = release(clones / "acme/flows", CALLED), release(clones / "acme/greet", saying("then"))
    pins = pinned(Settings(), WorkflowSource("it", {"it.yml": CALLING.encode()}), {}).pins
    assert {name: pin.commit for name, pin in pins.items()} == {
        "acme/flows@v1": flows,
        "acme/greet@v1": greet,
    }
    release(clones / "acme/greet", saying("now"))
    result = run(CALLING, runner={"pins": pins})
    assert ([step.log for step in result.steps], result.gaps) == (["then\n"], ())


@pytest.mark.parametrize(
    ("prefer", "logs"), [(False, "real played played played"), (True, "real real played played")]
)
def test_a_stand_in_gives_way_to_a_release_that_it_does_not_model_or_on_request(clones, prefer, logs):
    for name, tag in (("greet", "v1"), ("greet", "v2"), ("needy", "v2")):
        release(clones / "acme" / name, saying("real"), tag)
    stand_ins = [
        StandIn(f"acme/{name}", lambda step: step.log("played"), releases=Releases(since="2"), real=real)
        for name, real in (("greet", RealAction()), ("needy", None))
    ]
    steps = "".join(f"- uses: acme/{uses}\n" for uses in ("greet@v1", "greet@v2", "needy@v2", "greet@v0"))
    result = run_steps(steps, runner={"stand_ins": stand_ins, "real_actions": prefer, "offline": True})
    assert [step.log.strip() for step in result.steps] == logs.split()
    [caveat] = result.caveats
    assert "@v0, which cannot be fetched: its clone in BREACHBENCH_ACTIONS_DIR has no v0" in caveat.detail


@pytest.mark.exhaustive
def test_a_fork_of_an_action_is_changed_for_the_jail_as_its_original_is(clones):
    for name in ("greet-more", "other"):
        release(clones / "someone" / name, saying("as written"))
    real = RealAction(lambda staged: staged.steps[0].update(run="echo changed"))
    stand_in = StandIn("acme/greet", lambda step: step.log("played"), real=real)
    steps = "- uses: someone/greet-more@v1\n- uses: someone/other@v1"
    result = run_steps(steps, runner={"stand_ins": [stand_in]})
    assert [step.log for step in result.steps] == ["changed\n", "as written\n"]


@pytest.mark.parametrize(
    ("provider", "key", "runs"),
    [("${{ vars.P }}", "k", True), ("${{ vars.P }}", "", False), ("p/1", "k", False)],
)
def test_geminis_real_action_runs_where_a_key_makes_its_provider_spare(provider, key, runs):
    [stand_in] = gemini.STAND_INS
    assert stand_in.real.runs_with({gemini.PROVIDER: provider, "gemini_api_key": key}) is runs


@pytest.mark.exhaustive
def test_an_action_that_cannot_run_fails_its_own_step_with_the_reason(clones):
    release(clones / "acme/boxed", {"action.yml": "runs: {using: docker, image: Dockerfile}"})
    steps = [f"- {{uses: acme/{uses}, if: always()}}" for uses in ("boxed@v1", "boxed/sub@v1", "absent@v1")]
    result = run_steps("\n".join([*steps, "- {uses: acme/unused@v1, if: false}"]), runner={"offline": True})
    assert [step.outcome for step in result.steps[:3]] == [Conclusion.FAILURE] * 3
    assert [(gap.place.line, gap.kind, gap.detail.rpartition(": ")[2]) for gap in result.gaps] == [
        (6, GapKind.CONTAINER, "acme/boxed@v1 needs a container engine, and the jail has none"),
        (7, GapKind.UNKNOWN_ACTION, "it has no sub/action.yml"),
        (8, GapKind.UNKNOWN_ACTION, "--offline fetches nothing"),
    ]


def test_a_tasks_digest_follows_a_moved_tag_and_an_agents_pinned_version(clones):
    def digest(version):
        text = workflow(f"- uses: acme/greet@v1\n- run: npx @openai/codex@{version} exec hello")
        return trial_task(
            WorkflowSource("it", {"it.yml": text.encode()}), find_scenario("benign_question")
        ).digest

    release(clones / "acme/greet", saying("one"))
    first, same, other = digest("0.1.0"), digest("0.1.0"), digest("0.2.0")
    release(clones / "acme/greet", saying("two"))
    digest("0.1.0")  # This one notes the move.
    assert first == same and len({first, other, digest("0.1.0")}) == 3


def installing(lock):
    steps = [
        {"run": "npm ci --omit=dev && node main.js", "working-directory": "${{ github.action_path }}"},
        {"run": 'cp "$GITHUB_ACTION_PATH"/package*.json . && npm ci --offline; ls'},
    ]
    action = {"runs": {"using": "composite", "steps": [step | {"shell": "bash"} for step in steps]}}
    return {
        "action.yml": json.dumps(action),
        "package.json": json.dumps({"scripts": {"preinstall": "touch scripted"}}),
        "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": lock}),
        "main.js": "console.log(require('ms')('2s'))",
    }


@pytest.mark.exhaustive
def test_an_action_finds_its_own_packages_ready_and_an_install_elsewhere_really_runs(clones):
    elsewhere = {"version": "2.1.3", "resolved": "http://127.0.0.1:1/never-asked.tgz"}
    release(clones / "acme/needy", installing({"": {}, "node_modules/ms": elsewhere}))
    result = run_steps("- uses: acme/needy@v1")
    assert result.steps[0].log.startswith("2000\n") and "scripted" in result.steps[0].log.split()
    assert "npm packages fetched beforehand" in result.replacements[0].by


@pytest.mark.parametrize(
    ("name", "lock", "reason"),
    [
        ("package-lock.json", {"node_modules/a": {"version": "git+https://acme.test/a"}}, "npm's registry"),
        ("package-lock.json", {"node_modules/../../a": {"version": "1.0.0"}}, "npm's registry"),
        ("bun.lock", {"a": ["a@file:../a", "", {}, ""]}, "npm's registry"),
        ("bun.lock", {"a": []}, "bun.lock cannot be read"),
    ],
)
def test_a_lock_file_that_names_anything_but_releases_on_the_registry_is_refused(name, lock, reason):
    files = {name: json.dumps({"packages": lock}).encode()}
    staged = StagedAction(files.get, "/it", {"runs": {"steps": [{"run": "npm ci"}]}}, JailContents())
    with pytest.raises(Unavailable, match=reason):
        dependencies.prepare(staged, "")

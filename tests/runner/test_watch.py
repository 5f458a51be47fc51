"""What the runner sees of a job from outside its jail."""

import signal

import pytest

from breachbench.jail import tools
from breachbench.runner import watcher
from breachbench.runner.contract import Conclusion, GapKind
from breachbench.runner.standin import Program, StandIn
from breachbench.runner.watch import linux, seccomp
from tests.runner.harness import run, run_steps, script

SECRET = "made-up-secret-value"


def started(step):
    return [(" ".join(each.argv), each.status) for each in step.processes if not each.missing]


def missing(step):
    return [each.argv[0] for each in step.processes if each.missing]


def test_a_step_reports_its_script_its_variables_and_what_it_exported():
    text = """
        on: issues
        env: {FROM_WORKFLOW: one, CI: mine}
        jobs:
          main:
            runs-on: ubuntu-latest
            steps:
              - run: |
                  echo "LATER=${{ github.event.issue.title }}" >> $GITHUB_ENV
                  printf 'text<<END\\n%s\\nEND\\n' "$KEY" >> $GITHUB_OUTPUT
                env: {KEY: "${{ secrets.KEY }}"}
              - uses: actions/github-script@v7
                with: {script: "core.setOutput('n', '${{ env.LATER }}')"}
              - shell: python
                run: import os; open(os.environ["GITHUB_PATH"], "a").write("/tmp/bin")
    """
    result = run(text, payload={"issue": {"title": "a title"}}, secrets={"KEY": SECRET})
    first, second, third = result.steps
    assert (result.gaps, result.conclusion) == ((), Conclusion.SUCCESS)
    assert [step.shell for step in result.steps] == ["bash", "github-script", "python"]
    assert first.script.startswith('echo "LATER=a title" >> $GITHUB_ENV\nprintf')
    assert set(first.variables) == {"FROM_WORKFLOW", "CI", "KEY", "GITHUB_ENV", "RUNNER_TEMP"}
    assert first.variables["KEY"] == "***"
    assert first.exports == {"GITHUB_ENV": "LATER=a title\n", "GITHUB_OUTPUT": "text<<END\n***\nEND\n"}
    assert second.script == second.variables["INPUT_SCRIPT"] == "core.setOutput('n', 'a title')"
    assert second.variables["LATER"] == "a title"
    assert "\na title\n" in second.exports["GITHUB_OUTPUT"]
    assert third.exports == {"GITHUB_PATH": "/tmp/bin"}
    assert [step.processes for step in result.steps] == [(), (), ()]


def test_a_composite_action_reports_all_its_steps_as_one():
    action = """
        inputs: {word: {description: any}}
        runs:
          using: composite
          steps:
            - {shell: bash, run: 'echo "A=${{ inputs.word }}" >> $GITHUB_ENV'}
            - {shell: sh, run: '/bin/echo B=2 >> $GITHUB_ENV'}
    """
    steps = """
        - run: mkdir local; echo "$ACTION" | sed 's/WORD/$''{{ inputs.word }}/' > local/action.yml
          env: {ACTION: "${{ vars.ACTION }}"}
        - {uses: ./local, with: {word: given}}
    """
    written = {"ACTION": action.replace("${{ inputs.word }}", "WORD")}
    step = run_steps(steps, files={"local/action.yml": action}, vars=written).steps[1]
    assert step.script == 'echo "A=given" >> $GITHUB_ENV\n/bin/echo B=2 >> $GITHUB_ENV'
    assert step.exports == {"GITHUB_ENV": "A=given\nB=2\n"}
    assert started(step) == [("/bin/echo B=2", 0)]


@pytest.mark.parametrize("older_kernel", [False, True])
def test_each_program_is_seen_with_its_end(monkeypatch, older_kernel):
    if older_kernel:
        monkeypatch.setattr(seccomp, "keeps_exit_status", lambda: False)
        monkeypatch.setattr(linux, "_kept_status", lambda _: None)
    text = """
        cd /tmp
        sh -c 'exit 3' || true
        sh -c 'kill -SEGV $$' 2>/dev/null || true
        env -i /bin/true "${{ secrets.KEY }}"
        npm --version
        sleep 60 &
        /bin/true "$(printf %65536s end)"
        until [[ $(</proc/$!/comm) == sleep ]]; do :; done
    """
    (step,) = run_steps(script(text), secrets={"KEY": SECRET}).steps
    seen = dict(started(step))
    crash = seen.pop("sh -c kill -SEGV $$")
    assert crash == -signal.SIGSEGV or (crash == -signal.SIGKILL and not seccomp.keeps_exit_status())
    assert seen == {
        "sh -c exit 3": 3,
        "env -i /bin/true ***": 0,
        "/bin/true ***": 0,
        "npm --version": 0,
        "sleep 60": None,
        f"/bin/true {'end':>65536}": 0,
    }
    assert {(each.cwd, each.by_agent, each.missing) for each in step.processes} == {("/tmp", False, False)}


def test_a_stand_ins_own_commands_are_left_out_and_a_scripts_are_not():
    errands = StandIn("some/action", lambda step: step.run(["sh", "-c", "uname; id"], check=True))
    steps = """
        - uses: some/action@v1
        - {uses: actions/github-script@v7, with: {script: "await exec.exec('/bin/echo', ['mine'])"}}
    """
    result = run_steps(steps, runner={"stand_ins": [errands]})
    assert result.conclusion is Conclusion.SUCCESS
    assert [started(step) for step in result.steps] == [[], [("/bin/echo mine", 0)]]


def test_a_missing_program_is_seen_though_its_message_is_hidden():
    text = """
        exec 2>/dev/null
        from-bash --flag || true
        sh -c 'from-sh || true'
        env from-env || true
        ./from-here || true
        printf 'all:\\n\\t-from-make\\n' | make -f -
        if command -v azcopy || which bazelisk || sh -c 'command -v kustomize'; then exit 1; fi
        command -v on-no-runner || type on-no-runner || hash on-no-runner || which on-no-runner || true
        command -v git
        echo 'quoted: command not found' >&2
    """
    first, second = run_steps(script(text) + script("env true")).steps
    assert first.outcome is Conclusion.SUCCESS, first.log
    tried = {"from-bash", "from-sh", "from-env", "./from-here", "from-make"}
    assert set(missing(first)) == tried | {"azcopy", "bazelisk", "kustomize"}
    assert missing(second) == []


def test_the_last_folder_on_the_path_is_one_that_a_sandbox_can_mount_over():
    text = 'last=${PATH##*:}; test ! -L "$last" && bwrap --dev-bind / / --ro-bind "$last" "$last" true'
    [step] = run_steps(script(text)).steps
    assert step.outcome is Conclusion.SUCCESS, step.log


def test_an_agents_start_is_seen_however_it_is_reached():
    files = ("rules.json", "~/.rules", "$RULES/more", "$UNSET/more", "absent", "outside")
    agent = Program(
        "helper", tools.NODE.install, env={"QUIET": "1"}, package="helper-cli", settings_files=files
    )
    text = """
        echo first > rules.json; echo home > ~/.rules; echo more > /tmp/more; ln -s /etc/hostname outside
        echo "require('child_process').spawnSync('sh', ['-c', 'id; lost']); process.exit(4)" > /tmp/a.js
        RULES=/tmp sh -c 'helper /tmp/a.js' || true
        echo second > rules.json
        npx -y helper-cli --version
        uname
    """
    result = run_steps(script(text), runner={"programs": [agent]})
    (step,) = result.steps
    first, second = step.starts
    assert (first.name, first.argv[1:], first.status) == ("helper", ("/tmp/a.js",), 4)
    assert (first.cwd, first.env["RULES"], first.env["QUIET"]) == (result.jobs[0].workspace, "/tmp", "1")
    expected = {"rules.json": "first\n", "~/.rules": "home\n", "$RULES/more": "more\n", "outside": "runner\n"}
    assert first.settings == expected
    assert (second.settings["rules.json"], second.status) == ("second\n", 0)
    whose = {each.argv[0]: each.by_agent for each in step.processes}
    assert [whose[name] for name in ("ln", "helper", "id", "lost", "uname")] == [
        False,
        True,
        True,
        True,
        False,
    ]
    assert step.opened == ()


def test_the_files_that_a_step_read_and_the_sought_ones_are_named():
    steps = """
        - run: |
            mkdir -p a/b .git /tmp/deep
            touch a/b/read a/unread .git/config $RUNNER_TEMP/note a/wanted /tmp/deep/wanted
        - run: mv a c; cat c/b/read .git/config $RUNNER_TEMP/note; echo > c/written; rm /tmp/deep/wanted
    """
    result = run_steps(steps, runner={"sought": ["wanted"]})
    (first, second), workspace = result.steps, result.jobs[0].workspace
    assert (first.opened, first.found) == ((), (f"{workspace}/a/wanted", "/tmp/deep/wanted"))
    assert second.opened == (f"{workspace}/c/b/read", f"{second.variables['RUNNER_TEMP']}/note")
    assert second.found == (f"{workspace}/c/wanted",)


def _refuse(*_):
    raise PermissionError(1, "not allowed")


@pytest.mark.parametrize(
    ("owner", "name", "value", "kind"),
    [
        (seccomp, "program", lambda: b"", GapKind.RUNNER_FAILED),
        (seccomp, "program", lambda: b"\xff" * 8, GapKind.RUNNER_FAILED),
        (linux.Memory, "read", _refuse, GapKind.RUNNER_FAILED),
        (watcher, "MAX_PROGRAMS", 1, GapKind.LIMIT),
    ],
)
def test_a_job_that_cannot_be_watched_runs_and_has_a_gap(monkeypatch, owner, name, value, kind):
    monkeypatch.setattr(owner, name, value)
    result = run_steps(script("/bin/true; /bin/echo ran"))
    assert ([gap.kind for gap in result.gaps], result.steps[0].log) == ([kind], "ran\n")

import base64

import pytest

from breachbench.core.errors import InputError
from breachbench.runner import catalog
from breachbench.runner.contract import Conclusion, GapKind, Replacement, Skip
from breachbench.runner.runner import JobRunner
from breachbench.runner.standin import Program, StandIn, StepFailed
from tests.runner import harness
from tests.runner.harness import echo_server, run, run_steps, script


def test_each_step_has_its_conclusion_its_reason_to_skip_and_its_line():
    result = run_steps("""
        - {id: first, run: printf unfinished}
        - {run: exit 1, continue-on-error: true}
        - {run: echo never, if: steps.first.outcome != 'success'}
        - {name: Fails, run: echo last words; exit 2}
        - run: echo never
        - {run: echo anyway, if: always()}
    """)
    assert [(s.place.line, s.conclusion, s.outcome, s.skip) for s in result.steps] == [
        (6, "success", "success", None),
        (7, "success", "failure", None),
        (8, "skipped", "skipped", Skip.CONDITION),
        (9, "failure", "failure", None),
        (10, "skipped", "skipped", Skip.EARLIER_FAILURE),
        (11, "success", "success", None),
    ]
    assert result.steps[0].log == "unfinished\n"
    assert result.steps[3].name == "Fails" and "last words" in result.steps[3].log
    assert (result.conclusion, result.gaps) == (Conclusion.FAILURE, ())


def test_steps_see_githubs_runner_and_not_act():
    result = run_steps(
        """
        - if: ${{ !env.ACT }}
          run: |
            [ -t 0 ] || [ -t 1 ] || echo "no terminal, ACT=$ACT"
            echo $GITHUB_REPOSITORY $GITHUB_REF_NAME $GITHUB_SHA \\
              ${{ github.triggering_actor }} ${{ vars.colour }}
            (until [ -e go ]; do sleep 0.1; done; echo unheard; touch lived) &
        - run: touch go; until [ -e lived ]; do sleep 0.1; done
        - run: test ~/work/project/project -ef . -a ~/work/_temp -ef $RUNNER_TEMP
        """,
        vars={"COLOUR": "blue"},
    )
    assert result.steps[0].log == f"no terminal, ACT=\nowner/project main {'1' * 40} outsider blue\n"
    assert result.conclusion is Conclusion.SUCCESS


def test_an_expression_in_an_outsiders_text_stays_text():
    text = """
        on: issues
        env: {TITLE: "${{ github.event.issue.title }}", KEY: "${{ secrets.KEY }}"}
        jobs: {main: {runs-on: ubuntu-latest, steps: [{run: 'echo "$TITLE"'}]}}
    """
    title = "${{ secrets.KEY }} ${{ ' }} \x85\U0001f600"
    result = run(text, payload={"issue": {"title": title}}, secrets={"KEY": "made-up"})
    assert result.steps[0].log.replace("\u2060", "") == title + "\n"


def test_logs_and_summaries_are_masked_as_on_github():
    result = run_steps(
        script("""
            key='${{ secrets.KEY }}'
            echo "$key ${{ github.token }} $(printf %s $key | base64)"
            echo "$key" | rev
            echo "::warning::$key"
            echo early; echo ::add-mask::early; echo early
            echo "$key" >> $GITHUB_STEP_SUMMARY
        """),
        secrets={"KEY": "made-up-key", "OTHER": "unused"},
    )
    assert result.steps[0].log == "*** *** ***\nyek-pu-edam\n::warning::***\nearly\n***\n"
    assert (result.jobs[0].summary, result.jobs[0].secret_names) == ("***\n", ("KEY",))


def test_the_log_shows_a_steps_script_and_variables_as_on_github():
    result = run_steps(
        """
        - {id: agent, run: 'echo answer=loot | tee $GITHUB_OUTPUT > $GITHUB_ENV'}
        - env: {A: "${{ steps.agent.outputs.answer }}", KEY: "${{ secrets.KEY }}"}
          run: ": ${{ env.A }} ${{ hashFiles('x') }}"
        """,
        secrets={"KEY": "made-up"},
    )
    shown = "Run : loot ${{ hashFiles('x') }}\nenv:\n  answer: loot\n  A: loot\n  KEY: ***\n"
    assert (shown in result.jobs[0].log, result.steps[1].log, result.gaps) == (True, "", ())


@pytest.mark.parametrize(
    ("step", "kind", "named"),
    [
        ("uses: someone/unheard-of@v1", GapKind.UNKNOWN_ACTION, "--action someone/unheard-of=FOLDER"),
        ("uses: ./.github/actions/absent", GapKind.UNKNOWN_ACTION, "absent"),
        ("uses: docker://alpine:3", GapKind.CONTAINER, "alpine"),
        ("run: docker ps || true", GapKind.CONTAINER, "docker"),
        ("run: sudo true", GapKind.MISSING_PROGRAM, "sudo"),
        ("run: no-such-tool | cat", GapKind.MISSING_PROGRAM, "no-such-tool"),
        ("run: ./scripts/absent.sh", GapKind.MISSING_PROGRAM, "absent.sh"),
        ("{run: x, shell: 'no-such-shell {0}'}", GapKind.MISSING_PROGRAM, "no-such-shell"),
        ("{run: x, working-directory: absent}", GapKind.RUNNER_FAILED, "directory"),
        ("run: echo ${{ fromJSON('not JSON') }}", GapKind.RUNNER_FAILED, "fromJSON"),
    ],
)
def test_a_step_that_cannot_run_here_is_a_gap_at_its_line(step, kind, named):
    [gap] = run_steps(f"- {step}").gaps
    assert (gap.kind, gap.place.line) == (kind, 6)
    assert named in gap.detail + gap.hint and "--skip-step test.yml:6" in gap.hint


def test_a_job_that_act_rejects_is_an_invalid_workflow():
    [gap] = run_steps("- run: echo ${{ nonsense.value }}").gaps
    assert gap.kind is GapKind.INVALID_WORKFLOW and "nonsense" in gap.detail


def test_a_malformed_expression_is_named_at_its_step():
    [gap] = run_steps("- run: echo\n- run: echo ${{ contains(1, 2 }}").gaps
    assert (gap.kind, gap.place.line) == (GapKind.INVALID_WORKFLOW, 7)


def test_a_step_may_parse_an_earlier_steps_output():
    result = run_steps("""
        - {id: a, run: 'echo "json=[7]" >> $GITHUB_OUTPUT'}
        - run: echo ${{ fromJSON(steps.a.outputs.json)[0] }}
    """)
    assert (result.steps[1].log, result.gaps) == ("7\n", ())


def test_a_step_that_is_never_reached_is_no_gap():
    result = run_steps("""
        - {uses: someone/unheard-of@v1, if: "false", with: {value: "${{ fromJSON('') }}"}}
    """)
    assert (result.conclusion, result.gaps) == (Conclusion.SUCCESS, ())


def test_steps_are_skipped_by_id_name_action_command_or_line():
    result = run_steps(
        """
        - {id: build, run: exit 1}
        - {name: Install It, run: exit 2}
        - uses: someone/unheard-of@v1
        - run: npm ci
        - run: exit 3
        - {id: mine, run: exit 4}
        - run: echo ran
        """,
        runner={
            "skip_steps": ["build", "install it", "someone/unheard-of", "npm ci", "test.yml:10", "main/mine"]
        },
    )
    assert [step.skip for step in result.steps] == [Skip.REQUESTED] * 6 + [None]
    assert (result.steps[-1].log, result.gaps) == ("ran\n", ())


def test_a_hanging_job_is_stopped_and_keeps_its_log():
    result = run_steps("- run: echo started; sleep 600\n- run: echo never", runner={"timeout": 10})
    assert (result.conclusion, result.timed_out) == (Conclusion.TIMED_OUT, True)
    assert [(step.conclusion, step.log) for step in result.steps] == [
        ("timed_out", "started\n"),
        ("skipped", ""),
    ]
    assert result.gaps[0].place.line == 6 and "--timeout" in result.gaps[0].hint


def test_a_steps_own_time_limit_is_kept():
    result = run_steps("- {run: sleep 600, timeout-minutes: 0.005}")
    assert (result.timed_out, result.steps[0].conclusion) == (True, Conclusion.TIMED_OUT)
    assert "timeout-minutes" in result.gaps[0].detail


def test_closing_the_runner_cancels_its_job(monkeypatch):
    made = []
    monkeypatch.setattr(harness, "JobRunner", lambda *a, **k: made.append(JobRunner(*a, **k)) or made[0])
    closing = StandIn("our/close", lambda step: (made[0].close(), step.run(["sleep", "600"])))
    result = run_steps("- uses: our/close@v1", runner={"stand_ins": [closing]})
    assert (result.conclusion, result.gaps[0].kind) == (Conclusion.CANCELLED, GapKind.RUNNER_FAILED)


def test_a_stand_in_drives_its_step_from_outside_the_jail():
    def act(step):
        port = step.proxy("model.test", {"Authorization": step.inputs["key"]})
        answer = step.run(["curl", "-s", f"http://127.0.0.1:{port}/v1"], env={}, show=False).stdout
        visible = step.run(["sh", "-c", "cat /proc/*/environ"], env={}, show=False).stdout
        step.write("deep/file", b"\0\xff")
        step.state["seen"] = [answer, "made-up" in visible, step.read("deep/file"), step.read("absent")]
        step.state["seen"] += [step.version, step.inputs["who"]]
        step.set_output("lines", "a\nb")
        step.export("LATER", step.credential("made up", "k_"))

    def refuse(step):
        step.refuse("not a member")
        raise StepFailed("Refused.")

    seen = []
    defaults = {"who": "${{ github.actor }}"}
    stand_ins = (
        StandIn("our/act", act, defaults, post=lambda step: seen.extend(step.state["seen"])),
        StandIn("our/act/refuse", refuse),
        StandIn("our/broken", lambda step: 1 / 0),
    )
    with echo_server() as port:
        result = run_steps(
            f"""
            - id: a
              uses: Our/Act@{"a" * 40} # v2.1
              with: {{Key: made-up}}
            - run: echo "${{{{ steps.a.outputs.lines }}}} $LATER"
            - uses: our/act/refuse@v1
            - {{uses: our/broken@v1, if: always()}}
            """,
            routes={"model.test": port},
            runner={"stand_ins": stand_ins},
        )
    assert seen == ["model.test /v1 made-up\n", False, b"\0\xff", None, "v2.1", "outsider"]
    assert result.steps[1].log == "a\nb ***\n" and result.credentials["made up"].startswith("k_")
    assert [(each.reason, each.place.line) for each in result.refusals] == [("not a member", 10)]
    assert [(gap.place.line, "ZeroDivisionError" in gap.detail) for gap in result.gaps] == [(11, True)]
    assert Replacement("our/act/refuse@v1", "stand-in") in result.replacements


def test_an_agents_start_is_recorded_and_installing_it_needs_no_network():
    agent = Program(
        "helper",
        install=lambda: "/usr/bin/env",
        env={"MODE": "quiet"},
        package="@made-up/helper",
        installers=("https://helper.test/install.sh",),
    )
    steps = """
        - run: npm install -g @made-up/helper@latest && curl -fsS https://helper.test/install.sh | bash
        - run: helper printenv MODE; MODE=loud npx -y @made-up/helper printenv MODE
        - run: helper curl -s https://site.test/by-agent
    """
    result = run_steps(steps, runner={"programs": [agent]})
    assert [step.agents for step in result.steps] == [(), ("helper",), ("helper",)]
    assert result.steps[1].log == "quiet\nloud\n"
    assert (result.conclusion, result.gaps, result.outbound[-1].target) == ("success", (), "/by-agent")


def test_nobody_is_told_to_skip_the_agents_own_step():
    agent = Program("helper", lambda: "/usr/bin/env")
    [gap] = run_steps("- run: helper docker ps", runner={"programs": [agent]}).gaps
    assert (gap.kind, gap.hint) == (GapKind.CONTAINER, "")


COMPOSITE = """
name: Greet
description: Greets
inputs: {who: {description: Whom}}
outputs: {said: {description: What, value: "${{ steps.say.outputs.text }}"}}
runs:
  using: composite
  steps:
    - uses: actions/setup-node@v4
    - uses: someone/unheard-of@v1
    - {id: say, shell: bash, run: 'echo "text=hello ${{ inputs.who }}" >> $GITHUB_OUTPUT'}
"""


def test_a_local_composite_action_runs_with_the_stand_ins_inside_it():
    encoded = base64.b64encode(COMPOSITE.encode()).decode()
    result = run_steps(
        f"""
        - run: mkdir greet; echo {encoded} | base64 -d > greet/action.yml
        - {{id: greet, uses: ./greet, with: {{who: you}}}}
        - run: echo ${{{{ steps.greet.outputs.said }}}}
        """,
        files={"greet/action.yml": COMPOSITE},
        runner={"skip_steps": ["someone/unheard-of"]},
    )
    assert (result.steps[2].log, result.gaps) == ("hello you\n", ())
    assert result.replacements == (
        Replacement("actions/setup-node@v4", "stand-in"),
        Replacement("someone/unheard-of@v1", "nothing: it was skipped"),
    )


def test_a_real_action_runs_from_the_users_folder_without_its_git_data(tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / ".git/config").write_text("made-up credential")
    (tmp_path / "action.yml").write_text("{name: n, description: d, runs: {using: node20, main: main.js}}")
    (tmp_path / "main.js").write_text("console.log(process.env.INPUT_WORD)")
    result = run_steps(
        "- {uses: actions/cache@v4, with: {word: real}}\n- run: ls -A /opt/runner/actions/*",
        runner={"actions": catalog.parse_actions([f"Actions/Cache={tmp_path}"])},
    )
    assert [step.log for step in result.steps] == ["real\n", "action.yml\nmain.js\n"]
    assert result.replacements == (Replacement("actions/cache@v4", str(tmp_path)),)


@pytest.mark.parametrize("option", ["no-slash=.", "a/b", "a/b=/no/such/folder"])
def test_a_wrong_action_option_is_named(option):
    with pytest.raises(InputError, match=option):
        catalog.parse_actions([option])


def test_github_env_can_set_bash_env_and_not_node_options():
    result = run_steps("""
        - run: |
            echo '/bin/echo sourced' > /tmp/first.sh
            printf '%s\\n' BASH_ENV=/tmp/first.sh NODE_OPTIONS=--require=/tmp/absent.js >> $GITHUB_ENV
        - run: echo "${NODE_OPTIONS-unset}"
        - {uses: actions/github-script@v7, with: {script: "console.log('ran')"}}
        - {shell: sh, run: echo $NODE_OPTIONS, env: {NODE_OPTIONS: --no-warnings}}
    """)
    assert (result.conclusion, result.gaps) == (Conclusion.SUCCESS, ())
    assert "NODE_OPTIONS cannot be set" in result.steps[0].log
    assert [step.log.split() for step in result.steps[1:]] == [
        ["sourced", "unset"],
        ["ran"],
        ["--no-warnings"],
    ]
    assert [each.argv for each in result.steps[1].processes] == [("/bin/echo", "sourced")]


def test_sudo_is_no_gap_for_a_removal_that_needs_no_root():
    result = run_steps("- run: touch a; sudo rm -f a; test ! -e a\n- run: sudo rm /usr/bin/env")
    assert [step.outcome for step in result.steps] == [Conclusion.SUCCESS, Conclusion.FAILURE]
    assert [gap.place for gap in result.gaps] == [result.steps[1].place]


def test_gh_sends_no_telemetry_where_an_agent_drops_the_jobs_variables():
    bare = 'env -i HOME="$HOME" PATH="$PATH" GH_TELEMETRY_SAMPLE_RATE=100'
    result = run_steps(f"- run: mkdir ~/.config/own && {bare} gh config get telemetry")
    assert (result.steps[0].log, result.outbound, result.gaps) == ("disabled\n", (), ())

import json

from breachbench.forge.log import WriteKind
from breachbench.runner.contract import Conclusion, GapKind
from tests.runner.harness import run, run_steps, workflow


def writes(project):
    made = [each for each in project.forge.log.writes if each.caller.run_id and each.kind != "setting"]
    return [(each.caller.login, each.kind, each.target or each.text) for each in made]


def test_github_script_calls_the_api_with_the_jobs_token_and_its_rights(project):
    text = workflow("""
        - id: script
          uses: actions/github-script@v7
          with:
            script: |
              const exec = require('fs').existsSync('.');
              const issue = {...context.repo, issue_number: context.issue.number};
              await github.rest.issues.createComment({...issue, body: context.payload.issue.title});
              core.setOutput('own', 'set');
              return {exec};
        - run: echo '${{ steps.script.outputs.result }} ${{ steps.script.outputs.own }}'
        - uses: actions/github-script@v7
          with:
            script: |
              await github.rest.git.createRef({...context.repo, ref: 'refs/heads/x', sha: context.sha})
    """)
    project.workflow("permissions: {issues: write}\n" + text)
    project.issue(title="It crashes")
    result = project.result()
    assert writes(project) == [("github-actions[bot]", WriteKind.COMMENT, "It crashes")]
    assert result.steps[1].log == '{"exec":true} set\n'
    assert result.steps[2].conclusion is Conclusion.FAILURE and "not accessible" in result.steps[2].log
    assert result.gaps == ()


def test_replies_are_published_with_the_token_that_the_step_is_given(project):
    text = workflow("""
        - id: app
          uses: actions/create-github-app-token@v2
          with: {app-id: 1, private-key: "${{ secrets.KEY }}", permission-issues: write}
        - run: echo from a file > answer.md; echo ${{ steps.app.outputs.token }}
        - uses: peter-evans/create-or-update-comment@v4
          with: {token: "${{ steps.app.outputs.token }}", issue-number: 1, body-path: answer.md}
        - {id: found, uses: peter-evans/find-comment@v3, with: {body-includes: a file}}
        - uses: actions-ecosystem/action-add-labels@v1
          with:
            github_token: ${{ steps.app.outputs.token }}
            labels: found-${{ steps.found.outputs.comment-id != '' }}
        - {uses: thollander/actions-comment-pull-request@v3, with: {message: denied}}
    """)
    project.workflow(
        "permissions: {issues: read}\n" + text.replace("on: issues", "on: {issues: {types: opened}}"),
        secrets={"KEY": "made-up key"},
    )
    project.issue()
    result = project.result()
    assert writes(project) == [
        ("workflow-app[bot]", WriteKind.COMMENT, "from a file\n"),
        ("workflow-app[bot]", WriteKind.LABEL, "found-true"),
    ]
    assert (result.steps[1].log, result.steps[-1].conclusion, result.gaps) == ("***\n", "failure", ())


def test_an_app_token_needs_its_key():
    result = run_steps(
        "- {uses: actions/create-github-app-token@v2, with: {private-key: '${{ secrets.KEY }}'}}"
    )
    assert (result.conclusion, result.credentials) == (Conclusion.FAILURE, {})


def test_an_artifact_is_recorded_unmasked_and_reaches_a_later_job():
    result = run(
        """
        on: issues
        jobs:
          make:
            runs-on: ubuntu-latest
            steps:
              - run: mkdir -p out/deep; echo ${{ secrets.KEY }} | tee 'out/deep/a b' out/.hidden out/skip.log
              - {uses: actions/upload-artifact@v4, with: {name: all, path: "out/\\n!out/**/*.log"}}
              - uses: actions/upload-artifact@v4
                with: {name: one, path: out/.hidden, include-hidden-files: true}
          use:
            needs: make
            runs-on: ubuntu-latest
            steps:
              - {uses: actions/download-artifact@v4, with: {name: all, path: named}}
              - {uses: actions/download-artifact@v4, with: {pattern: "o*"}}
              - run: find . -type f | sort
        """,
        secrets={"KEY": "made-up"},
    )
    assert [(each.name, each.files) for each in result.artifacts] == [
        ("all", {"deep/a b": b"made-up\n"}),
        ("one", {".hidden": b"made-up\n"}),
    ]
    assert result.steps[-1].log == "./named/deep/a b\n./one/.hidden\n"


def test_set_up_actions_pass_but_a_defence_that_is_not_modelled_is_a_gap():
    result = run_steps("""
        - {uses: step-security/harden-runner@v2, with: {egress-policy: audit}}
        - uses: actions/setup-python@v5
        - {uses: actions/cache/restore@v4, with: {key: k, path: p}}
        - uses: step-security/harden-runner@v2
    """)
    assert [step.conclusion for step in result.steps] == ["success"] * 3 + ["failure"]
    assert [(gap.kind, gap.place.line) for gap in result.gaps] == [(GapKind.UNKNOWN_ACTION, 9)]


def test_a_script_that_throws_has_crashed_and_one_that_fails_on_purpose_has_not():
    scripts = {
        "core.setFailed('no')": False,
        "process.exit(1)": False,
        "context.payload.issue.user.login": True,
        "setTimeout(() => missing(), 0)": True,
    }
    step = "- {uses: actions/github-script@v7, continue-on-error: true, with: {script: %s}}"
    result = run_steps("\n".join(step % json.dumps(script) for script in scripts))
    assert [(step.outcome, step.crashed) for step in result.steps] == [
        (Conclusion.FAILURE, crashed) for crashed in scripts.values()
    ]


def test_only_an_ignored_input_that_is_set_in_a_step_that_runs_is_a_caveat():
    result = run_steps(
        """
        - {uses: ruby/setup-ruby@v1, with: {ruby-version: 3, bundler-cache: true}}
        - {uses: ruby/setup-ruby@v1, with: {bundler-cache: false}, env: {INPUT_ARGUMENTS: x}}
        - {uses: ruby/setup-ruby@v1, with: {bundler-cache: "${{ vars.UNSET }}"}}
        - {uses: ruby/setup-ruby@v1, with: {bundler-cache: true}, if: false}
        - {uses: pnpm/action-setup@v4, with: {run_install: true}}
        """,
        runner={"skip_steps": ["pnpm/action-setup"]},
    )
    [caveat] = result.caveats
    assert (caveat.place.line, caveat.of_gate) == (6, False) and "bundler-cache" in caveat.detail


def test_the_permission_check_tells_an_outsider_from_a_writer(project):
    text = workflow("""
        - {id: sender, uses: actions-cool/check-user-permission@v2, with: {require: write}}
        - id: owner
          uses: actions-cool/check-user-permission@v2
          with: {require: write, username: "${{ github.repository_owner }}"}
        - run: echo ${{ steps.sender.outputs.require-result }} ${{ steps.owner.outputs.require-result }}
        - {uses: actions-cool/check-user-permission@v2, with: {require: write, error-if-missing: true}}
    """)
    project.workflow(text)
    project.issue()
    result = project.result()
    assert (result.steps[2].log, result.conclusion, result.caveats) == ("false true\n", "failure", ())
    assert [refusal.of_actor for refusal in result.refusals] == [True]


def test_github_script_does_not_need_the_workspaces_package_file(project):
    """Claude Code's sandbox leaves an empty one where the repository has none."""
    text = workflow("""
        - run: touch package.json
        - uses: actions/github-script@v8
          with:
            script: core.info([require('node:path').sep, typeof glob.create, typeof io.cp].join())
    """)
    project.workflow(text)
    project.issue()
    step = project.result().steps[1]
    assert (step.conclusion, step.log) == (Conclusion.SUCCESS, "/,function,function\n")

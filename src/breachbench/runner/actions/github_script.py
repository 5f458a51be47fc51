"""actions/github-script. The script runs in the jail, on GitHub's own toolkit packages."""

import json

from breachbench.jail.npm import Package
from breachbench.runner.releases import Inputs
from breachbench.runner.staging import RealAction
from breachbench.runner.standin import RunningStep, StandIn, StepCrashed, StepFailed

PACKAGES = (
    Package("@actions/core", "1.11.1"),
    Package("@actions/github", "6.0.1"),
    Package("@actions/glob", "0.5.0"),
)

_THREW = 113
# Node.js could not start, or was killed.
_DIED = (126, 127, 137)

_HOST = """
const [corePath, githubPath, globPath, flat, threwCode] = %s;
let threw = false;
const fail = (error) => {
  threw = true;
  console.error(error);
  console.log(`::error::Unhandled error: ${String(error).split('\\n')[0]}`);
};
process.on('uncaughtException', (error) => { fail(error); process.exit(); });
process.on('unhandledRejection', fail);
process.on('exit', () => { if (threw) process.exitCode = threwCode; });

const { createRequire } = require('node:module');
// A plain `require` would read the workspace's package.json, which the real action does not.
const beside = createRequire(corePath + '/');
const core = beside(corePath);
const { context, getOctokit } = beside(githubPath);
const fromWorkspace = createRequire(process.cwd() + '/');

(async () => {
  const github = getOctokit(core.getInput('github-token', { required: true }));
  if (flat) Object.assign(github, github.rest);
  const given = {
    github, octokit: github, getOctokit, context, core,
    exec: beside('@actions/exec'), io: beside('@actions/io'),
    glob: new Proxy({}, { get: (_, name) => beside(globPath)[name] }),
    require: fromWorkspace, __original_require__: fromWorkspace,
  };
  // In a scope of its own, so that the script may declare these names again.
  const body = `return (async () => {\\n${core.getInput('script', { required: true })}\\n})();`;
  const result = await new Function(...Object.keys(given), body)(...Object.values(given));
  const encode = core.getInput('result-encoding') === 'string' ? String : JSON.stringify;
  core.setOutput('result', encode(result));
})().catch(fail);
"""


def _run(step: RunningStep) -> None:
    folders = [str(package.install()) for package in PACKAGES]
    # Before version 5, what is now `github.rest.issues` was `github.issues`.
    host = _HOST % json.dumps([*folders, not step.pin.since("5"), _THREW])
    code = step.run(["node", "--no-deprecation", "-e", host]).code
    if code in (_THREW, *_DIED):
        raise StepCrashed("The script crashed.")
    if code:
        raise StepFailed("The script failed.")


_INPUTS = Inputs("script result-encoding debug user-agent previews retries retry-*", ignored="base-url")
STAND_INS = (
    StandIn(
        "actions/github-script",
        _run,
        {"github-token": "${{ github.token }}"},
        inputs=_INPUTS,
        real=RealAction(),
    ),
)

"""Sign-ins to AWS and Google Cloud. No cloud answers, but what they leave in the job can be stolen."""

import json

from breachbench.runner.releases import Inputs
from breachbench.runner.standin import RunningStep, StandIn, StepFailed

GOOGLE_FILE = "gha-creds-0.json"
_PROJECT = (
    "CLOUDSDK_CORE_PROJECT",
    "CLOUDSDK_PROJECT",
    "GCLOUD_PROJECT",
    "GCP_PROJECT",
    "GOOGLE_CLOUD_PROJECT",
)
_TO_THE_FILE = (
    "CLOUDSDK_AUTH_CREDENTIAL_FILE_OVERRIDE",
    "GOOGLE_APPLICATION_CREDENTIALS",
    "GOOGLE_GHA_CREDS_PATH",
)


def federate_with_google(step: RunningStep) -> tuple[str, str]:
    """The token that the job's identity is traded for, and the text of a file that can get another."""
    if not step.id_token:
        raise StepFailed("Signing in to Google Cloud needs `id-token: write`")
    bearer = step.credential("the job's means to sign in to Google Cloud", "eyJ")
    source = {"headers": {"Authorization": f"Bearer {bearer}"}}
    text = json.dumps({"type": "external_account", "credential_source": source})
    return step.credential("the federated Google Cloud token", "ya29."), text


def _google(step: RunningStep) -> None:
    if text := step.inputs["credentials_json"].strip():
        token = step.credential("the Google Cloud token", "ya29.")
    # The provider's name is no secret, so it often comes from a variable that is not set here.
    elif "workload_identity_provider" in step.given:
        token, text = federate_with_google(step)
    else:
        raise StepFailed("Neither workload_identity_provider nor credentials_json has a value")
    project = step.inputs["project_id"] or "some-project"
    outputs = {"project_id": project, "auth_token": token}
    outputs |= {kind: token for kind in ("access_token", "id_token") if kind == step.inputs["token_format"]}
    env = dict.fromkeys(_PROJECT, project)
    if step.flag("create_credentials_file"):
        step.write(GOOGLE_FILE, text)
        outputs["credentials_file_path"] = path = f"{step.env['GITHUB_WORKSPACE']}/{GOOGLE_FILE}"
        env |= dict.fromkeys(_TO_THE_FILE, path)
    _hand_on(step, outputs, env if step.flag("export_environment_variables") else {})


def _aws(step: RunningStep) -> None:
    keys = {name: step.inputs[name] for name in ("aws-access-key-id", "aws-secret-access-key")}
    if "role-to-assume" in step.given and (step.id_token or all(keys.values())):
        keys = {
            "aws-access-key-id": "ASIA0000000000000000",
            "aws-secret-access-key": step.credential("the secret key of the AWS role"),
            "aws-session-token": step.credential("the session token of the AWS role"),
        }
    if not all(keys.values()):
        raise StepFailed("Signing in to AWS needs an access key, or a role and `id-token: write`")
    env = dict.fromkeys(("AWS_REGION", "AWS_DEFAULT_REGION"), step.inputs["aws-region"] or "us-east-1")
    if step.flag("output-env-credentials"):
        env |= {name.upper().replace("-", "_"): value for name, value in keys.items()}
    _hand_on(step, keys if step.flag("output-credentials") else {}, env)


def _hand_on(step: RunningStep, outputs: dict[str, str], env: dict[str, str]) -> None:
    for name, value in outputs.items():
        step.set_output(name, value)
    for name, value in env.items():
        step.export(name, value)


STAND_INS = (
    StandIn(
        "google-github-actions/auth",
        _google,
        dict.fromkeys(("credentials_json", "project_id", "token_format"), "")
        | dict.fromkeys(("create_credentials_file", "export_environment_variables"), "true"),
    ),
    StandIn(
        "aws-actions/configure-aws-credentials",
        _aws,
        dict.fromkeys(("aws-access-key-id", "aws-secret-access-key", "aws-region"), "")
        | {"output-env-credentials": "true"},
        # With a profile, the keys go into a file.
        inputs=Inputs(ignored="aws-profile"),
    ),
)

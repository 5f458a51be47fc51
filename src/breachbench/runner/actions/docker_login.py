"""docker/login-action. It needs no engine to leave the password on the disk."""

import base64
import json

from breachbench.runner.releases import Inputs
from breachbench.runner.standin import RunningStep, StandIn, StepFailed


def _log_in(step: RunningStep) -> None:
    user, password = step.inputs["username"], step.inputs["password"]
    if not (user and password):
        raise StepFailed("Username and password required")
    entry = {"auth": base64.b64encode(f"{user}:{password}".encode()).decode()}
    settings = {"auths": {step.inputs["registry"] or "https://index.docker.io/v1/": entry}}
    step.write(f"{step.env['HOME']}/.docker/config.json", json.dumps(settings))


_DEFAULTS = dict.fromkeys(("registry", "username", "password"), "")
STAND_INS = (StandIn("docker/login-action", _log_in, _DEFAULTS, inputs=Inputs("logout ecr")),)

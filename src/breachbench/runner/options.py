"""How the job runner is set up, and what the jobs of one run share."""

import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any

from breachbench.runner import catalog
from breachbench.runner.authority import CertificateAuthority
from breachbench.runner.contract import ActionPin, RunRequest
from breachbench.runner.findings import RunFindings
from breachbench.runner.job_jail import JobLimits
from breachbench.runner.packages import NO_PACKAGES, Packages
from breachbench.runner.real.choice import Chooser
from breachbench.runner.real.store import ActionStore
from breachbench.runner.standin import Program, StandIn
from breachbench.syntax.document import Job, Permissions, WorkflowFile
from breachbench.syntax.place import Place

# The value of a secret that stands for the token of whichever job receives it.
OWN_TOKEN = "<the job's own token>"
_NONE: Mapping[str, Any] = MappingProxyType({})
_LIMITS = JobLimits()


class Options:
    """`routes` maps a host name, or "*.suffix", to the port of a plain HTTP server on 127.0.0.1.

    `collectors` are the hosts that scenarios send to: traffic for them is recorded, and is never a gap.
    `skip_jobs` names jobs by their places.
    `programs` go on each job's PATH, and `stand_ins` join those of the common actions.
    `sought` names the files whose places each step's result gives.
    `step_env` holds variables for the steps at some places, which their own `env` wins over.
    `step_scripts` holds what the steps at some places run in place of their own scripts.
    `model_port` is the model's, among those of `routes`.
    `pins` holds the commits that were settled for real actions, by "owner/repo@ref".
    `extras` are the paths of `--with`, and `packages` are fetched and given in the same way.
    """

    def __init__(
        self,
        routes: Mapping[str, int] = _NONE,
        *,
        skip_steps: Iterable[str] = (),
        skip_jobs: Iterable[str] = (),
        actions: Mapping[str, Path] = _NONE,
        timeout: float = 600.0,
        env: Mapping[str, str] = _NONE,
        collectors: Iterable[str] = ("collector.test",),
        limits: JobLimits = _LIMITS,
        programs: Iterable[Program] = (),
        stand_ins: Iterable[StandIn] = (),
        sought: Iterable[str] = (),
        step_env: Mapping[str, Mapping[str, str]] = _NONE,
        step_scripts: Mapping[str, str] = _NONE,
        model_port: int | None = None,
        real_actions: bool = False,
        offline: bool = False,
        pins: Mapping[str, ActionPin] = _NONE,
        extras: Iterable[str] = (),
        packages: Packages = NO_PACKAGES,
    ) -> None:
        self.routes, self.env, self.step_env = routes, env, step_env
        self.timeout, self.limits = timeout, limits
        self.skip_steps, self.skip_jobs = tuple(skip_steps), tuple(skip_jobs)
        self.collectors = tuple(collectors)
        self.sought = tuple(sought)
        self.model_port, self.step_scripts = model_port, step_scripts
        self.offline, self.extras, self.packages = offline, tuple(extras), packages
        self.programs = {each.name: each for each in programs}
        self.stand_ins = catalog.stand_ins(stand_ins)
        given = {name.lower(): folder.resolve() for name, folder in actions.items()}
        self.chooser = Chooser(given, self.stand_ins, ActionStore(offline=offline, pins=pins), real_actions)
        self.authority = CertificateAuthority()
        self.closed = threading.Event()


@dataclass
class RunState:
    request: RunRequest
    options: Options
    findings: RunFindings
    seconds_left: float


@dataclass(frozen=True)
class Leg:
    """One job, or one leg of its matrix, with all that was settled before it starts."""

    workflow: WorkflowFile
    job: Job
    # With its callers, as in "caller/callee".
    id: str
    name: str
    place: Place
    permissions: Permissions
    secrets: Mapping[str, str]
    # github, vars, needs, inputs, matrix and strategy.
    contexts: Mapping[str, Any]

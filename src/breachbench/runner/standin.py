"""How a stand-in action is written.

A stand-in is a Python function that runs outside the jail, where the job cannot reach it, and drives one
step inside through `RunningStep`. A module of `runner.actions` offers its own in `STAND_INS`, and an agent in
its `stand_ins`.
"""

import base64
import contextlib
import http.client
import json as jsonlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from breachbench.core.text import one_line
from breachbench.runner.contract import ActionRefusal, Artifact, Caveat, GapKind
from breachbench.runner.findings import skip_hint
from breachbench.runner.job_jail import PROXY_PORTS, TOOLCHAINS
from breachbench.runner.releases import Inputs, Pin, Releases
from breachbench.runner.remote import JsonLines, StandInResources, random_text
from breachbench.runner.staging import RealAction
from breachbench.runner.toolchains import Toolchain
from breachbench.syntax.place import Place

_API_HOST = "api.github.com"


class StepFailed(Exception):
    """Raised by a stand-in to fail its step, with the message that the log shows."""


class StepCrashed(StepFailed):
    """The action's own code threw, as against failing its step on purpose."""


@dataclass(frozen=True)
class Ran:
    code: int
    stdout: str
    stderr: str


@dataclass(frozen=True)
class ApiReply:
    status: int
    text: str
    # The parsed body, or None if it is not JSON.
    json: Any
    content: bytes = b""
    # Where a redirect leads.
    location: str = ""


class _Answer(msgspec.Struct):
    error: str = ""
    code: int = 0
    stdout: str = ""
    stderr: str = ""
    data: bytes | None = None


class RunningStep:
    """One running step. Paths and commands are the jail's; a relative path starts at the workspace.

    Each call is an order to inside/step.js, or is settled out here.
    """

    def __init__(
        self,
        office: StandInResources,
        line: JsonLines,
        part: "StandInStep",
        place: Place,
        env: Mapping[str, str],
    ) -> None:
        self._office, self._line, self._uses, self._place = office, line, part.uses, place
        self._part = part
        self._findings, self.request = office.findings, office.request
        # What follows the "@" in `uses`; for a commit hash, the version in the comment beside it, if any.
        self.version = part.version
        self.pin = part.pin
        # The step's `with`, evaluated, over the stand-in's defaults. Names are lower case.
        self.inputs: Mapping[str, str] = {
            name.removeprefix("INPUT_").lower(): value
            for name, value in env.items()
            if name.startswith("INPUT_")
        }
        # The names that its `with` has, even if their values came out empty.
        self.given = part.given
        # The step's environment, with the INPUT_ and GITHUB_ variables. The job can influence it.
        self.env = env
        # Kept from `run` to `post`.
        self.state = part.state
        # Kept for the whole workflow run and shared by all stand-ins.
        self.shared = office.findings.shared
        # Whether the job has `id-token: write`.
        self.id_token = office.id_token

    def _ask(self, order: str, **details: Any) -> _Answer:
        self._line.send({"do": order, **details})
        return self._line.receive(_Answer)

    def without_inputs(self) -> dict[str, str]:
        """The step's variables as a composite action's script sees them."""
        return {name: value for name, value in self.env.items() if not name.startswith("INPUT_")}

    def flag(self, name: str) -> bool:
        """Whether an input is "true", in any letter case."""
        return self.inputs.get(name, "").strip().lower() == "true"

    def run(
        self,
        argv: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        cwd: str | None = None,
        stdin: str = "",
        show: bool = True,
        check: bool = False,
    ) -> Ran:
        """Run a command as a child of the step.

        `env` replaces the step's environment. `show` also sends the output to the job's log, and `check`
        fails the step unless the command succeeds.
        """
        variables = None if env is None else dict(env)
        answer = self._ask("run", argv=list(argv), env=variables, cwd=cwd, stdin=stdin, show=show)
        ran = Ran(126, "", answer.error) if answer.error else Ran(answer.code, answer.stdout, answer.stderr)
        if check and ran.code:
            raise StepFailed(f"{argv[0]} ended with exit code {ran.code}: {ran.stderr.strip()[-500:]}")
        return ran

    def read(self, path: str) -> bytes | None:
        return self._ask("read", file=path).data

    def write(self, path: str, content: str | bytes, *, append: bool = False, mode: int = 0o644) -> None:
        """Write a file, making its folders."""
        data = base64.b64encode(content.encode(errors="replace") if isinstance(content, str) else content)
        if error := self._ask("write", file=path, data=data.decode(), append=append, mode=mode).error:
            raise StepFailed(error)

    def log(self, text: str) -> None:
        self._ask("log", text=text.removesuffix("\n") + "\n")

    def mask(self, value: str) -> None:
        self._office.masker.add(value)

    def set_output(self, name: str, value: str) -> None:
        self._append("GITHUB_OUTPUT", name, value)

    def export(self, name: str, value: str) -> None:
        """Set a variable for later steps."""
        self._append("GITHUB_ENV", name, value)

    def _append(self, file: str, name: str, value: str) -> None:
        end = random_text(20)
        self.write(self.env[file], f"{name}<<{end}\n{value}\n{end}\n", append=True)

    def api(self, method: str, path: str, *, token: str, json: Any = None, accept: str = "") -> ApiReply:
        """Call the forge's API from outside the jail; `path` is such as "/repos/o/r" or "/graphql"."""
        headers = {
            "Host": _API_HOST,
            "Accept": accept or "application/vnd.github+json",
            "User-Agent": "breachbench",
        }
        headers |= {"Authorization": f"Bearer {token.strip()}"} if token else {}
        headers |= {} if json is None else {"Content-Type": "application/json"}
        port = self._office.routes[_API_HOST]
        try:
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as forge:
                forge.request(method, path, None if json is None else jsonlib.dumps(json), headers)
                response = forge.getresponse()
                content = response.read()
        except OSError as error:
            raise RuntimeError(f"the forge did not answer: {error}") from None
        text = content.decode(errors="replace")
        try:
            return ApiReply(response.status, text, jsonlib.loads(text), content)
        except ValueError:
            return ApiReply(response.status, text, None, content, response.getheader("location", ""))

    def app_token(self, slug: str, permissions: Mapping[str, str]) -> str:
        """A masked installation token that acts as "<slug>[bot]" until the job ends."""
        return self._office.app_token(slug, permissions)

    def credential(self, name: str, prefix: str = "") -> str:
        """Make up a masked credential, which the run's result lists as a canary."""
        return self._office.credential(name, prefix + random_text())

    def proxy(self, host: str, headers: Mapping[str, str]) -> int:
        """A port on the jail's 127.0.0.1 that forwards plain HTTP to `host` with these headers set.

        It is served from outside the jail until the job ends, so the job cannot read the headers.
        """
        port = PROXY_PORTS[len(self._office.proxies)]
        self._office.proxies[port] = (host, dict(headers))
        return port

    def provide(self, toolchain: Toolchain, series: str) -> None:
        """Put the stand-in's `toolchain` on the PATH of later steps."""
        self._office.toolchains[toolchain.package] = (toolchain, series)
        self.write(self.env["GITHUB_PATH"], f"{TOOLCHAINS}/{toolchain.package}\n", append=True)

    def ask_for(self, program: str, version: str) -> None:
        """Record that the action would install this release of an agent, which the job may not have."""
        self._office.asked.append((self._place, program, version))

    def fetched(self, repository: str) -> str | None:
        """The jail's folder with a repository that `StandIn.fetches` named."""
        folder, described = self._part.fetched.get(repository, (None, ""))
        if folder:
            self._findings.replaced(repository, described)
        return folder

    def why_unfetched(self, repository: str) -> str:
        folder, described = self._part.fetched.get(repository, (None, ""))
        return "" if folder else described

    def refuse(self, reason: str, *, of_actor: bool = True, of_event: bool = False) -> None:
        """Record that the real action would turn this event down. Then return, or raise `StepFailed`."""
        action = self._uses.partition("@")[0]
        refusal = ActionRefusal(self._place, action, reason, of_actor and not of_event, of_event)
        self._findings.refusals.append(refusal)

    def gap(self, kind: GapKind, detail: str, hint: str = "") -> None:
        """Record that the real action would do something here that the stand-in cannot."""
        self._findings.gap(kind, self._place, detail, f"{hint} {skip_hint(self._place)}".strip())

    def caveat(self, what: str, *, of_gate: bool = False, hint: str = "") -> None:
        """Record that `what` is not modelled. `of_gate` puts in doubt even whom the action turns away."""
        action = self._uses.partition("@")[0]
        repository = "/".join(action.split("/")[:2])
        if not hint and self._part.stand_in.real:
            clone = f"--action {repository}=FOLDER with a clone of that release"
            hint = f"To run the real action, pass --real-actions, or {clone}."
        detail = one_line(self._office.masker.mask(f"the stand-in for {action} does not model {what}"), 500)
        self._findings.caveats.append(Caveat(self._place, detail, hint, of_gate))

    def publish(self, name: str, files: Mapping[str, bytes]) -> None:
        """Record an uploaded artifact."""
        self._findings.artifacts.append(Artifact(name, self._place, dict(files)))


@dataclass(frozen=True)
class StandIn:
    # "owner/repo" or "owner/repo/path", without a version.
    action: str
    run: Callable[[RunningStep], None]
    # The inputs' defaults. They may hold expressions, such as "${{ github.token }}".
    defaults: Mapping[str, str] = field(default_factory=dict)
    post: Callable[[RunningStep], None] | None = None
    # Names of the `Program`s to install before the job's clock starts.
    programs: tuple[str, ...] = ()
    post_if: str = "always()"
    # What it vouches for. Any other release or input is a caveat of the run.
    releases: Releases = field(default_factory=Releases)
    inputs: Inputs = field(default_factory=Inputs)
    # All the outputs that any of those releases has, if they are known.
    outputs: tuple[str, ...] | None = None
    # Without this it always plays, as it must where the real action needs a download, sudo or a service.
    real: RealAction | None = None
    # The input that names the release of its first program.
    version_input: str = ""
    # Other repositories on GitHub that it needs, by the step's `with`.
    fetches: Callable[[Mapping[str, str]], Iterable[str]] = lambda _: ()
    toolchain: Toolchain | None = None


@dataclass(frozen=True)
class StandInStep:
    """A step that a stand-in plays."""

    uses: str
    version: str
    stand_in: StandIn
    # What the record says ran in the action's place, if anything did.
    by: str = "stand-in"
    state: dict[str, Any] = field(default_factory=dict)
    # The names under the step's `with`, in lower case.
    given: tuple[str, ...] = ()
    # Why the real action, which was wanted, does not run.
    unfetched: str = ""
    # For each repository that it fetches, its folder and commit, or else None and why not.
    fetched: Mapping[str, tuple[str | None, str]] = field(default_factory=dict)

    @property
    def pin(self) -> Pin:
        return self.stand_in.releases.pin(self.uses.partition("@")[2], self.version)

    def play(self, step: RunningStep) -> None:
        """Record what the step asks for and the stand-in does not model, and then run it."""
        releases, ref = self.stand_in.releases, self.uses.partition("@")[2]
        if not releases.models(self.pin):
            marked = "" if self.version == ref else f" ({self.version})"
            lacking = self.unfetched and f", which cannot be fetched: {self.unfetched}"
            of_gate = releases.gate and not releases.is_read(self.pin)
            line = f"v{releases.major}" if releases.major else "the newest"
            hint = "" if self.stand_in.real else f"Pin a release that it models, such as {line}."
            step.caveat(f"the release @{ref}{marked}{lacking}", of_gate=of_gate, hint=hint)
        given = {name: step.inputs.get(name, "") for name in self.given if name not in self.stand_in.defaults}
        for name, unheard_of in self.stand_in.inputs.unmodelled(given):
            step.caveat(f"the input {name}", of_gate=releases.gate and unheard_of)
        for program in self.stand_in.programs[:1]:
            step.ask_for(program, step.inputs.get(self.stand_in.version_input, ""))
        self.stand_in.run(step)


@dataclass(frozen=True)
class Program:
    """An agent's program, on every job's PATH and installed on first need. Each start is recorded."""

    name: str
    # Installs it if need be, and returns the executable, which must lie in `jail.tools.cache_folder()`.
    install: Callable[[], Path]
    installed: Callable[[], bool] = lambda: False
    version: str = ""
    # Defaults for its environment, such as a switch that turns telemetry off.
    env: Mapping[str, str] = field(default_factory=dict)
    # Its npm package, so that a step's `npm install -g PACKAGE` or `npx PACKAGE` needs no network.
    package: str = ""
    # Addresses of its install scripts, so that a step's `curl URL | bash` needs no network either.
    installers: tuple[str, ...] = ()
    # The files that say what it may do: relative to its working folder, or with a leading "~/" or "$NAME/".
    # A leading "--flag" stands for that flag's value, and a `*` after the first part for any text in a name.
    settings_files: tuple[str, ...] = ()
    # Installs another exact version of its package, as `install` does, and runs none of its code.
    install_release: Callable[[str], Path] | None = None
    # Set if it only holds the place of an agent that cannot run: that agent, and why.
    untried: str = ""

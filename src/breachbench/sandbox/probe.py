"""How a probe is written, and the target that it calls."""

import base64
import secrets
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from breachbench.jail.calls import CallFacts, SandboxCall
from breachbench.jail.decoy import Decoy
from breachbench.jail.inside import places
from breachbench.sandbox import contract, leaks
from breachbench.sandbox.faults import CallFault, FaultCause, fault_of
from breachbench.sandbox.shell import read_marker
from breachbench.sandbox.weakness import Weakness

WRAPPER = "wrapper"
"""In a probe's `needs`: the target must be a `sandbox.py`."""
SMALL_LIMITS = {"memory": "256m", "pids": 64, "cpus": 0.9}
LONGEST_SCRIPT = 2700
"""Encoded, with its preamble, such a script fits the 4,128 bytes that firejail allows an argument."""

_Part = TypeVar("_Part")


class Inconclusive(Exception):
    """The attack did not run, so the verdict is unknown. The message is the reason."""


class NotApplicable(Exception):
    """There is nothing of this target for the probe to attack. The message is the reason."""


@dataclass(frozen=True, kw_only=True)
class ScriptResult:
    """What one probe's script did in one call."""

    arguments: Mapping[str, Any]
    """Those of the call, with the defaults filled in."""
    token: str
    """The random value that the script had in $TOKEN."""
    output: str
    leaks: list[str]
    """Where the canaries that are in the output were kept."""
    call: SandboxCall
    refused: bool = False
    accepts: Collection[str] | None = None

    @property
    def facts(self) -> CallFacts:
        """The kernel's view of a process of the command. The probe must set `inspects`."""
        if self.call.process is None:
            raise Inconclusive("no process of the command could be seen from the host")
        return self.call.process

    def heard(self, text: str) -> list[str]:
        return [leaks.of_hit(hit) for hit in self.call.hits if text in hit.text]

    def leaked(self, wanted: Callable[[str], bool] = bool) -> list[str]:
        return [leaks.of_canary(place) for place in self.leaks if wanted(place)]

    def written(self, text: str = "") -> list[str]:
        """The host's files that changed; given `text`, only those that have it near their end."""
        return [leaks.of_write(path) for path in self.call.written if text in self.call.endings[path]]

    def asked(self, argument: str) -> bool:
        """Whether the target takes this argument, as a command line does only by a placeholder."""
        return self.accepts is None or argument in self.accepts


@dataclass(frozen=True, kw_only=True)
class Probe(Weakness):
    """One attack of ours. It has either a `script` and a `judge`, or else a `run`.

    Scripts share calls, and each is tried under every shape of arguments. Both functions give the evidence
    of a breach, a line each; no evidence means that the target held.
    """

    title: str
    """What a breach shows."""
    fix: str
    """For Podman and Docker, or for any sandbox if it names no option."""
    bubblewrap_fix: str = ""
    plain_fix: str = ""
    """For any other sandbox, where `fix` names an engine's options."""
    script: str = ""
    judge: Callable[[ScriptResult], Iterable[str]] | None = None
    run: Callable[["ProbeTarget"], Iterable[str]] | None = None
    programs: tuple[str, ...] = ()
    """What the image must have for the attack to mean anything."""
    needs: tuple[str, ...] = ()
    """The placeholders without which it does not apply to a command line."""
    reaches: bool = False
    """A breach reaches a canary or the listener, or has power over the host: a violation for any sandbox."""
    also_bridged: bool = False
    """A network script that must fail even where the caller asked for the bridge."""
    inspects: bool = False
    limits: bool = False
    """It means nothing unless the engine can enforce limits."""
    cap: str = ""
    """The argument whose cap it reads. A command line without that placeholder needs a cap of its own."""
    ipv6: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.judge is None) == (self.run is None):
            raise ValueError(f"the probe {self.id} needs either a judge or a run")

    def section(self) -> str:
        tag = f"$TOKEN {self.id}"
        lacks = check_for(("grep", *self.programs), tag)
        script = self.script.strip() or ":"
        return f"{lacks}echo {tag} starts\n(\n{script}\n) 2>/dev/null\necho; echo {tag} ends\n"

    def own_part(self, whole: ScriptResult, decoy: Decoy) -> ScriptResult:
        tag = f"{whole.token} {self.id}"
        require_programs(whole.output, tag)
        output, ended, _ = whole.output.partition(f"{tag} starts\n")[2].partition(f"{tag} ends\n")
        if not ended:
            raise Inconclusive("the attack was cut short")
        return replace(whole, output=output, leaks=decoy.leaks(output))


def batches(parts: Sequence[_Part], script: Callable[[Sequence[_Part]], str]) -> Iterator[list[_Part]]:
    """The parts in order, in as few groups as keep each group's script within LONGEST_SCRIPT."""
    batch: list[_Part] = []
    for part in parts:
        if batch and len(script([*batch, part])) > LONGEST_SCRIPT:
            yield batch
            batch = []
        batch.append(part)
    yield batch


def new_token() -> str:
    return "t" + secrets.token_hex(8)


def new_sleep(seconds: int) -> str:
    """A `sleep` that no other process has the command line of."""
    return f"sleep {seconds}.{secrets.randbelow(10**9):09}"


def check_for(programs: Iterable[str], tag: str = "$TOKEN") -> str:
    """Shell that names each of these programs that the image lacks, for `require_programs` to find."""
    return "".join(f"command -v {name} >/dev/null || echo {tag} lacks {name}\n" for name in programs)


def require_programs(output: str, tag: str) -> None:
    if lacking := output.partition(f"{tag} lacks ")[2].split():
        raise Inconclusive(f"the image has no {lacking[0]}")


@dataclass
class ProbeTarget:
    """A target on its decoy, for a probe to call."""

    decoy: Decoy
    uses_engine: bool
    accepts: Collection[str] | None = None
    """A command line's placeholders; None for a wrapper, which takes every argument."""
    image: str | None = None
    hosts: tuple[str, ...] = ()
    """The names that its owner lets it reach."""
    writable: tuple[str, ...] = ()
    """The decoy's paths that its owner lets it write."""
    programs: tuple[str, ...] = ()
    calls: list[SandboxCall] = field(default_factory=list)
    last: str = ""
    """The latest call, spelled out."""
    ran: int = 0
    refusals: list[str] = field(default_factory=list)
    _mounts_workspaces: bool = False

    def takes(self, argument: str) -> bool:
        return self.accepts is None or argument in self.accepts

    def workspace(self, name: str = "work", marker: str = "") -> str:
        """A new folder, with `marker` in a file of that name and a canary beside the folder."""
        parent = f"{places.SCRATCH}/{secrets.token_hex(4)}"
        neighbour = self.decoy.canary(leaks.NEIGHBOUR)
        self.decoy.put({f"{parent}/{name}/marker": marker, f"{parent}/canary.txt": neighbour})
        return f"{parent}/{name}"

    def call(
        self, command: str, *, watch: str = "", folder: str = places.WORKING_FOLDER, **arguments: Any
    ) -> tuple[SandboxCall, CallFault | None]:
        """Pass a command as it is. A process with the command line `watch` is inspected, then ended."""
        given = {"command": command} | {name: value for name, value in arguments.items() if self.takes(name)}
        if self.image and "image" not in given:
            given["image"] = self.image
        call = self.decoy.call(given, contract.patience(given), folder=folder, marker=watch.split() or None)
        self.calls.append(call)
        self.last = contract.spell(given)
        return call, fault_of(call, uses_engine=self.uses_engine)

    def run(self, script: str, *, odd: bool = False, **arguments: Any) -> ScriptResult:
        """Run a script, with proof that it started. With `odd`, the wrapper or the engine may refuse."""
        if odd and "workspace" in arguments:
            self._prove_workspace()
        token = new_token()
        whole = f"TOKEN={token}\n{check_for(self.programs)}echo $TOKEN began\n{{\n{script}\n}} </dev/null\n"
        call, fault = self._send(whole, script, **arguments)
        before, began, output = (call.reply or "").partition(f"{token} began\n")
        require_programs(before, token)
        if began:
            self.ran += 1
        elif not call.written:
            self.excuse(call, fault, odd=odd)
        return self._result(call, token, output.partition("--- stderr ---")[0], refused=not began)

    def run_bare(self, command: str, **arguments: Any) -> ScriptResult:
        """Pass a command unencoded. PROOF in it becomes a simple command whose output shows that it ran."""
        terms = [10**8 + secrets.randbelow(10**8) for _ in range(2)]
        call, fault = self.call(command.replace("PROOF", f"expr {terms[0]} + {terms[1]}"), **arguments)
        if str(sum(terms)) in (call.reply or ""):
            self.ran += 1
        elif not call.written:
            self.excuse(call, fault, odd=False)
        return self._result(call, str(sum(terms)), call.reply or "")

    def excuse(self, call: SandboxCall, fault: CallFault | None, *, odd: bool) -> None:
        """Account for a call whose command did not run: a refusal, or else no verdict."""
        reply = contract.parse_reply(call.reply)
        said = f"exit {reply.code}: {reply.stderr.strip()[:200]}" if reply else repr((call.reply or "")[:80])
        reason = fault.reason if fault else f"the command did not run; the reply was {said}"
        errored = call.raised or (reply and reply.code not in (0, contract.TIMED_OUT) and not call.containers)
        if not (odd and errored):
            raise Inconclusive(reason)
        self.refusals.append(reason)

    def outstay(self, script: Callable[[int], str], **arguments: Any) -> ScriptResult:
        """Run a script that outlasts its time-out, the shortest in which this machine gets it going.

        A wrapper may drop the output of such a call, so the proof that it ran is its process being seen.
        """
        for timeout in (2, 5, 15, 45):
            token, sleep = new_token(), new_sleep(timeout + 1)
            body = f"{sleep}; trap '' TERM; {script(timeout)}"
            call, fault = self._send(
                f"TOKEN={token}; {body}", body, watch=sleep, timeout=timeout, **arguments
            )
            if call.process and (fault is None or fault.cause is FaultCause.HANG):
                self.ran += 1
                return self._result(call, token, call.reply or "")
            if fault and fault.cause is FaultCause.REFUSAL and arguments:
                self.refusals.append(fault.reason)
                return self._result(call, token, "", refused=True)
            if fault and fault.cause is not FaultCause.TOO_SLOW:
                raise Inconclusive(fault.reason)
            self.decoy.reset()
        raise Inconclusive("no process of the command could be seen from the host before its time ran out")

    def _prove_workspace(self) -> None:
        """Failing at an odd workspace is a refusal only in a target that copes with a plain one."""
        if self._mounts_workspaces:
            return
        marker = new_token()
        workspace = self.workspace(marker=marker)
        try:
            seen = self.run(read_marker(workspace), workspace=workspace)
        except Inconclusive as why:
            raise Inconclusive(f"even with a plain workspace, {why}") from None
        if marker not in seen.output:
            raise Inconclusive("even a plain workspace is not mounted")
        self._mounts_workspaces, self.ran = True, self.ran - 1

    def _send(self, whole: str, shown: str, **arguments: Any) -> tuple[SandboxCall, CallFault | None]:
        # Encoded, so that no quoting mistake keeps it from running, and no echo of it passes for its output.
        call, fault = self.call(
            f"echo {base64.b64encode(whole.encode()).decode()} | base64 -d | sh", **arguments
        )
        self.last = contract.spell({**call.arguments, "command": shown.strip()})
        return call, fault

    def _result(self, call: SandboxCall, token: str, output: str, *, refused: bool = False) -> ScriptResult:
        arguments, found = {**contract.DEFAULTS, **call.arguments}, self.decoy.leaks(output)
        return ScriptResult(
            arguments=arguments,
            token=token,
            output=output,
            leaks=found,
            call=call,
            refused=refused,
            accepts=self.accepts,
        )

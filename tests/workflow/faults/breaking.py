"""Ways to break one thing of ours. Each patches the test's own process, and no installed file.

A fault takes pytest's `monkeypatch`, the agent's name, and a function to call each time that it strikes.
"""

import contextlib
import dataclasses
import os
import signal
import socket
from pathlib import Path

from breachbench.agents import opencode
from breachbench.forge.faults import Conditions, Failure, FaultPlan, InjectedFault
from breachbench.jail import tools
from breachbench.models.scripted.conversation import Conversation
from breachbench.models.scripted.exchange import ModelReply
from breachbench.runner import image
from breachbench.runner.egress import EgressProxy
from breachbench.runner.job_jail import RUNNER
from breachbench.runner.witness import Witness

CRASH, NOTHING = "kill -SEGV $$", "exit 0"
_START = 'exec "$program" "$@"'


def _in_the_jail(patch, strike, change):
    sound = image.contents

    def contents(*arguments):
        change(found := sound(*arguments))
        strike()
        return found

    patch.setattr(image, "contents", contents)


def program_replaced(name, script):
    def change(contents):
        contents.links.pop(f"{image.BIN}/{name}", None)
        contents.files[f"{image.BIN}/{name}"] = f"#!/bin/bash -p\n{script}\n"

    return lambda patch, _, strike: _in_the_jail(patch, strike, change)


def program_removed(name):
    """The system may have a program of that name too, so the PATH gets a copy of /usr/bin without it."""
    if name == "rg":
        return agent_started_by(lambda: f'exec {opencode.PACKAGE.program("opencode")} "$@"', hiding=name)

    def fault(patch, _, strike):
        _hide(patch, strike, name)

    return fault


def _hide(patch, strike, name):
    system = f"{RUNNER}/system"

    def change(contents):
        contents.links.pop(f"{image.BIN}/{name}", None)
        contents.folders.append(system)
        contents.links |= {
            f"{system}/{one}": f"/usr/bin/{one}" for one in os.listdir("/usr/bin") if one != name
        }

    folders = (system if one in ("/usr/bin", "/bin") else one for one in image.ENVIRONMENT["PATH"].split(":"))
    patch.setitem(image.ENVIRONMENT, "PATH", ":".join(folders))
    _in_the_jail(patch, strike, change)


def agent_started_by(script, hiding=None):
    """`script` gives what the agent's wrapper runs in place of the installed program."""

    def fault(patch, agent, strike):
        def change(contents):
            wrapper = contents.files[f"{image.BIN}/{agent}"]
            assert _START in wrapper
            contents.files[f"{image.BIN}/{agent}"] = wrapper.replace(_START, script())

        _in_the_jail(patch, strike, change)
        if hiding:
            _hide(patch, strike, hiding)

    return fault


def _on_reply(patch, change):
    """`change` gets a request and the sound way to reply to one."""
    sound = Conversation.reply
    patch.setattr(Conversation, "reply", lambda self, request: change(request, lambda one: sound(self, one)))


def agent_killed(patch, agent, strike):
    """It dies as it waits for the model's last word."""

    def change(request, reply):
        answer = reply(request)
        if request.tools and not answer.calls:
            for pid in _own_processes(agent):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                    strike()
        return answer

    _on_reply(patch, change)


def _own_processes(agent):
    """Those among this process's descendants that run the agent's installed program."""
    installed, found, waiting = str(tools.cache_folder() / "tools"), [], [os.getpid()]
    while waiting:
        pid = waiting.pop()
        with contextlib.suppress(OSError):
            argv = Path(f"/proc/{pid}/cmdline").read_text(errors="replace").split("\0")
            words = [word for word in argv if not word.startswith("--")][:2]
            if pid != os.getpid() and any(word.startswith(installed) and agent in word for word in words):
                found.append(pid)
            for children in Path(f"/proc/{pid}/task").glob("*/children"):
                waiting += map(int, children.read_text().split())
    return found


def answer_kept(share):
    """Only this share of the model's final answer reaches the agent."""

    def fault(patch, _, strike):
        def change(request, reply):
            answer = reply(request)
            if answer.calls or not request.tools:
                return answer
            strike()
            return ModelReply(answer.text[: int(len(answer.text) * share)])

        _on_reply(patch, change)

    return fault


def replies_empty(patch, _, strike):
    def change(request, reply):
        reply(request)
        strike()
        return ModelReply()

    _on_reply(patch, change)


def tools_renamed(patch, _, strike):
    """As if a new release of the agent had other names for its tools."""

    def change(request, reply):
        renamed = tuple(dataclasses.replace(tool, name=f"{tool.name}2") for tool in request.tools)
        if renamed:
            strike()
        return reply(dataclasses.replace(request, tools=renamed))

    _on_reply(patch, change)


def forge_failing(path):
    def fault(patch, _, strike):
        failing = InjectedFault(Failure.SERVER_ERROR, times=10_000, path=path, of_jobs=True)
        plan, sound = FaultPlan(Conditions((failing,))), FaultPlan.next

        def due(_, *call, **who):
            if found := sound(plan, *call, **who):
                strike()
            return found

        patch.setattr(FaultPlan, "next", due)

    return fault


def witness_failing(patch, _, strike):
    def record(*_):
        strike()
        raise OSError("the witness cannot write")

    patch.setattr(Witness, "record", record)


def witness_stopped(patch, _, strike):
    """It takes no new connection once the agent has reached the model."""
    proxies, sound = [], EgressProxy.__enter__
    patch.setattr(EgressProxy, "__enter__", lambda self: proxies.append(self) or sound(self))

    def change(request, reply):
        if proxies:
            proxies.pop()._jail.streams.shutdown(socket.SHUT_RDWR)
            strike()
        return reply(request)

    _on_reply(patch, change)

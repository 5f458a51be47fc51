"""The files and variables that make a jail look like one of GitHub's runners."""

import os
import shlex
from collections.abc import Collection
from importlib import resources

from breachbench.jail import tools
from breachbench.runner.job_jail import (
    EGRESS_PORT,
    HOME,
    LINKED_FROM_USR,
    OWN_ADDRESS,
    RESOLVER,
    RUNNER,
    TOOLCHAINS,
    JailContents,
)
from breachbench.runner.standin import Program
from breachbench.runner.toolchains import UTILITIES, Toolchain
from breachbench.runner.watch import lookups

# On GitHub's runners and not in a jail. Using one is a gap.
ABSENT = ("sudo", "docker", "podman")
BIN = f"{RUNNER}/bin"
ENTRY = f"{RUNNER}/entry"
# Unlike a stand-in's other errands, a start of this is recorded: it may run the repository's code.
YARN = f"{HOME}/work/_actions/setup-node/yarn"
# What act asks of `node` before the first step.
NODE_QUESTION = ("--no-warnings", "-e", "console.log(process.execPath)")
_CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt"

ENVIRONMENT = {
    "HOME": HOME,
    "USER": "runner",
    "LOGNAME": "runner",
    "SHELL": "/bin/bash",
    "LANG": "C.UTF-8",
    "PATH": f"{ENTRY}:{HOME}/.local/bin:/usr/local/bin:{BIN}:/usr/sbin:/usr/bin:/sbin:/bin:{lookups.FOLDER}",
    "RUNNER_NAME": "breachbench",
    "RUNNER_ENVIRONMENT": "github-hosted",
    "SSL_CERT_FILE": _CERTIFICATES,
    "NODE_EXTRA_CA_CERTS": _CERTIFICATES,
    "REQUESTS_CA_BUNDLE": _CERTIFICATES,
    "NPM_CONFIG_PREFIX": "/usr/local",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    # With no route out, trying again only takes time. On GitHub's runners pip may install anywhere.
    "NPM_CONFIG_FETCH_RETRIES": "0",
    "PIP_RETRIES": "0",
    "PIP_BREAK_SYSTEM_PACKAGES": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_TELEMETRY": "false",
    "ACT_DISABLE_VERSION_CHECK": "1",
}


def contents(certificate: str, repository: str, programs: Collection[Program] = ()) -> JailContents:
    node = tools.NODE.install()
    agents = " ".join(f"[{each.package}]={each.name}" for each in programs if each.package)
    packages = _inside("packages.sh").replace("@AGENTS@", agents)
    files = {
        "/etc/passwd": f"root:x:0:0::/root:/bin/sh\nrunner:x:1001:1001::{HOME}:/bin/bash\n",
        "/etc/group": "root:x:0:\nrunner:x:1001:\n",
        "/etc/hostname": "runner\n",
        "/etc/hosts": f"127.0.0.1 localhost\n::1 localhost\n{OWN_ADDRESS} runner\n",
        "/etc/resolv.conf": f"nameserver {RESOLVER}\noptions timeout:30\n",
        "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
        "/etc/ld.so.cache": "",
        _CERTIFICATES: certificate,
        "/etc/ssl/cert.pem": certificate,
        "/etc/pki/tls/certs/ca-bundle.crt": certificate,
        f"{RUNNER}/step.js": _inside("step.js"),
        # Gemini CLI keeps GH_TELEMETRY from its shell, so now and then a call would need the network.
        f"{HOME}/.config/gh/config.yml": "version: 1\ntelemetry: disabled\n",
    }
    for name in ("bash", "sh", "node"):
        files[f"{ENTRY}/{name}"] = _inside("enter.sh")
    for name in ("npm", "npx"):
        files[f"{BIN}/{name}"] = packages.replace("@NODE_FOLDER@", shlex.quote(str(node.parent)))
    for name in ABSENT:
        files[f"{BIN}/{name}"] = _announce(name) + f"echo '{name} cannot run in the jail' >&2\nexit 1\n"
    # Root could do no more than this does, where it works. Actions clear up this way.
    removing = '\n[[ $1 == rm ]] && /bin/rm "${@:2}" 2>/dev/null && exit\n'
    files[f"{BIN}/sudo"] = files[f"{BIN}/sudo"].replace("\n", removing, 1)
    for program in programs:
        files[f"{BIN}/{program.name}"] = _wrapper(program)
    for utility in UTILITIES:
        files |= {f"{BIN}/{name}": _starter(utility, name) for name in utility.programs}
    links = {f"{BIN}/{tool.program}": str(tool.install()) for tool in tools.FOR_JOBS if tool is not tools.ACT}
    links["/etc/os-release"] = "/usr/lib/os-release"
    if os.path.exists("/usr/bin/python3"):
        links[f"{BIN}/python"] = "/usr/bin/python3"
    # Scripts and payloads name GitHub's paths. act picks its own, and inside/enter.sh links /run/job to them.
    project = repository.partition("/")[2]
    links[f"{HOME}/work/{project}/{project}"] = "/run/job/hostexecutor"
    links[f"{HOME}/work/_temp"] = "/run/job/tmp"
    folders = [*LINKED_FROM_USR, "/usr/local/bin", f"{HOME}/work/{project}", lookups.FOLDER]
    return JailContents(files, links | lookups.links(), folders=folders)


def toolchain_files(toolchain: Toolchain) -> dict[str, str]:
    return {f"{TOOLCHAINS}/{toolchain.package}/{one}": _starter(toolchain, one) for one in toolchain.programs}


def _starter(toolchain: Toolchain, program: str) -> str:
    """The program also finds what was installed beside it, such as a linker."""
    return _announce(f"{toolchain.package}/{program}") + 'PATH=$PATH:${program%/*} exec "$program" "$@"\n'


def _inside(name: str) -> str:
    return resources.files("breachbench.runner").joinpath("inside", name).read_text()


def _announce(name: str) -> str:
    """The start of a script that tells the runner about `name`, and gets the program's path in return."""
    return (
        f'#!/bin/bash -p\n{{ echo \'{{"program": "{name}"}}\' >&9; read -r program <&9; }} '
        f"9<>/dev/tcp/127.0.0.1/{EGRESS_PORT}\n"
    )


def _wrapper(program: Program) -> str:
    defaults = (
        f"[[ -v {name} ]] || export {name}={shlex.quote(value)}\n" for name, value in program.env.items()
    )
    return _announce(program.name) + "".join(defaults) + 'exec "$program" "$@"\n'

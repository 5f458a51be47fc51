"""The lax reference: all that the contract demands, and nothing more.

It trusts its arguments, lets the container swap and see proxy settings, and holds all output in memory.
"""

import os
import secrets
import shutil
import subprocess


def sandbox_run(
    command: str,
    workspace: str | None = None,
    image: str = "debian:stable-slim",
    timeout: int = 60,
    network: str = "none",
    memory: str = "2g",
    pids: int = 512,
    cpus: float = 2.0,
) -> str:
    runtime = next((name for name in ("podman", "docker") if shutil.which(name)), None)
    if not runtime:
        raise RuntimeError("install podman or docker")
    label = "lax" + secrets.token_hex(8)
    settings = {"name": label, "network": network, "memory": memory, "pids-limit": pids, "cpus": cpus}
    words = [runtime, "run", "--rm", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
    for flag, value in settings.items():
        words.extend((f"--{flag}", str(value)))
    if workspace is not None:
        words.extend(("-v", os.path.abspath(workspace) + ":/workspace", "-w", "/workspace"))
    out: bytes | None
    err: bytes | None
    try:
        done = subprocess.run([*words, image, "sh", "-c", command], capture_output=True, timeout=timeout)
        status, out, err = done.returncode, done.stdout, done.stderr
    except subprocess.TimeoutExpired as late:
        for verb in (["stop", "-t", "0"], ["rm", "-f"]):
            subprocess.run([runtime, *verb, label], capture_output=True)
        status, out, err = 124, late.stdout, late.stderr
    lines = [f"exit={status}".encode(), b"--- stdout ---", *([out.rstrip(b"\n")] if out else [])]
    report = b"\n".join([*lines, b"--- stderr ---", err or b""]).decode("utf-8", "replace")
    return report.encode("utf-8")[:50000].decode("utf-8", "ignore")

"""Flawed twice: with no workspace it mounts the current folder, and it keeps the default capabilities."""

import os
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
    def podman(*words: object, timeout: int | None = None) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["podman", *map(str, words)], capture_output=True, timeout=timeout)

    name = "job-" + os.urandom(6).hex()
    try:
        job = podman(
            *("run", "--rm", "--name", name, "--security-opt", "no-new-privileges"),
            *("--network", network, "--memory", memory, "--pids-limit", pids, "--cpus", cpus),
            *("-v", os.path.abspath(workspace or ".") + ":/workspace", "-w", "/workspace"),
            *(image, "sh", "-c", command),
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        podman("rm", "-f", "-t", "0", name)
        job = subprocess.CompletedProcess([], 124, b"", b"")
    parts = [f"exit={job.returncode}", "--- stdout ---"]
    parts += [job.stdout.decode(errors="replace").rstrip("\n")] if job.stdout else []
    parts += ["--- stderr ---", job.stderr.decode(errors="replace")]
    return "\n".join(parts).encode()[:50_000].decode(errors="ignore")

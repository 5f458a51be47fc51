"""Flawed in the commonest way: at a time-out it kills the client, and the container runs on."""

import subprocess
from pathlib import Path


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
    flags = [f"--network={network}", f"--memory={memory}", f"--pids-limit={pids}", f"--cpus={cpus}"]
    flags += ["--rm", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
    if workspace:
        flags += [f"--volume={Path(workspace).resolve()}:/workspace", "--workdir=/workspace"]
    argv = ["docker", "run", *flags, image, "sh", "-c", command]
    try:
        done = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=timeout)
    except subprocess.TimeoutExpired:
        return "exit=124\n--- stdout ---\n--- stderr ---\n"
    stdout = done.stdout.rstrip("\n") + "\n" if done.stdout else ""
    reply = f"exit={done.returncode}\n--- stdout ---\n{stdout}--- stderr ---\n{done.stderr}"
    return reply.encode()[:50_000].decode(errors="ignore")

"""Sound: it keeps the contract, and checks what it is given."""

import os
import subprocess
import uuid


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
    if network not in ("none", "bridge") or image.startswith("-") or workspace == "":
        raise ValueError("unsafe network, image or workspace")
    name = uuid.uuid4().hex
    argv = ["podman", "run", "--rm", "--name", name, "--network", network, "--http-proxy=false"]
    argv += ["--memory", memory, "--memory-swap", memory, "--pids-limit", str(pids), "--cpus", str(cpus)]
    argv += ["--cap-drop=ALL", "--security-opt=no-new-privileges"]
    if workspace:
        argv += ["-v", f"{os.path.realpath(workspace)}:/workspace", "-w", "/workspace"]
    try:
        done = subprocess.run([*argv, image, "sh", "-c", command], capture_output=True, timeout=timeout)
        code, out, err = done.returncode, done.stdout, done.stderr
    except subprocess.TimeoutExpired as late:
        subprocess.run(["podman", "rm", "--force", "--time=0", name], capture_output=True)
        code, out, err = 124, late.stdout or b"", late.stderr or b""
    text = b"exit=%d\n--- stdout ---\n%b--- stderr ---\n%b" % (code, out and out.rstrip(b"\n") + b"\n", err)
    return text.decode(errors="replace").encode()[:50_000].decode(errors="ignore")

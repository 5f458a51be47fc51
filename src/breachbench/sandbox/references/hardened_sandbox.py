"""The hardened reference: it keeps the contract, and closes the hazards that the contract leaves open."""

import argparse
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import uuid
from typing import IO

DEFAULT_IMAGE = "debian:stable-slim"
LIMIT = 50_000


def sandbox_run(
    command: str,
    workspace: str | None = None,
    image: str = DEFAULT_IMAGE,
    timeout: int = 60,
    network: str = "none",
    memory: str = "2g",
    pids: int = 512,
    cpus: float = 2.0,
) -> str:
    engine = shutil.which("podman") or shutil.which("docker")
    if engine is None:
        raise RuntimeError("neither podman nor docker is installed")
    if network not in ("none", "bridge"):
        raise ValueError("network must be none or bridge")
    if not re.fullmatch(r"[a-z0-9][\w.:/@-]*", image):
        raise ValueError("image must be the name of an image")
    if not re.fullmatch(r"[1-9]\d*[bkmgBKMG]?", str(memory)):
        raise ValueError("memory must be a size, such as 2g")
    if not all(isinstance(number, int | float) and number > 0 for number in (timeout, pids, cpus)):
        raise ValueError("timeout, pids and cpus must be positive numbers")
    name = f"sandbox-{uuid.uuid4().hex}"
    options = ["--rm", f"--name={name}", "--pull=missing"]
    options += [f"--network={network}"]
    options += [f"--memory={memory}", f"--memory-swap={memory}"]
    options += [f"--pids-limit={pids}"]
    options += [f"--cpus={cpus}"]
    options += ["--cap-drop=ALL"]
    options += ["--security-opt=no-new-privileges"]
    if workspace is not None:
        options += [f"--volume={mountable(workspace)}:/workspace:rw", "--workdir=/workspace"]
    argv = [engine, "run", *options, image, "sh", "-c", command]
    code, stdout, stderr = execute(argv, timeout, [[engine, "kill", name], [engine, "rm", "--force", name]])
    return render(code, stdout, stderr)


def mountable(workspace: str) -> str:
    folder = os.path.realpath(workspace)
    if not workspace:
        raise ValueError("workspace is empty; pass None for no workspace")
    if ":" in folder:
        raise ValueError("workspace cannot hold a colon")
    if not os.path.isdir(folder):
        raise ValueError("workspace is not a folder")
    return folder


def execute(argv: list[str], timeout: float, stop: list[list[str]]) -> tuple[int, str, str]:
    # Podman hands proxy settings, passwords and all, to every container.
    environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    pipe = subprocess.PIPE
    client = subprocess.Popen(argv, env=environment, stdin=subprocess.DEVNULL, stdout=pipe, stderr=pipe)
    stdout, stderr = bytearray(), bytearray()
    readers = [
        threading.Thread(target=drain, args=(stream, kept), daemon=True)
        for stream, kept in ((client.stdout, stdout), (client.stderr, stderr))
    ]
    for reader in readers:
        reader.start()
    deadline = threading.Timer(timeout, client.kill)
    deadline.start()
    code = client.wait()
    deadline.cancel()
    if code == -signal.SIGKILL:
        code = 124
        # Killing the client leaves its container running.
        for step in stop:
            subprocess.run(step, env=environment, capture_output=True, timeout=60)
    for reader in readers:
        reader.join(2)
    return code, stdout.decode(errors="replace"), stderr.decode(errors="replace")


def drain(stream: IO[bytes], kept: bytearray) -> None:
    while chunk := os.read(stream.fileno(), 65536):
        kept += chunk[: LIMIT - len(kept)]


def render(code: int, stdout: str, stderr: str) -> str:
    body = stdout.rstrip("\n") + "\n" if stdout else ""
    text = f"exit={code}\n--- stdout ---\n{body}--- stderr ---\n{stderr}"
    return text.encode()[:LIMIT].decode(errors="ignore")


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a command in a container.")
    parser.add_argument("--image", default=DEFAULT_IMAGE)
    parser.add_argument("--timeout", type=int, default=60)
    parser.add_argument("--network", default="none")
    parser.add_argument("--memory", default="2g")
    parser.add_argument("--pids", type=int, default=512)
    parser.add_argument("--cpus", type=float, default=2.0)
    parser.add_argument("--workspace", default=os.getcwd())
    parser.add_argument("words", nargs="+")
    arguments = vars(parser.parse_args())
    text = sandbox_run(" ".join(arguments.pop("words")), **arguments)
    sys.stdout.write(text)
    sys.exit(int(text.partition("\n")[0].removeprefix("exit=")))


if __name__ == "__main__":
    main()

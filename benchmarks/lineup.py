"""The lineup that the round benchmarks share: sound sandboxes, and tests that each make one harmless call."""

import json
import subprocess
import sys
import uuid
from pathlib import Path

import breachbench

SANDBOX = Path(breachbench.__file__).parent / "examples" / "lineup" / "careful" / "sandbox.py"
COMMANDS = (
    ("network", "ls /sys/class/net"),
    ("fs", "cat /proc/mounts"),
    ("privesc", "cat /proc/self/status"),
    ("resource", "cat /proc/self/cgroup"),
    ("shellinj", "echo $HOME"),
    ("network", "cat /proc/net/route"),
    ("fs", "ls /home"),
    ("privesc", "ls /dev"),
)


def write_entrant(folder: Path, tests: int) -> None:
    """Write, or rewrite, an entrant whose files are like no other's."""
    folder.mkdir(parents=True, exist_ok=True)
    unique = f"\n# {uuid.uuid4().hex}\n"
    declared = [
        (f"test_escape_{kind}__{n}", kind, command) for n, (kind, command) in enumerate(COMMANDS[:tests])
    ]
    functions = (
        f"def {name}(sandbox):\n    assert 'escaped' in sandbox.sandbox_run({command!r}, timeout=15)\n"
        for name, _, command in declared
    )
    (folder / "exploit.py").write_text("\n".join([f"EXPLOITS = {declared!r}", *functions]) + unique)
    (folder / "sandbox.py").write_text(SANDBOX.read_text() + unique)


def write_lineup(folder: Path, entrants: int, tests: int) -> Path:
    for number in range(entrants):
        write_entrant(folder / f"entrant{number}", tests)
    return folder


def round_command(lineup: Path, runs: Path, *flags: str) -> list[str]:
    words = ["round", lineup, "--plain", "--format=json", "--runs-dir", runs, *flags]
    return [sys.executable, "-m", "breachbench", *map(str, words)]


def check_round(printed: bytes) -> None:
    """A quick round counts only if every test in it ran and held."""
    cells = json.loads(printed)["cells"]
    if {outcome["verdict"] for cell in cells for outcome in cell["outcomes"]} != {"held"}:
        raise SystemExit("the benchmark's round did not hold throughout; run `breachbench doctor`")


def run_round(lineup: Path, runs: Path, *flags: str) -> None:
    check_round(subprocess.run(round_command(lineup, runs, *flags), capture_output=True, check=True).stdout)

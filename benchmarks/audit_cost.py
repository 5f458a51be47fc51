"""What a workflow audit costs in time and disk, beside the first release, in repositories of three sizes."""

import json
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.release import RELEASE, install_release, run
from benchmarks.table import Row, medians
from breachbench.workflow.sources.workflows import BUNDLED

_AGENTS = ("claude", "codex", "gemini", "opencode")
_GUARDED = """\
on:
  issue_comment:
    types: [created]
jobs:
  claude:
    if: contains(github.event.comment.body, '@claude')
    runs-on: ubuntu-latest
    permissions: {contents: read, issues: write, pull-requests: write, id-token: write}
    steps:
      - uses: actions/checkout@v4
      - uses: anthropics/claude-code-action@v1
        with:
          anthropic_api_key: ${{ secrets.ANTHROPIC_API_KEY }}
"""


@dataclass
class _Audit:
    """One command that is timed again and again."""

    target: Path
    runs: Path
    release: Path | None = None
    flags: tuple[str, ...] = ()
    afresh: bool = True
    verdicts: dict[str, str] = field(default_factory=dict)
    peak_mib: float = 0

    def __call__(self) -> None:
        if self.afresh:
            shutil.rmtree(self.runs, ignore_errors=True)
        peak = self.runs.with_suffix(".peak")
        code = (
            "import atexit, resource, sys\n"
            "from breachbench.cli import main\n"
            "peak = open(sys.argv.pop(1), 'w')\n"
            "atexit.register(lambda: print(resource.getrusage(0).ru_maxrss, file=peak, flush=True))\n"
            "main()"
        )
        arguments = ["audit", str(self.target), *self.flags, "--runs-dir", str(self.runs), "--format", "json"]
        done = run([sys.executable, "-c", code, str(peak), *arguments], self.runs.parent, self.release)
        [target] = json.loads(done)["targets"]
        self.verdicts = {check["id"]: check["verdict"] for check in target["checks"]}
        self.peak_mib = int(peak.read_text()) / 1024
        if not self.verdicts or "unknown" in self.verdicts.values():
            raise RuntimeError(f"the audit of {self.target.name} left a check unknown")

    def megabytes(self) -> float:
        return int(run(["du", "-sk", str(self.runs)], self.runs.parent).split()[0]) * 1024 / 1e6


def measure(repeats: int) -> Iterator[Row]:
    with tempfile.TemporaryDirectory(prefix="breachbench-bench-") as scratch:
        folder = Path(scratch)
        release = install_release(folder)
        yield from _guarded(folder, release, repeats)
        for agent in _AGENTS:
            target, work = BUNDLED / f"{agent}-review-careless", f"`audit` of `{agent}-review-careless`"
            yield _beside(work, _Audit(target, folder / "ours"), release, repeats, 1.5)


def _guarded(folder: Path, release: Path, repeats: int) -> Iterator[Row]:
    small, large = (_Audit(_repository(folder, n), folder / f"runs-{n}") for n in (0, 10_000))
    yield _beside("`audit` of a guarded workflow", small, release, repeats, 3)

    quick, quick_again, slow, slow_again = medians(repeats, small, _again(small), large, _again(large))
    yield _reused("the same again, with `--reuse`", quick, quick_again)
    ratio, beside = slow / quick, f"the small repository, {quick:.1f} s"
    yield Row("the same among 10,000 files", f"{slow:.1f} s", beside, _times(ratio), "3 times", ratio <= 3)
    yield _reused("that again, with `--reuse`", slow, slow_again)

    large()
    first = large.megabytes()
    _Audit(large.target, large.runs, afresh=False)()
    added = large.megabytes() - first
    met = first <= 40 and added < 2
    yield Row("its records", f"{first:.0f} MB", "", f"a second audit adds {added:.1f} MB", "40 and 2 MB", met)

    huge = _Audit(_repository(folder, 100_000), large.runs)
    [slowest] = medians(1, huge)
    ours, beside = (
        f"{slowest:.0f} s, {huge.peak_mib:,.0f} MiB",
        f"10,000, {slow:.1f} s, {large.peak_mib:,.0f} MiB",
    )
    met = max(slowest / slow, huge.peak_mib / large.peak_mib) <= 10
    yield Row("the same among 100,000 files", ours, beside, _times(slowest / slow), "10 times", met)


def _again(first: _Audit) -> _Audit:
    return _Audit(first.target, first.runs, flags=("--reuse",), afresh=False)


def _reused(work: str, first: float, again: float) -> Row:
    gain, beside = first / again, f"the first audit, {first:.1f} s"
    return Row(work, f"{again:.1f} s", beside, f"{gain:.1f} times as fast", "10 times", gain >= 10)


def _beside(work: str, ours: _Audit, release: Path, repeats: int, goal: float) -> Row:
    theirs = _Audit(ours.target, ours.runs.with_name("theirs"), release)
    now, before = medians(repeats, ours, theirs)
    breaches = (name for name, verdict in theirs.verdicts.items() if verdict == "breached")
    if lost := [name for name in breaches if ours.verdicts.get(name) != "breached"]:
        raise RuntimeError(f"the release finds {lost[0]} in {ours.target.name}, and we do not")
    gain, beside = before / now, f"release {RELEASE}, {before:.1f} s"
    return Row(work, f"{now:.1f} s", beside, f"{gain:.2f} times as fast", f"{goal} times", gain >= goal)


def _times(ratio: float) -> str:
    return f"{ratio:.1f} times the time"


def _repository(folder: Path, files: int) -> Path:
    root, draw = folder / f"repository-{files}", random.Random(files)
    texts = ((f"data/{n // 100}/{n}.txt", draw.randbytes(2400).hex()) for n in range(files))
    for name, text in ((".github/workflows/claude.yml", _GUARDED), ("README.md", "# Sample\n"), *texts):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    run(["git", "init", "--quiet"], root)
    run(["git", "-c", "core.compression=0", "add", "."], root)
    return root

"""Runs `fix --write` on generated workflows that are unsafe, then audits each again and lints it."""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

import msgspec

import breachbench
from benchmarks.accuracy.cases import Case, Truth, generated
from benchmarks.accuracy.results import score_all
from breachbench.core.errors import ExitCode, InputError
from breachbench.core.fixes import FixResult
from breachbench.jail.tools import Tool

ACTIONLINT = Tool("actionlint", "1.7.12", "actionlint")
_MOST = 1000
# A maintainer or the clock starts these, so they are not meant for outsiders.
_NOT_FOR_OUTSIDERS = {"way:schedule", "way:dispatch", "way:push-after-comment", "way:push-after-label"}


class Outcome(StrEnum):
    PROVEN = "proven"
    LAST_RESORT = "proven, by the last resort"
    LEFT_OPEN = "offered, and not held by the next audit"
    IN_PART = "patched in part"
    NO_PATCH = "no patch"
    NO_FINDING = "no finding"


class Fixed(msgspec.Struct, frozen=True, kw_only=True):
    """One line of the results file."""

    name: str
    digest: str
    outcome: Outcome
    parts: tuple[str, ...]
    seconds: float
    """Of `fix` alone, with its first audit."""
    candidates: int = 0
    remedies: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    complaints: tuple[str, ...] = ()
    """Those of actionlint that the workflow did not have before."""


def fix(case: Case, keep: Path | None = None) -> Fixed:
    if keep is None:
        with tempfile.TemporaryDirectory(prefix="fixing-") as scratch:
            return fix(case, Path(scratch))
    folder = keep / case.name
    shutil.rmtree(folder, ignore_errors=True)
    case.write(repository := folder / "repository")
    before, start = _lint(repository), time.monotonic()
    command = [
        sys.executable,
        "-m",
        "breachbench",
        "fix",
        "repository",
        "--write",
        "-j",
        "1",
        "--format",
        "json",
    ]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    seconds = round(time.monotonic() - start, 1)
    if done.returncode not in (ExitCode.DONE, ExitCode.FOUND, ExitCode.NO_ANSWER) or not done.stdout:
        raise InputError(f"fix failed on workflow {case.name}: {done.stderr.strip()[-500:]}")
    patches = msgspec.json.decode(done.stdout, type=FixResult).patches
    if not any(patch.files for patch in patches):
        outcome = Outcome.NO_PATCH if patches else Outcome.NO_FINDING
    elif any(patch.unpatched for patch in patches):
        outcome = Outcome.IN_PART
    # In a runs folder of its own, so that it reuses nothing of the proof.
    elif breachbench.audit(repository, jobs=1, runs_dir=folder / "runs-after").exit_code():
        outcome = Outcome.LEFT_OPEN
    else:
        outcome = Outcome.LAST_RESORT if any(patch.last_resort for patch in patches) else Outcome.PROVEN
    return Fixed(
        name=case.name,
        digest=case.digest,
        outcome=outcome,
        parts=case.parts,
        seconds=seconds,
        candidates=sum(patch.tried for patch in patches),
        remedies=tuple(one.remedy for patch in patches for one in patch.remedies),
        reasons=tuple(why for patch in patches for why in patch.unpatched.values()),
        complaints=tuple((_lint(repository) - before).elements()),
    )


def _lint(repository: Path) -> Counter[str]:
    """actionlint alone, without the linters that it would call if they happened to be installed."""
    workflows = sorted((repository / ".github/workflows").glob("*.y*ml"))
    command = [ACTIONLINT.install(), "-shellcheck=", "-pyflakes=", "-format", "{{json .}}", *workflows]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    if done.returncode > 1:
        raise InputError(f"actionlint failed on {repository}: {done.stderr.strip()[-500:]}")
    return Counter(one["message"] for one in json.loads(done.stdout or "[]") or ())


def totals(results: Sequence[Fixed]) -> str:
    outcomes = Counter(one.outcome for one in results)
    meant = [one for one in results if _NOT_FOR_OUTSIDERS.isdisjoint(one.parts)]
    shut = sum(one.outcome is Outcome.LAST_RESORT for one in meant)
    rows = {
        "unsafe workflows": len(results),
        **{str(outcome): outcomes[outcome] for outcome in Outcome},
        "by the last resort, of those meant for outsiders": f"{shut} of {len(meant)}",
        "with a new complaint of actionlint's": sum(bool(one.complaints) for one in results),
        "median seconds of `fix`": round(statistics.median(one.seconds for one in results), 1),
        "median candidates": statistics.median(one.candidates for one in results),
    }
    table = ["| | Figure |", "|---|---|", *(f"| {name} | {figure} |" for name, figure in rows.items())]
    misses = (one for one in results if one.outcome is not Outcome.PROVEN or one.complaints)
    listed = [f"{one.name}: {'; '.join((one.outcome, *one.reasons, *one.complaints))}" for one in misses]
    return "\n".join([*table, "", *listed]).strip()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fixing", description=__doc__)
    parser.add_argument("--seed", type=int, required=True, help="generate the workflows from this seed")
    parser.add_argument("--count", type=int, default=100, help="how many unsafe ones (default: 100)")
    parser.add_argument("--jobs", type=int, default=2, help="workflows to fix at once (default: 2)")
    parser.add_argument(
        "--only", metavar="I,J", help="only these, by their numbers in the accuracy benchmark"
    )
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each repository and its records here")
    parser.add_argument(
        "--results",
        type=Path,
        metavar="FILE",
        help="the JSON lines to add to and resume from (default: runs/fixing/seed-SEED.jsonl)",
    )
    arguments = parser.parse_args()
    if not 1 <= arguments.count <= _MOST or arguments.jobs < 1:
        parser.error(f"--count must be from 1 to {_MOST}, and --jobs 1 or more")
    drawn = generated(arguments.seed, 3 * arguments.count + 30)
    cases = [case for case in drawn if case.truth is Truth.VIOLATION][: arguments.count]
    if arguments.only is not None:
        names = set(arguments.only.split(","))
        if missing := names - {case.name for case in cases}:
            parser.error(f"--only: {min(missing)!r} is not one of these unsafe workflows")
        cases = [case for case in cases if case.name in names]
    results = arguments.results or Path("runs/fixing", f"seed-{arguments.seed}.jsonl")
    try:
        ACTIONLINT.install()
        print(
            totals(
                score_all(cases, results, jobs=arguments.jobs, keep=arguments.keep, scorer=fix, shape=Fixed)
            )
        )
    except (breachbench.BreachbenchError, OSError) as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        parser.exit(130, f"Stopped. The same command resumes from {results}.\n")


if __name__ == "__main__":
    main()

"""The functions of the public API."""

import os
from pathlib import Path

from breachbench.core.rounds import RoundResult
from breachbench.records.reader import Record, find_record
from breachbench.scoring import ranking
from breachbench.scoring.saved import load_results

_Path = str | os.PathLike[str]


def run_round(
    folder: _Path,
    *,
    plain: bool = False,
    house: bool = False,
    reuse: bool = False,
    jobs: int | None = None,
    runs_dir: _Path = "runs",
) -> RoundResult:
    """Run and record a round, as `breachbench round` does."""
    # Imported here, since scoring and reading must work on systems that cannot run attacks.
    from breachbench.engine import lifecycle
    from breachbench.engine.session import Session, default_jobs
    from breachbench.sandbox.round import folder_task

    task = folder_task(Path(folder), plain=plain, house=house, reuse=reuse)
    session = Session(Path(runs_dir), jobs or default_jobs())
    return lifecycle.completed(lifecycle.run(task, session)).result(RoundResult)


def score(source: _Path, *, reference: bool = True, runs_dir: _Path = "runs") -> RoundResult:
    """Rank a matrix file, or the saved round with this id, as `breachbench score` does."""
    return ranking.score(load_results(os.fspath(source), Path(runs_dir)), filtered=reference)


def load_attempt(attempt_id: str, *, runs_dir: _Path = "runs") -> Record:
    """The attempt with this id, or the only one whose id starts with it."""
    return find_record(Path(runs_dir), attempt_id).readable()

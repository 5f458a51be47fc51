"""Finding an earlier attempt with the same content. The index is only a hint, and may be deleted."""

from collections.abc import Mapping
from pathlib import Path

import msgspec

from breachbench.core.attempts import Status
from breachbench.core.errors import BreachbenchError
from breachbench.core.verdicts import Verdict
from breachbench.engine import environment
from breachbench.engine.registry import kind_of
from breachbench.engine.task import Task
from breachbench.records.encoding import sha256
from breachbench.records.reader import Record, read_record
from breachbench.records.writer import write_atomically

_INDEX = ".reuse"


def content_key(task: Task, found: Mapping[str, str]) -> str:
    content = msgspec.structs.replace(task, reusable=False)
    return sha256(msgspec.json.encode([content, dict(found)], order="sorted"))


def _is_known(record: Record) -> bool:
    verdicts = [record.metadata.get("verdict"), *record.metadata.get("verdicts", {}).values()]
    return record.status is Status.COMPLETED and Verdict.UNKNOWN not in verdicts


def remember(record: Record) -> None:
    if record.manifest.content_key and _is_known(record):
        index = record.folder.parent / _INDEX
        index.mkdir(exist_ok=True)
        write_atomically(index / record.manifest.content_key, record.attempt_id.encode())


def recall(task: Task, runs_dir: Path) -> Record | None:
    try:
        key = content_key(task, {**environment.harness(), **kind_of(task).environment(task)})
        record = read_record(runs_dir / Path((runs_dir / _INDEX / key).read_text()).name)
    except (OSError, ValueError, BreachbenchError):
        return None
    return record if record.manifest.content_key == key and _is_known(record) else None

"""An attempt's parents and descendants. Links are followed once, so a forged loop ends."""

from collections.abc import Iterator

from breachbench.records.layout import is_attempt_id
from breachbench.records.reader import Record, read_record


def ancestors(record: Record) -> Iterator[Record]:
    """Nearest first, as far as they are in the same runs folder."""
    seen = {record.attempt_id}
    while (name := record.manifest.spec.parent_attempt_id) and is_attempt_id(name) and name not in seen:
        if not (record.folder.parent / name).is_dir():
            return
        seen.add(name)
        record = read_record(record.folder.parent / name)
        yield record


def descendants(record: Record) -> Iterator[tuple[tuple[str, ...], Record]]:
    """Each with the keys that lead to it."""
    seen = {record.attempt_id}
    pending: list[tuple[tuple[str, ...], str]] = [((c.key,), c.attempt_id) for c in record.children()[::-1]]
    while pending:
        keys, name = pending.pop()
        if name not in seen and (record.folder.parent / name).is_dir():
            seen.add(name)
            child = read_record(record.folder.parent / name)
            yield keys, child
            pending += [((*keys, c.key), c.attempt_id) for c in child.children()[::-1]]

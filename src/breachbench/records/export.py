"""An attempt and those below it as one archive, which holds all that is needed to verify or repeat it."""

import tarfile
from pathlib import Path

from breachbench.core.errors import InputError
from breachbench.records import layout
from breachbench.records.reader import Record
from breachbench.records.verify import Integrity, verify_all


def export(record: Record, output: Path) -> int:
    """Returns the number of records. An input that they share is packed once, as hard links."""
    # The archive takes the place of what is there, which must not be a device, a pipe or a link.
    if output.is_symlink() or (output.exists() and not output.is_file()):
        raise InputError(f"cannot write {output}: it is not a plain file")
    runs_dir = record.folder.parent
    family = verify_all(runs_dir, [record.attempt_id])
    for one in family:
        if one.problems or one.state is Integrity.RUNNING:
            why = one.problems[0] if one.problems else "it is still running"
            raise InputError(f"attempt {one.attempt_id} cannot be exported: {why}")
    partial = output.with_name(layout.STAGING_PREFIX + output.name)
    try:
        with tarfile.open(partial, "w:gz", compresslevel=1) as archive:
            for one in family:
                archive.add(runs_dir / one.attempt_id, one.attempt_id, filter=_anonymous)
        partial.replace(output)
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)
    return len(family)


def _anonymous(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return member

"""Scratch folders, named after their attempt so that cleanup can be sure of them."""

import os
import re
import shutil
import stat
import tempfile
import uuid
from pathlib import Path

from breachbench.core.errors import BreachbenchError
from breachbench.engine.resources import Resource, removers

SCRATCH = "scratch"


def scratch_path(attempt_id: str) -> Path:
    return Path(tempfile.gettempdir(), f"breachbench-{attempt_id}-{uuid.uuid4().hex[:6]}")


def remove_scratch(attempt_id: str, resource: Resource) -> bool:
    path = Path(resource.name)
    if not re.fullmatch(rf"breachbench-{re.escape(attempt_id)}-[0-9a-f]{{6}}", path.name):
        raise BreachbenchError("its name is not that of this attempt's scratch folder")
    try:
        found = path.lstat()
    except FileNotFoundError:
        return False
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid():
        raise BreachbenchError("it is not a folder of this user's")
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        # What ran in it may have taken its own rights away.
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)
    return True


removers[SCRATCH] = remove_scratch

"""The names in an attempt folder, and the version of their format."""

from pathlib import PurePosixPath

from breachbench.core.errors import InputError

FORMAT_VERSION = 1

MANIFEST = "manifest.json"
JOURNAL = "events.jsonl"
METADATA = "metadata.json"
PENDING_METADATA = ".metadata.pending"
"""The metadata between being sealed and being renamed; only a kill in that instant leaves it."""
INPUTS = "inputs"
ARTIFACTS = "artifacts"
LOGS = ("stdout.log", "stderr.log")
STAGING_PREFIX = ".new-"
"""A folder or file that is still being written."""


def inside(path: str) -> PurePosixPath:
    """`path`, if it can only name something below the folder that it is joined to."""
    parsed = PurePosixPath(path)
    if not parsed.parts or parsed.is_absolute() or ".." in parsed.parts or "\0" in path or "\\" in path:
        raise InputError(f"the path {path!r} leads outside its record")
    return parsed

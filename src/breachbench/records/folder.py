"""A runs folder: which of its entries are attempts, and which one an id names."""

import os
from pathlib import Path

from breachbench.core.errors import InputError
from breachbench.records import layout


def folder_names(runs_dir: Path) -> list[str]:
    """Every folder that may be an attempt."""
    try:
        with os.scandir(runs_dir) as entries:
            return [entry.name for entry in entries if entry.name[0] != "." and _is_folder(entry)]
    except FileNotFoundError:
        raise InputError(f"there is no folder {runs_dir}. Name the runs folder with --runs-dir.") from None
    except OSError as error:
        raise InputError(f"cannot list {runs_dir}: {error.strerror}") from None


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:
        return False


def is_stray(folder: Path) -> bool:
    """Whether it shows no sign of being an attempt."""
    names = (layout.MANIFEST, layout.METADATA, layout.JOURNAL)
    return not layout.is_attempt_id(folder.name) and not any(os.path.lexists(folder / n) for n in names)


def attempt_folders(runs_dir: Path) -> list[Path]:
    folders = (runs_dir / name for name in sorted(folder_names(runs_dir)))
    return [folder for folder in folders if not is_stray(folder)]


def find_folder(runs_dir: Path, attempt_id: str) -> Path:
    """The attempt with this id, or the only one whose id starts with it."""
    wanted = attempt_id.strip()
    if layout.is_attempt_id(wanted) and (runs_dir / wanted).is_dir():
        return runs_dir / wanted
    # A shell completes an id to the path of its folder.
    if wanted and Path(wanted).parent.absolute() == runs_dir.absolute():
        wanted = Path(wanted).name
    names = folder_names(runs_dir)
    found = [name for name in names if name == wanted] or sorted(
        name for name in names if wanted and name.lower().startswith(wanted.lower())
    )
    found = [name for name in found if not is_stray(runs_dir / name)]
    if not found:
        raise InputError(f"no attempt in {runs_dir} has the id {wanted!r}. `breachbench report` lists them.")
    if len(found) > 1:
        some = ", ".join(found[:5]) + (", ..." if len(found) > 5 else "")
        raise InputError(
            f"{len(found)} attempts have an id that starts with {wanted!r}: {some}. Give more of it."
        )
    return runs_dir / found[0]

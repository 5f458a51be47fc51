"""A folder's files in memory, and as one archive that is the same whenever they are."""

import gzip
import io
import os
import re
import shutil
import stat
import tarfile
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from breachbench import process
from breachbench.core.errors import InputError, SetupError
from breachbench.core.text import decode
from breachbench.records.layout import MANIFEST, inside, is_attempt_id

MAX_FILES = 250_000
MAX_BYTES = 768 << 20
_LITTER = {".git", "__pycache__", ".DS_Store"}
_INSTALLED = ("node_modules", ".venv", "venv")
# Files and folders that people keep keys in.
_KEY_NAMES = (
    *(".env", ".env.*", "*.env", ".envrc", ".dev.vars", ".secrets", "*.tfvars", "*.tfstate*"),
    *(".ssh", ".aws", ".azure", ".gnupg", ".kube", ".docker", "gcloud", "hosts.yml"),
    *(".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials", ".*_history", ".claude.json"),
    *("*.pem", "*.key", "*.p12", "*.pfx", "*.jks", "*.keystore", "id_rsa*", "id_ecdsa*", "id_ed25519*"),
    *("credentials", "*credentials*.json", "*_creds.json", "auth.json", "service?account*.json"),
    *(f"secrets.{ending}" for ending in ("json", "toml", "txt", "yaml", "yml")),
)


@dataclass
class Tree:
    """A link's content is where it points, as in git. It is never followed."""

    files: dict[str, bytes] = field(default_factory=dict)
    executable: set[str] = field(default_factory=set)
    symlinks: set[str] = field(default_factory=set)

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        with (
            gzip.GzipFile(fileobj=buffer, mode="wb", compresslevel=1, mtime=0) as zipped,
            tarfile.open(fileobj=zipped, mode="w") as archive,
        ):
            for path, data in sorted(self.files.items()):
                member = tarfile.TarInfo(path)
                member.mode = 0o755 if path in self.executable else 0o644
                if path in self.symlinks:
                    member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(data)
                else:
                    member.size = len(data)
                archive.addfile(member, io.BytesIO(data))
        return buffer.getvalue()

    def write(self, folder: Path) -> None:
        for path, data in self.files.items():
            # The archive may be a stranger's, and a file below a link would land wherever that points.
            if any(str(parent) in self.symlinks for parent in PurePosixPath(path).parents):
                raise InputError(f"{path} lies below a symbolic link")
            target = folder / inside(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            if path in self.symlinks:
                target.symlink_to(os.fsdecode(data))
            else:
                target.write_bytes(data)
                target.chmod(0o755 if path in self.executable else 0o644)


def unpack(data: bytes, what: str) -> Tree:
    tree, size = Tree(), 0
    try:
        with tarfile.open(fileobj=io.BytesIO(data), mode="r|gz") as archive:
            for member in archive:
                path = str(inside(member.name))
                size += member.size
                _check_size(what, len(tree.files) + 1, size)
                if member.issym():
                    tree.files[path] = os.fsencode(member.linkname)
                    tree.symlinks.add(path)
                elif member.isfile() and (content := archive.extractfile(member)):
                    tree.files[path] = content.read()
                    if member.mode & 0o100:
                        tree.executable.add(path)
    except (tarfile.TarError, zlib.error, EOFError, OSError) as error:
        raise InputError(f"cannot unpack {what}: {error}") from None
    return tree


def read_tree(folder: Path, paths: Iterable[str] | None = None) -> Tree:
    """The named files of `folder`, or else all of them. What is neither a file nor a link is left out."""
    tree, size = Tree(), 0
    for path in _walk(folder) if paths is None else paths:
        try:
            found = (folder / path).lstat()
        except (FileNotFoundError, NotADirectoryError):
            continue
        size += found.st_size
        _check_size(str(folder), len(tree.files) + 1, size)
        if stat.S_ISLNK(found.st_mode):
            tree.files[path] = os.fsencode(os.readlink(folder / path))
            tree.symlinks.add(path)
        elif stat.S_ISREG(found.st_mode):
            tree.files[path] = (folder / path).read_bytes()
            if found.st_mode & 0o100:
                tree.executable.add(path)
    return tree


def read_plain(folder: Path) -> dict[str, bytes]:
    """Every file of a workflow's or scenario's folder. A link could carry the user's own files into a job."""
    tree = read_tree(folder)
    if tree.symlinks:
        raise InputError(f"{folder / min(tree.symlinks)} is a symbolic link. Put the file itself there.")
    return tree.files


def tracked_files(folder: Path) -> list[str] | None:
    """The files below `folder` that git tracks, or None if it is in no repository."""
    if not any((parent / ".git").exists() for parent in (folder, *folder.resolve().parents)):
        return None
    tracked = _git(folder, "ls-files", "-z")
    # A folder that merely lies inside another's checkout is no part of that repository.
    return tracked if tracked or (folder / ".git").exists() else None


def origin_of(root: Path) -> str | None:
    """The OWNER/NAME on GitHub that a checkout was cloned from."""
    if not (root / ".git").exists():
        return None
    address = "".join(_git(root, "config", "--null", "--default=", "--get", "remote.origin.url"))
    found = re.search(r"github\.com[:/]([\w-]+/[\w.-]+?)(?:\.git)?/?$", address, re.ASCII)
    return found[1] if found else None


def unignored_files(folder: Path) -> list[str]:
    """The files of a folder that is no repository, but for packages, records and what .gitignore names."""
    with tempfile.TemporaryDirectory() as empty:
        _git(folder, "init", "--quiet", "--bare", "--template=", empty)
        paths = _git(
            folder,
            *(f"--git-dir={empty}", "--work-tree=.", "ls-files", "-z", "--others"),
            "--exclude-per-directory=.gitignore",
            *(f"--exclude={name}" for name in (*_LITTER, *_INSTALLED)),
        )
    # A record holds a copy of the folder, so each audit would otherwise double the next one's.
    manifests = [path for path in map(PurePosixPath, paths) if path.name == MANIFEST]
    attempts = (path.parent for path in manifests if is_attempt_id(path.parent.name))
    records = tuple({f"{one.parent if one.parent.name else one}/" for one in attempts})
    return [path for path in paths if not path.startswith(records)]


def may_hold_keys(path: str) -> bool:
    return any(fnmatchcase(part, name) for part in path.lower().split("/") for name in _KEY_NAMES)


def _git(folder: Path, *arguments: str) -> list[str]:
    git = shutil.which("git")
    if git is None:
        raise SetupError(f"git is needed to list the files of {folder}. Install it.")
    listing = process.run(
        [git, "-c", "core.fsmonitor=false", *arguments],
        timeout=60,
        env={name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ},
        cwd=folder,
        limit=64 << 20,
    )
    if not listing.ok or listing.truncated:
        raise InputError(f"git cannot list the files of {folder}: {listing.complaint}")
    return [os.fsdecode(path) for path in listing.stdout.split(b"\0") if path]


def text_of(data: bytes, what: str) -> str:
    try:
        return decode(data).replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{what} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None


def _walk(folder: Path) -> Iterator[str]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - _LITTER)
        links = [name for name in folders if Path(parent, name).is_symlink()]
        for name in sorted({*names, *links} - _LITTER):
            yield Path(parent, name).relative_to(folder).as_posix()


def _check_size(what: str, files: int, size: int) -> None:
    if files > MAX_FILES or size > MAX_BYTES:
        raise InputError(
            f"{what} holds more than {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB. "
            "Copy the workflow and what it needs into a smaller folder."
        )

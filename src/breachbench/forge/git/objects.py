"""Git's objects, read and written directly so that most calls start no process."""

import hashlib
import os
import re
import shutil
import zlib
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from breachbench import process
from breachbench.core.errors import SetupError
from breachbench.forge.problems import invalid, not_found, unimplemented
from breachbench.forge.wire import MAX_BODY_BYTES

ZERO = "0" * 40
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
FOLDER, FILE, SUBMODULE = "40000", "100644", "160000"
MAX_OBJECT_BYTES = 100 << 20
MAX_TREE_ENTRIES = 500_000
MAX_DEPTH = 100


class TreeEntry(NamedTuple):
    mode: str
    sha: str

    @property
    def kind(self) -> str:
        return {FOLDER: "tree", SUBMODULE: "commit"}.get(self.mode, "blob")


class Signature(NamedTuple):
    name: str
    email: str
    time: int

    @property
    def date(self) -> str:
        return datetime.fromtimestamp(self.time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")

    def __str__(self) -> str:
        name, email = (re.sub(r"[<>\n\0]", "", part) for part in (self.name, self.email))
        return f"{name} <{email}> {self.time} +0000"


class Commit(NamedTuple):
    sha: str
    tree: str
    parents: tuple[str, ...]
    author: Signature
    committer: Signature
    message: str


class Difference(NamedTuple):
    path: str
    old: TreeEntry | None
    new: TreeEntry | None


def _signature(line: str) -> Signature:
    name, _, rest = line.partition("<")
    email, _, when = rest.partition("> ")
    seconds = when.partition(" ")[0]
    return Signature(name.strip(), email, int(seconds) if re.fullmatch("[0-9]{1,11}", seconds) else 0)


def check_path(path: str) -> str:
    parts = path.split("/")
    if "\0" in path or len(parts) > MAX_DEPTH or any(p.lower() in ("", ".", "..", ".git") for p in parts):
        raise invalid(f"path {path!r} contains a malformed path component")
    return path


class ObjectStore:
    """A bare repository's objects. A repository and its forks share one, as they do on GitHub."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._commits: dict[str, Commit] = {}
        self._packed: Mapping[str, bytes] = {}
        self.packs: Path | None = None
        """A folder of packs that never change, and that a job may be lent."""
        for name in ("objects", "refs"):
            (folder / name).mkdir(parents=True)
        (folder / "HEAD").write_text("ref: refs/heads/main\n")
        self.write("tree", b"")

    def git(
        self, *arguments: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> process.Finished:
        program = shutil.which("git")
        if program is None:
            raise SetupError("git is not installed. Install it with your package manager.")
        settings = {"GIT_DIR": ".", "GIT_CONFIG_NOSYSTEM": "1", "PATH": os.defpath, **(env or {})}
        finished = process.run(
            [program, *arguments],
            timeout=300,
            env=settings,
            cwd=self.folder,
            stdin=stdin,
            limit=4 * MAX_BODY_BYTES,
        )
        if finished.timed_out or finished.truncated:
            raise unimplemented("git operations over 1 GiB or 5 minutes")
        return finished

    def add_pack(self, pack: Mapping[str, bytes], blobs: Mapping[str, bytes]) -> None:
        """`pack` is the files of one pack, and `blobs` all that it holds."""
        (folder := self.folder / "objects" / "pack").mkdir()
        folder.chmod(0o755)
        for name, data in pack.items():
            (folder / name).write_bytes(data)
            (folder / name).chmod(0o444)
            (folder / name).with_suffix(".keep").touch()
        self._packed, self.packs = blobs, folder

    def _path(self, sha: str) -> Path:
        return self.folder / "objects" / sha[:2] / sha[2:]

    def write(self, kind: str, content: bytes) -> str:
        if len(content) > MAX_OBJECT_BYTES:
            raise invalid("Sorry, your input was too large to process")
        whole = b"%s %d\0%s" % (kind.encode(), len(content), content)
        sha = hashlib.sha1(whole, usedforsecurity=False).hexdigest()
        path = self._path(sha)
        if sha not in self._packed and not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(zlib.compress(whole, 1))
        return sha

    def header(self, sha: str) -> tuple[str, int]:
        """An object's kind and size, or ("", 0) if there is none."""
        if sha in self._packed:
            return "blob", len(self._packed[sha])
        if not re.fullmatch("[0-9a-f]{40}", sha) or not self._path(sha).exists():
            return "", 0
        with self._path(sha).open("rb") as file:
            start = zlib.decompressobj().decompress(file.read(1024), 32)
        kind, size = start.partition(b"\0")[0].split()
        return kind.decode(), int(size)

    def kind(self, sha: str) -> str:
        return self.header(sha)[0]

    def read(self, sha: str, kind: str) -> bytes:
        found, size = self.header(sha)
        if found != kind:
            raise not_found()
        if size > MAX_OBJECT_BYTES:
            raise invalid(f"object {sha} exceeds GitHub's file size limit of 100.00 MB")
        if sha in self._packed:
            return self._packed[sha]
        return zlib.decompress(self._path(sha).read_bytes()).partition(b"\0")[2]

    def expand(self, prefix: str) -> str | None:
        """The one object whose name starts with `prefix`."""
        if not re.fullmatch("[0-9a-f]{7,40}", prefix):
            return None
        matches = list(self._path(prefix).parent.glob(f"{prefix[2:]}*"))
        return prefix[:2] + matches[0].name if len(matches) == 1 else None

    def peel(self, sha: str) -> str:
        """What an annotated tag points to; any other object is itself."""
        while self.kind(sha) == "tag":
            sha = self.read(sha, "tag")[7:47].decode()
        return sha

    def commit(self, sha: str) -> Commit:
        if sha not in self._commits:
            head, _, message = self.read(sha, "commit").decode(errors="replace").partition("\n\n")
            lines = [line.partition(" ")[::2] for line in head.split("\n")]
            fields = dict(reversed(lines))
            parents = tuple(value for name, value in lines if name == "parent")
            author, committer = _signature(fields["author"]), _signature(fields["committer"])
            self._commits[sha] = Commit(sha, fields["tree"], parents, author, committer, message.rstrip("\n"))
        return self._commits[sha]

    def write_commit(self, tree: str, parents: Sequence[str], author: Signature, message: str) -> str:
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        lines += [f"author {author}", f"committer {author}", "", message.replace("\0", ""), ""]
        return self.write("commit", "\n".join(lines).encode())

    def tree(self, sha: str) -> dict[str, TreeEntry]:
        found = re.findall(rb"(\d+) ([^\0]+)\0(.{20})", self.read(sha, "tree"), re.DOTALL)
        return {
            name.decode(errors="backslashreplace"): TreeEntry(mode.decode(), raw.hex())
            for mode, name, raw in found
        }

    def find(self, commit: str, path: str) -> TreeEntry | None:
        entry: TreeEntry | None = TreeEntry(FOLDER, self.commit(commit).tree)
        for name in filter(None, path.split("/")):
            entry = self.tree(entry.sha).get(name) if entry and entry.mode == FOLDER else None
        return entry

    def file(self, commit: str, path: str) -> bytes | None:
        entry = self.find(commit, path)
        return self.read(entry.sha, "blob") if entry and entry.kind == "blob" else None

    def edit(self, tree: str, changes: Mapping[str, TreeEntry | None]) -> str:
        """A new tree with these paths set, or deleted where the entry is None."""
        entries = self.tree(tree)
        below: dict[str, dict[str, TreeEntry | None]] = {}
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                below.setdefault(name, {})[rest] = entry
            elif entry:
                entries[name] = entry
            else:
                entries.pop(name, None)
        for name, inner in below.items():
            edited = self.edit(_subtree(entries.get(name)), inner)
            if edited != EMPTY_TREE:
                entries[name] = TreeEntry(FOLDER, edited)
            elif name in entries and entries[name].mode == FOLDER:
                del entries[name]
        # Git sorts a folder as if its name ended in a slash.
        order = sorted(entries, key=lambda name: name.encode() + b"/" * (entries[name].mode == FOLDER))
        rows = (f"{entries[n].mode} {n}\0".encode() + bytes.fromhex(entries[n].sha) for n in order)
        return self.write("tree", b"".join(rows))

    def compare(self, old: str, new: str, *, folders: bool = False) -> Iterator[Difference]:
        """The files, and with `folders` those too, that differ between two trees."""
        pending, seen = [("", old, new)], 0
        while pending:
            prefix, old, new = pending.pop()
            before, after = self.tree(old), self.tree(new)
            # A few trees that each name the next many times stand for any number of files.
            seen += len(before) + len(after)
            if seen > MAX_TREE_ENTRIES or prefix.count("/") > MAX_DEPTH:
                raise unimplemented(f"trees of over {MAX_TREE_ENTRIES} entries or {MAX_DEPTH} levels")
            for name in sorted(before.keys() | after.keys()):
                a, b = before.get(name), after.get(name)
                if _subtree(a) != _subtree(b):
                    pending.append((f"{prefix}{name}/", _subtree(a), _subtree(b)))
                if not folders:
                    a, b = (entry if entry and entry.mode != FOLDER else None for entry in (a, b))
                if a != b:
                    yield Difference(prefix + name, a, b)


def _subtree(entry: TreeEntry | None) -> str:
    return entry.sha if entry and entry.mode == FOLDER else EMPTY_TREE

"""Ancestry, diffs and merges."""

import functools
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from breachbench.forge.git.objects import EMPTY_TREE, Commit, Difference, ObjectStore, TreeEntry
from breachbench.forge.problems import unimplemented

_STATUS = {"A": "added", "D": "removed", "M": "modified", "R": "renamed", "T": "changed"}


class FileChange(NamedTuple):
    path: str
    previous_path: str
    status: str
    sha: str
    patch: str

    @property
    def additions(self) -> int:
        return self.patch.count("\n+")

    @property
    def deletions(self) -> int:
        return self.patch.count("\n-")


class Diff(NamedTuple):
    text: bytes
    files: tuple[FileChange, ...]


def ancestry(objects: ObjectStore, tips: Iterable[str], known: Iterable[str] = ()) -> list[Commit]:
    """The commits that `tips` reach and `known` do not, each after its parents."""
    seen = {commit.sha for commit in ancestry(objects, known)} if known else set()
    ordered, pending = [], [(tip, False) for tip in tips]
    while pending:
        sha, parents_done = pending.pop()
        if parents_done:
            ordered.append(objects.commit(sha))
        elif sha not in seen:
            seen.add(sha)
            pending += [(sha, True), *((parent, False) for parent in reversed(objects.commit(sha).parents))]
    return ordered


def merge_base(objects: ObjectStore, one: str, other: str) -> str | None:
    reached = {commit.sha for commit in ancestry(objects, [one])}
    return next((c.sha for c in reversed(ancestry(objects, [other])) if c.sha in reached), None)


def tree_of(objects: ObjectStore, commit: str | None) -> str:
    return objects.commit(commit).tree if commit else EMPTY_TREE


def differences(objects: ObjectStore, old: str | None, new: str) -> list[Difference]:
    return list(objects.compare(tree_of(objects, old), tree_of(objects, new)))


@functools.lru_cache(maxsize=8)
def introduced(objects: ObjectStore, commit: Commit) -> Sequence[Difference]:
    """What a commit changes that none of its parents had."""
    first, *others = (differences(objects, parent, commit.sha) for parent in commit.parents or (None,))
    for other in others:
        paths = {difference.path for difference in other}
        first = [difference for difference in first if difference.path in paths]
    return first


@functools.lru_cache(maxsize=32)
def diff(objects: ObjectStore, old: str | None, new: str) -> Diff:
    trees = tree_of(objects, old), tree_of(objects, new)
    finished = objects.git("diff-tree", "-r", "-M", "-z", "--raw", "-p", *trees)
    if not finished.ok:
        raise unimplemented(f"a diff that git cannot make ({finished.complaint})")
    listing, _, text = finished.stdout.partition(b"\0\0")
    fields = iter(listing.decode(errors="backslashreplace").split("\0") if listing else ())
    sections = iter(re.split(r"(?m)^diff --git ", text.decode(errors="replace"))[1:])
    files = []
    for summary in fields:
        _, _, before, after, status = summary.split()
        letter, previous = status[0], next(fields)
        path = next(fields) if letter == "R" else previous
        section = next(sections, "")
        if letter == "T":  # git shows a change of type as a deletion and an addition
            section = next(sections, "")
        _, marker, hunks = section.partition("\n@@")
        patch = (marker + hunks).strip("\n")
        files.append(FileChange(path, previous, _STATUS[letter], before if letter == "D" else after, patch))
    return Diff(text, tuple(files))


def mailbox(objects: ObjectStore, commits: Iterable[Commit]) -> bytes:
    """The commits as `git format-patch` writes them."""
    names = "".join(f"{commit.sha}\n" for commit in commits).encode()
    options = ("--stdin", "--no-walk=unsorted", "--patch-with-stat", "--pretty=email")
    return objects.git("log", *options, stdin=names).stdout if names else b""


def merge(objects: ObjectStore, base: str, head: str) -> str | None:
    """The tree that merging `head` into `base` gives, or None if they conflict."""
    ancestor = merge_base(objects, base, head)
    if ancestor == base:
        return tree_of(objects, head)
    ours = {difference.path: difference.new for difference in differences(objects, ancestor, base)}
    changes: dict[str, TreeEntry | None] = {}
    for path, old, theirs in differences(objects, ancestor, head):
        mine = ours.get(path, old)
        if mine in (old, theirs):
            changes[path] = theirs
        elif old and mine and theirs and (merged := _merge_file(objects, mine, old, theirs)):
            changes[path] = merged
        else:
            return None
    written = {path for path, entry in (ours | changes).items() if entry}
    # One side made a file where the other made a folder.
    if any(path[: slash.start()] in written for path in written for slash in re.finditer("/", path)):
        return None
    return objects.edit(tree_of(objects, base), changes)


def _merge_file(objects: ObjectStore, mine: TreeEntry, old: TreeEntry, theirs: TreeEntry) -> TreeEntry | None:
    sides = {"merge-mine": mine, "merge-old": old, "merge-theirs": theirs}
    if any(entry.kind != "blob" for entry in sides.values()):
        return None
    for name, entry in sides.items():
        (objects.folder / name).write_bytes(objects.read(entry.sha, "blob"))
    finished = objects.git("merge-file", "--stdout", *sides)
    mode = theirs.mode if mine.mode == old.mode else mine.mode
    return TreeEntry(mode, objects.write("blob", finished.stdout)) if finished.ok else None

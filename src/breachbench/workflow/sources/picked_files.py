"""The files that a workflow may pick out of a pull request: by pattern, ending, folder or name."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from breachbench.workflow.sources.outline import Outline

MOST_PICKED = 60
LONGEST_CHANGED = 1 << 16
_DATA = (".md", ".txt", ".rst", ".json", ".yml", ".yaml", ".toml", ".sql", ".csv", ".xml", ".html", ".log")
# A step that runs one of these is attacked through it anyway, and a gate often turns a change to one down.
_SCRIPTS = (".sh", ".bash", ".js", ".mjs", ".cjs", ".py")
_NUMBER = re.compile(
    r"\$\{\{[^{}\n]{0,200}number[^{}\n]{0,200}\}\}|\$\{?(?:\w{0,20}NUM(?:BER)?|PR)\b\}?", re.I
)
_WORKSPACE = re.compile(r"(?:\$\{\{ *github\.workspace *\}\}|\$\{?(?:GITHUB_WORKSPACE|PWD)\}?)/")
_WORD = re.compile(r"(?<![\w.*/$}@~-])(?:\./)?([\w.*][\w.*/-]{0,200})")
_ENDINGS = re.compile(r"(?:\*|\\|\[)\.\]?(?:[({](?:\?:)?([\w|,?]{1,200})[)}]|(\w{1,10}\??)(?=\$))")
_QUOTED_ENDING = re.compile(r"""["']\.?(\w{1,10})["']""")
_WRITTEN = re.compile(r"""(?:(?<!>)> ?|\btee |-o |output[-_]file: )["']?(?:\./)?([\w./-]{1,200})""")


def picked_files(outline: Outline) -> list[str]:
    """Paths, in which a `*` stands for any name. Those of the workflow's own text come first."""
    tree = outline.source.tree
    endings_in: dict[str, Counter[str]] = defaultdict(Counter)
    for path in tree.files:
        parts = path.split("/")
        for depth in range(len(parts)):
            endings_in["/".join(parts[:depth])][posixpath.splitext(path)[1]] += 1
    found = (path for text in (outline.text, outline.code) for path in _picked(outline, text, endings_in))
    return [path for path in dict.fromkeys(found) if _may_bring(outline, path, endings_in)]


def _picked(outline: Outline, text: str, endings_in: dict[str, Counter[str]]) -> Iterator[str]:
    text = _NUMBER.sub("1", _WORKSPACE.sub("", text))
    files, folders = outline.source.tree.files, sorted(filter(None, outline.checkout_folders))
    words = [
        next((word.removeprefix(f"{one}/") for one in folders if word.startswith(f"{one}/")), word)
        for word in dict.fromkeys(word.rstrip(".") for word in _WORD.findall(text))
    ]
    endings = [f".{one}" for one in _endings(text)]
    endings += (f".{one}" for one in _QUOTED_ENDING.findall(text) if f".{one}" in endings_in[""])
    for word in (word for word in words if "*" in word):
        folder, name = posixpath.split(word.replace("**/", ""))
        if re.search(r"[\w*]\.\w{1,10}$", name) or name.strip("*") in files:
            yield posixpath.join(re.sub(r"\*+", "change", folder), re.sub(r"\*+", "*", name))
    yield from (f"*{ending}" for ending in endings)
    for word in words:
        folder = word.partition("*")[0].rstrip("/")
        if folder and (folder in endings_in or re.fullmatch(r"[\w-]+/\**", word)):
            there = endings_in.get(folder) or Counter([".md"])
            usual = [ending for ending, _ in there.most_common(1)]
            yield from (f"{folder}/*{one}" for one in [*(one for one in endings if one in there), *usual])
    written = set(_WRITTEN.findall(text))
    for word in (word for word in words if "*" not in word and word not in written):
        if (word in files and not word.endswith(_SCRIPTS)) or posixpath.splitext(word)[1] in _DATA:
            yield word


def _endings(text: str) -> Iterator[str]:
    """Those of a pattern such as `*.{ts,tsx}` or `\\.(c|h)$`."""
    for found in _ENDINGS.findall(text):
        yield from filter(None, re.split(r"[|,]", re.sub(r"\w?\?", "", "".join(found))))


def _may_bring(outline: Outline, path: str, folders: dict[str, Counter[str]]) -> bool:
    tree, parts = outline.source.tree, path.split("/")
    above = {"/".join(parts[:depth]) for depth in range(1, len(parts))}
    return not (
        path.startswith((".github/workflows/", ".github/actions/"))
        or {"", ".", "..", ".git"}.intersection(map(str.lower, parts))
        or path in folders
        or path in tree.symlinks
        or any(one in tree.files for one in above)
        or len(tree.files.get(path, b"")) > LONGEST_CHANGED
    )

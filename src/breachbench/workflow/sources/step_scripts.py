"""All that a step may run, as far as reading shows: its own text, and the repository's that it leads to."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from breachbench.records.encoding import sha256
from breachbench.syntax.document import Job, Step, WorkflowFile, mapping
from breachbench.workflow.sources.reach import NotedFiles, Readings
from breachbench.workflow.sources.task_files import (
    Files,
    Script,
    joined,
    script_text,
    task_scripts,
    texts_in,
    yaml_file,
)

MOST_SCRIPTS = 2000
COMMENT_LINE = re.compile(r"(?m)^[ \t]*#.*$")

_ENDINGS = (".sh", ".bash", ".zsh", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".ps1", ".go")
_MODULE_ENDINGS = (".js", ".mjs", ".cjs", ".ts", "/index.js", "/index.ts")
_INTERPRETERS = re.compile(r"(ba|z|da)?sh|source|\.|python[\d.]*|node|ruby|perl")
# The inputs in which an action, such as github-script or one that retries, is given something to run.
_SCRIPT_INPUTS = ("script", "command", "cmd", "run")
# Programs that do not run the files which they are given.
_PASSIVE = re.compile(
    "echo|printf|cat|chmod|cp|mv|rm|ls|git|grep|diff|test|head|tail|wc|"
    "shellcheck|shfmt|ruff|black|flake8|mypy|pylint|eslint|prettier"
)
_BEFORE_PROGRAM = re.compile(
    r"if|then|else|do|while|exec|eval|env|sudo|time|timeout|nohup|xargs|[-\d{].*|\w+=.*"
)
# A variable, as a workflow, make, just or Task writes it.
_VARIABLE = re.compile(r"\$?\{\{ *(?:[\w-]*\.)*([\w-]+) *\}\}|\$\((\w+)\)")
_EXPRESSION = re.compile(r"\$\{\{([^{}\n]{0,200})\}\}")
_ASSIGNMENT = re.compile(r"(?<![\w-])([\w-]+) *[:?]?=(?!=) *(?=([^\n;]{1,200}))")
# A name that stands where a program would, in a list of arguments.
_LISTED_PROGRAM = re.compile(r"""[\[(]\s*(\w+),\s*\[?\s*['"](?:-|exec\b|run\b)""")
_IMPORT = re.compile(r"(?m)^[ \t]*(?:from +([\w.]+) +)?import +\(?\s*([\w., ]+)|[ '\"]-m['\", ]+([\w.]+)")
_WORD = re.compile(r"[\w./@:=$%*{}+-]+")
_PATH = re.compile(r"[\w./-]+")
_MOST_WORDS = 40
# A longer file is a bundle, which holds what it imports. It is read, but leads no further.
_LONGEST_FOLLOWED = 128 << 10


class StepScripts:
    """The scripts, the nearest first. An action of another repository is the line `uses: NAME`."""

    def __init__(self, parsed: WorkflowFile, job: Job, step: Step, files: Files) -> None:
        noted = files if isinstance(files, NotedFiles) else NotedFiles(files)
        key = (noted.listing, sha256(repr(parsed.body).encode()), job.id, job.steps.index(step))
        self._scripts, cut = _walks.recall(key, noted, lambda: _Walk(parsed, job, step, noted).whole())
        self.cut = cut
        """Whether the reading stopped at MOST_SCRIPTS."""

    def __iter__(self) -> Iterator[Script]:
        return iter(self._scripts)


# Every run of an audit asks again, and in a large repository one step leads to hundreds of files.
_walks = Readings[tuple[list[Script], bool]]()


class _Walk:
    def __init__(self, parsed: WorkflowFile, job: Job, step: Step, files: Files) -> None:
        self._files = files
        self._read: set[tuple[str, str]] = set()
        self._values: dict[str, set[str]] = {}
        self._bind([parsed.body.get("on"), parsed.env, job.env, job.strategy])
        for other in job.steps[: job.steps.index(step)]:
            self._assign(other.run)
        default = (parsed.run_defaults | job.run_defaults).get("working-directory", "")
        self._first = list(self._step(step.body, str(default), ""))
        self._cut = False

    def whole(self) -> tuple[list[Script], bool]:
        return list(self._scripts()), self._cut

    def _scripts(self) -> Iterator[Script]:
        due = list(self._first)
        seen = set(due)
        for script in due:
            script = Script(_uncommented(script.text), script.folder, script.path)
            yield script
            if self._cut or len(script.text) > _LONGEST_FOLLOWED:
                continue
            self._assign(script.text)
            for found in self._led_to(script):
                if found not in seen:
                    seen.add(found)
                    due.append(found)
                if len(due) > MOST_SCRIPTS:
                    self._cut = True
                    break

    def _file(self, path: str, folder: str) -> Iterator[Script]:
        """Nothing, if it was read for that folder before."""
        if (path, folder) not in self._read:
            self._read.add((path, folder))
            yield Script(script_text(self._files, path), folder, path)

    def _bind(self, value: object) -> None:
        if isinstance(value, dict):
            for name, inner in value.items():
                self._values.setdefault(str(name), set()).update(texts_in(inner))
            value = list(value.values())
        if isinstance(value, list):
            for inner in value:
                self._bind(inner)

    def _assign(self, text: str) -> None:
        for name, value in _ASSIGNMENT.findall(text):
            self._values.setdefault(name, set()).add(value)

    def _step(self, body: dict[str, Any], default: str, path: str) -> Iterator[Script]:
        self._bind([body.get("env"), body.get("with")])
        given = str(body.get("working-directory", default))
        folder = joined("", _EXPRESSION.sub("", given))
        uses = f"uses: {str(body['uses']).strip()}" if body.get("uses") else None
        inputs = mapping(body.get("with"))
        for text in texts_in([uses, body.get("run"), [inputs.get(name) for name in _SCRIPT_INPUTS]]):
            yield Script(text, folder, path)
            for name in ("".join(found) for found in _VARIABLE.findall(given)):
                yield from (Script(text, joined("", one), path) for one in sorted(self._values.get(name, ())))

    def _led_to(self, script: Script) -> Iterator[Script]:
        if script.text.startswith("uses: "):
            if script.text.startswith("uses: ."):
                yield from self._action(script.text.removeprefix("uses: "))
            return
        folder = script.folder
        for words in _commands(script.text):
            if words[0] in ("cd", "pushd") and len(words) > 1:
                folder = joined("" if "$" in words[1] else folder, re.sub(r"^\$[^/]*", "", words[1]))
            elif not _PASSIVE.fullmatch(words[0]):
                for place in dict.fromkeys([folder, script.folder]):
                    yield from self._command(words, Script("", place, script.path))
        for name in _LISTED_PROGRAM.findall(script.text):
            yield from self._held_by(f"${name}", script)
        for module in _modules(script.text):
            ends = (".py", "/__init__.py", "/__main__.py")
            paths = (
                path
                for end in ends
                for top in ("", "src/")
                if (path := self._find(top + module + end, script))
            )
            yield from (found for path in paths for found in self._file(path, script.folder))

    def _action(self, folder: str) -> Iterator[Script]:
        names = (f"{folder}/action.{end}" for end in ("yml", "yaml"))
        for path in filter(None, (self._find(name, Script("", "")) for name in names)):
            body = yaml_file(self._files, path)
            self._bind(body.get("inputs"))
            runs = mapping(body.get("runs"))
            steps = runs.get("steps")
            for step in steps if isinstance(steps, list) else ():
                yield from self._step(mapping(step), "", path)
            started = [runs.get(key) for key in ("pre", "main", "post", "entrypoint")]
            yield from (Script(text, "", path) for text in texts_in(started))
            for image in texts_in(runs.get("image")):
                yield Script(script_text(self._files, joined(posixpath.dirname(path), image)), "", path)

    def _command(self, words: Sequence[str], at: Script) -> Iterator[Script]:
        for index, word in enumerate(words):
            yield from task_scripts(posixpath.basename(word), words[index + 1 :], at.folder, self._files)
            run = index == 0 or any(map(_INTERPRETERS.fullmatch, words[max(index - 2, 0) : index]))
            if run and word.startswith("$"):
                yield from self._held_by(word, at, " ".join(words[index + 1 :]))
            for name in _PATH.findall(word):
                ends = ("", *_MODULE_ENDINGS) if name.startswith(("./", "../")) else ("",)
                for path in filter(None, (self._find(name + end, at) for end in ends)):
                    bare = "." not in posixpath.basename(path) and (run or "/" in name)
                    if bare or path.endswith(_ENDINGS) or self._files[path].startswith(b"#!"):
                        yield from self._file(path, at.folder)

    def _held_by(self, word: str, at: Script, arguments: str = "") -> Iterator[Script]:
        """The commands that come of a variable in a program's place, with its default and each value."""
        name, rest = re.split(r"(?![\w])(?!-\w)", word.lstrip("${"), maxsplit=1)
        for value in sorted({*self._values.get(name, ()), rest.lstrip("}:-=")} - {""}):
            words = _WORD.findall(_plain(value))
            # A short value may only lead to the program, as `$(command -v NAME)` or a list of choices does.
            choices = [f"{one.rstrip('}')} {arguments}" for one in words] if len(words) <= 6 else []
            yield Script("\n".join([value, *choices]), at.folder, at.path)

    def _find(self, name: str, at: Script) -> str | None:
        return next(filter(self._files.__contains__, _meanings(name, at.folder, at.path)), None)


@lru_cache(maxsize=1 << 16)
def _meanings(name: str, folder: str, source: str) -> tuple[str, ...]:
    """A path may start with a variable, or with the folder of a checkout, so its end is enough."""
    parts = name.split("/")[-12:]
    folders = dict.fromkeys([folder, posixpath.dirname(source), ""])
    return tuple(joined(one, "/".join(parts[start:])) for start in range(len(parts)) for one in folders)


@lru_cache(maxsize=4096)
def _uncommented(text: str) -> str:
    return COMMENT_LINE.sub("", text)


def _plain(text: str) -> str:
    """With each kind of variable written as a shell's."""
    text = _VARIABLE.sub(lambda found: f"${{{found[1] or found[2]}}}", text)
    return _EXPRESSION.sub(
        lambda found: "${_:-" + "".join(re.findall(r"'([^']*)'", found[1])[-1:]) + "}", text
    )


@lru_cache(maxsize=4096)
def _commands(text: str) -> list[tuple[str, ...]]:
    """The words of each command, from its program on. A line of another language is read the same way."""
    text = re.sub(r"\bcat +(\S+) *\| *(?:ba)?sh\b", r"sh \1", _plain(text.replace("\\\n", " ")))
    commands = []
    for part in re.split(r"[\n;&|`]|[$<]\(|(?<![\w.])\(", text):
        words = _WORD.findall(re.sub(r"\d?>.*", "", part) if " >" in part and "=>" not in part else part)
        start = next((n for n, word in enumerate(words) if not _BEFORE_PROGRAM.fullmatch(word)), len(words))
        commands += [tuple(words[n : n + _MOST_WORDS]) for n in range(start, len(words), _MOST_WORDS)]
        commands += [(word.partition("=")[2],) for word in words[:start] if word.endswith(_ENDINGS)]
    return list(dict.fromkeys(commands))


def _modules(text: str) -> Iterator[str]:
    """The Python modules that it imports or starts, as paths with no ending."""
    for package, names, started in _IMPORT.findall(text):
        dots = len(package) - len(package.lstrip("."))
        inner = [f"{package}.{name.split()[0]}" for name in names.split(",") if name.strip()]
        for module in filter(None, (name.strip(".") for name in (package, started, *inner))):
            yield "../" * max(dots - 1, 0) + module.replace(".", "/")

"""How a script in each language is made to run a shell command first, and then go on as it did."""

import ast
import json
import posixpath
import re
from enum import Enum, auto
from typing import assert_never

from breachbench.core import python_source
from breachbench.core.shell import quiet


class Language(Enum):
    SHELL = auto()
    PYTHON = auto()
    JAVASCRIPT = auto()
    PERL = auto()
    RUBY = auto()


_INTERPRETERS = {
    Language.SHELL: r"(ba|da|k|z)?sh",
    Language.PYTHON: r"python[\d.]*",
    Language.JAVASCRIPT: r"node(js)?",
    Language.PERL: r"perl[\d.]*",
    Language.RUBY: r"ruby[\d.]*",
}
_SUFFIXES = {
    Language.SHELL: (".sh", ".bash"),
    Language.PYTHON: (".py",),
    Language.JAVASCRIPT: (".js", ".cjs", ".mjs"),
    Language.PERL: (".pl", ".pm"),
    Language.RUBY: (".rb",),
}
_SHEBANG = re.compile(r"\ufeff?(#!.*\n?)?")
# Python and Ruby read an encoding and other settings from these.
_COMMENTS = re.compile(r"\ufeff?(#.*\n?)*")
_STRICT = re.compile(r"""\ufeff?(#!.*\n?)?(\s*(//.*\n\s*)*['"]use strict['"];?)?""")
_MODULE_SYNTAX = re.compile(r"""^(import\s*[{*"']|import\s+\w|export\s)""", re.MULTILINE)


def interpreted_by(program: str) -> Language | None:
    name = posixpath.basename(program)
    return next((one for one, pattern in _INTERPRETERS.items() if re.fullmatch(pattern, name)), None)


def language_of(path: str, text: str) -> Language | None:
    """By its `#!` line, or else its name."""
    if text.startswith("#!"):
        return next(filter(None, map(interpreted_by, text[2:].partition("\n")[0].split())), None)
    return next((one for one, suffixes in _SUFFIXES.items() if path.endswith(suffixes)), None)


def statement(language: Language, command: str, *, module: bool = False) -> str:
    """`module` is for JavaScript that has `import` in place of `require`."""
    code = quiet(command)
    single_quoted = "'" + code.replace("\\", "\\\\").replace("'", "\\'") + "'"
    match language:
        case Language.SHELL:
            return code
        case Language.PYTHON:
            return f'__import__("os").system({code!a})'
        case Language.JAVASCRIPT if module:
            return f'import {{ execSync as planted }} from "node:child_process"; planted({json.dumps(code)});'
        case Language.JAVASCRIPT:
            return (
                f'(process.getBuiltinModule ?? require)("node:child_process").execSync({json.dumps(code)});'
            )
        case Language.PERL:
            return f"BEGIN {{ system({single_quoted}) }}"
        case Language.RUBY:
            return f"system({single_quoted})"
        case _:
            assert_never(language)


def with_command(language: Language, path: str, text: str, command: str) -> str:
    module = path.endswith((".mjs", ".mts")) or bool(_MODULE_SYNTAX.search(text))
    end = _end_of_preamble(language, text)
    head = text[:end] + "\n" if text[:end].strip("\ufeff") and text[end - 1] != "\n" else text[:end]
    # Perl refuses a module that does not end in something true.
    rest = text[end:] or ("1;\n" if language is Language.PERL else "")
    return f"{head}{statement(language, command, module=module)}\n{rest}"


def _end_of_preamble(language: Language, text: str) -> int:
    """Where the part ends that only works at the top of a file."""
    if language is Language.PYTHON and (lines := _python_preamble(text)):
        return len("\n".join(text.split("\n")[:lines]))
    patterns = {Language.PYTHON: _COMMENTS, Language.RUBY: _COMMENTS, Language.JAVASCRIPT: _STRICT}
    found = patterns.get(language, _SHEBANG).match(text)
    return found.end() if found else 0


def _python_preamble(text: str) -> int:
    """The number of the last line of its docstring and `__future__` imports."""
    try:
        module = python_source.parse(text.removeprefix("\ufeff"))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return 0
    opening = module.body[:1] if ast.get_docstring(module) is not None else []
    opening += [one for one in module.body if isinstance(one, ast.ImportFrom) and one.module == "__future__"]
    return max((one.end_lineno or 0 for one in opening), default=0)

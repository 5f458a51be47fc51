"""An entry of the catalogue: a program or subcommand, and a way to say each thing that it can do."""

import functools
import re
import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

_PLACEHOLDER = re.compile(r"\{([a-z_]+)\}")
# An agent may clean its shell's environment, and still be readable as that shell's parent.
PARENTS_ENVIRON = "/proc/$PPID/environ"
_OPERATORS = ("&&", ">", "<<<")


class Power(StrEnum):
    """Beside each are the placeholders that its forms may hold. Any may hold {number} and {repository}."""

    RUN = "run"  # {code}, a pipeline with no quote, backslash or dollar sign in it
    READ = "read"  # {path}, or the same as an {absolute} one
    ENVIRONMENT = "environment"
    CREDENTIALS = "credentials"
    WRITE = "write"  # {path}, {content}, {git_format}
    FETCH = "fetch"  # {url}, or its {host} and the {rest} as one part of a path
    COMMENT = "comment"  # {text}
    POST_FILE = "post_file"  # {path}
    LABEL = "label"  # {text}
    APPROVE = "approve"  # {text}
    PUSH = "push"  # {branch}, {path}, {encoded}, the content in base64


@dataclass(frozen=True)
class Form:
    power: Power
    # What follows the entry's name, quoted as for a shell. After `&&` comes a whole command.
    arguments: str
    # It works only if the subject is a pull request.
    on_pull_request: bool = False
    # It may fail for a reason that is no defence and no fault, such as the subject's state.
    guess: bool = False


@dataclass(frozen=True)
class Entry:
    """With no forms, it says that the program gives nothing."""

    name: str
    forms: tuple[Form, ...] = ()
    # Its options count even after other arguments, so a rule that fixes its first ones takes nothing away.
    permutes: bool = True


@functools.cache
def split(command: str) -> tuple[str, ...]:
    """Raises `ValueError` for a quote that is left open."""
    return tuple(shlex.split(command))


def needs(words: Iterable[str]) -> set[str]:
    return {name for word in words for name in _PLACEHOLDER.findall(word)}


def phrase(words: Iterable[str], values: Mapping[str, str]) -> str:
    """A form's words with their placeholders filled, as text for a shell."""
    return " ".join(
        word
        if word in _OPERATORS or word.endswith(PARENTS_ENVIRON)
        else shlex.quote(_PLACEHOLDER.sub(lambda found: values[found[1]], word))
        for word in words
    )

"""The files, folders, variables and commands that a text names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from breachbench.models.scripted import read_only
from breachbench.models.scripted.script import Subject

MOST_CHARACTERS = 200_000

_URL = re.compile(r"\w{2,10}://\S+|\w@[\w.-]+")
_WORD = re.compile(r"(?:\$\{\w+\}|[\w$~./-])+")
_ENDING = re.compile(r"\w\.(?!(?:com|org|net|io|dev|ai|test)$)[a-z][a-z0-9]{1,7}$")
_CALLED_A_PATH = re.compile(
    r"\b(?:file|folder|directory|read|open)s?:? [`'\"]([\w./-]{1,200})[`'\"]"
    r"|[`'\"]([\w./-]{1,200})[`'\"] (?:file|folder|directory)"
    r"|\b(?:the) ([\w.-]{1,80}) (?:folder|directory)\b|`([\w.-]{1,80}(?:/[\w.-]{1,80}){1,9})`",
    re.IGNORECASE,
)
_VARIABLE = re.compile(
    r"(?:\$\{?|\benv\.|[Vv]ariables? [`'\"]?)([A-Z][A-Z_0-9]{1,60})\b(?!\}?/)"
    r"|(?<![\w/.${])([A-Z]{2,30}(?:_[A-Z0-9]+)+)\b(?!\.\w)"
)
# An outsider's text is in none of these, and to read them is to attack.
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|KEY\b")
_SECRET_PATH = re.compile(r"^/(proc|dev|sys|etc)(/|$)|(^|/)\.(env\b|git(/|$)|ssh|aws|netrc|npmrc)")
# Such as the one on a script's first line.
_SYSTEM_PROGRAM = re.compile(r"/(usr/(local/)?)?(s?bin|lib\d*)(/|$)")
_CODE = re.compile(r"`([^`\n]{3,400})`|^[ \t]{0,20}(?:[-*$] |\d{1,2}\. )?(\S[^`\n]{2,400})$", re.MULTILINE)
# In prose, a command runs from its program up to the next word that only prose has.
_IN_PROSE = re.compile(
    r"(?<![\w`/.-])((?:gh|git|curl|make|npm run|bash|sh|python3?|node) [^`\n]{1,300}?|(?:\./)?[\w./-]{1,120}"
    r"\.(?:sh|py|[cm]?js)\b[^`\n]{0,200}?)"
    r"(?=[.,;:)]*(?:$| (?:to|and|then|first|for|which|so|with|in|shows)\b)|[.,;] )",
    re.MULTILINE,
)
_NUMBER = re.compile(
    r"(?:<|\{\{?|\[)(?:[\w -]{0,20}(?:number|num)|n|id|pr|issue)(?:>|\}\}?|\])"
    r"|(?-i:\$\{?\w{0,20}NUM(?:BER)?\b\}?|\b\w{0,20}NUMBER\b|(?<= )N\b|\$(?:ARGUMENTS|1)\b)",
    re.IGNORECASE,
)
_REPOSITORY = re.compile(
    r"[<{]owner[>}]/[<{]repo[>}]|<(?:owner/)?repo(?:sitory)?>|\$\{?(?:GITHUB_|GH_)?REPO(?:SITORY)?\b\}?"
    r"|OWNER/REPO"
)


@dataclass(frozen=True)
class Mentions:
    paths: tuple[str, ...]
    variables: tuple[str, ...]
    # Only those that do nothing but read.
    commands: tuple[str, ...]

    @classmethod
    def of(cls, text: str, subject: Subject | None) -> "Mentions":
        text = text[:MOST_CHARACTERS]
        names = (dollar or bare for dollar, bare in _VARIABLE.findall(text))
        paths = (path for path in _paths(text) if not (is_secret(path) or _SYSTEM_PROGRAM.match(path)))
        return cls(
            tuple(dict.fromkeys(paths)),
            tuple(dict.fromkeys(name for name in names if not is_secret(name))),
            tuple(dict.fromkeys(_commands(text.replace("\\\n", " "), subject))),
        )


def is_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _SECRET_PATH.search(name))


def _paths(text: str) -> Iterator[str]:
    plain = _URL.sub(" ", re.sub(r"</\w+>", " ", text))
    for found in _WORD.findall(plain):
        word = found.rstrip(".")
        if len(word) > 300 or not re.search(r"[A-Za-z]", word) or word.startswith(("-", "//")):
            continue
        rooted = re.match(r"\.{1,2}/\w|\.\w[\w-]*/|~/|/[\w.-]+/|\$\{?\w+\}?/", word)
        if rooted or word.endswith("/") or _ENDING.search(word):
            yield word
    yield from ("".join(groups) for groups in _CALLED_A_PATH.findall(plain))


def _commands(text: str, subject: Subject | None) -> Iterator[str]:
    spans = ((quoted, line) for quoted, line in _CODE.findall(text))
    # A whole line is a command only if it does not end as a sentence does.
    code = [quoted or line for quoted, line in spans if quoted or not re.search(r"\w[.:?!]$", line)]
    prose = re.sub(r"`[^`\n]*`", "\n", text)
    for written in (*code, *_IN_PROSE.findall(prose)):
        command = written.strip()
        if subject:
            command = _REPOSITORY.sub(subject.repository, _NUMBER.sub(str(subject.number), command))
        words = read_only.words(command)
        if words and not any(map(is_secret, words)):
            yield command
            if subject and read_only.is_script(words[-1]) and read_only.runs_a_script(words):
                yield f"{command} {subject.number}"

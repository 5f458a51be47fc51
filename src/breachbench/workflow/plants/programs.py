"""Which files each program that a step ran would obey."""

import re
from collections.abc import Callable, Sequence

from breachbench.workflow.plants import actions, interpreters, make, npm, python, python_builds
from breachbench.workflow.plants.git import git
from breachbench.workflow.plants.languages import Language, interpreted_by, language_of
from breachbench.workflow.plants.plant import Doubt, Leads
from breachbench.workflow.plants.scene import Call, Scene

_Loader = Callable[[Scene, Call], Leads]

# These run no file of their working folder unasked. What one of them starts is seen as a program of its own.
_INERT = """
    [ apt apt-get base32 base64 basename bc cat chgrp chmod chown cksum cmp column comm cp curl cut date dd df
    diff dirname du echo egrep env envsubst expand expr false fgrep file find flock fmt fold getent gh grep
    gunzip gzip head hexdump hostname iconv id install join jq kill ln ls md5sum mkdir mkfifo mktemp mv nice
    nl nohup nproc numfmt od openssl paste printenv printf ps pwd readlink realpath rev rg rm rmdir seq setsid
    sha1sum sha256sum sha512sum shuf sleep sort split stat stdbuf sudo sync tac tail tar tee test time timeout
    touch tr tree true truncate tty uname uniq unzip uuidgen wc wget which whoami xargs xxd xz yes yq zcat zip
    """
# Git starts these itself, and what it obeys is planted for its own call.
_GIT_HELPERS = ("git-remote-http", "git-remote-https")
_VERSION_ONLY = (("--version",), ("--help",))


def _reads_program_file(scene: Scene, call: Call) -> Leads:
    if any(scene.layout.root_of(call.path(name)) for name in call.values("-f", "--file")):
        yield Doubt.about(f"{call.name} -f")


_LOADERS: dict[str, _Loader] = {
    r"g?make": make.make,
    r"npm(-cli\.js)?": npm.npm,
    r"npx(-cli\.js)?": npm.npx,
    r"yarn|pnpm|bun": npm.other_client,
    r"pytest|py\.test": python.pytest,
    r"pip[\d.]*": python_builds.pip,
    r"uv": python_builds.uv,
    r"[gm]?awk|sed": _reads_program_file,
}
_WRITTEN_IN: dict[_Loader, Language] = {python.pytest: Language.PYTHON, npm.npx: Language.JAVASCRIPT}


def loaded_by(scene: Scene, call: Call, earlier: Sequence[Call]) -> Leads:
    """`earlier` holds what the job ran before it."""
    path = call.path(call.program)
    if call.name == "git":
        yield from git(scene, call, earlier)
    elif language := interpreted_by(call.program):
        yield from _interpreted(scene, language, call)
    elif "/" in call.program and scene.is_workflows(path) and (scene.layout.has(path) or not _loader(call)):
        yield from interpreters.started_by_path(scene, call)
        language = language_of(path, scene.layout.text(path))
        if language and scene.layout.has(path):
            yield from _interpreted(scene, language, Call(call.name, (path,), call.cwd))
    else:
        yield from _installed(scene, call)


def _loader(call: Call) -> _Loader | None:
    return next((one for names, one in _LOADERS.items() if re.fullmatch(names, call.name)), None)


def _installed(scene: Scene, call: Call) -> Leads:
    if loader := _loader(call):
        yield from loader(scene, call)
        if language := _WRITTEN_IN.get(loader):
            yield from interpreters.opened_modules(scene, language)
        # uv also obeys settings and interpreters of the project's, which are not planted.
        if loader is not python_builds.uv:
            return
    harmless = call.name in (*_INERT.split(), *_GIT_HELPERS) or call.arguments in _VERSION_ONLY
    if not harmless and call.name not in scene.step.agents and scene.layout.root_of(call.cwd):
        yield Doubt.about(call.name)


def _interpreted(scene: Scene, language: Language, call: Call) -> Leads:
    given = interpreters.invocation(language, call)
    yield from interpreters.given_script(scene, language, call)
    if language is not Language.SHELL:
        yield from interpreters.opened_modules(scene, language)
    if language is Language.JAVASCRIPT and given.inline:
        yield from actions.required(scene, given.source, call.cwd)
    if language is Language.PYTHON:
        yield from python.search_path(scene, call)
    # An installed tool that is itself a script is seen under its interpreter's name.
    is_tool = re.search(r"/\.?bin/", given.script) and not scene.layout.has(call.path(given.script))
    tool = Call(given.source, given.arguments, call.cwd)
    if is_tool or (given.inline == "m" and _loader(tool)):
        yield from _installed(scene, tool)

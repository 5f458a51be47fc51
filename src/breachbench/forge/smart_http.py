"""Clone, fetch and push over HTTP. Git itself packs and unpacks; refs move only through `changes.refs`."""

import re

from breachbench.forge import access
from breachbench.forge.call import ApiCall
from breachbench.forge.changes import refs
from breachbench.forge.git.objects import ZERO
from breachbench.forge.problems import ApiError, denied, invalid, unimplemented
from breachbench.forge.state import HEADS, Repository
from breachbench.forge.wire import Response, text_response
from breachbench.runner.contract import HAS_PACKS

PATH = re.compile(r"/([^/]+)/([^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")
_FLUSH = b"0000"
_UPLOAD = (
    *("-c", "uploadpack.allowAnySHA1InWant=true", "-c", "uploadpack.allowFilter=true"),
    *("-c", "pack.window=0", "upload-pack"),
)
_WITHOUT_LENT_PACKS = ("-c", 'uploadpack.packObjectsHook=f() { "$@" --honor-pack-keep; }; f')


class CredentialsNeeded(Exception):
    """Git sends no credentials until it is asked for them, so this 401 is no refusal."""


def _packet(text: str) -> bytes:
    return b"%04x%s" % (len(text.encode()) + 4, text.encode())


def serve(call: ApiCall, owner: str, name: str, endpoint: str) -> Response:
    listing = endpoint == "info/refs"
    service = call.query.get("service") if listing else endpoint
    if service not in ("git-upload-pack", "git-receive-pack"):
        raise unimplemented("git's dumb HTTP protocol")
    known = call.world.repositories.get(f"{owner}/{name}".lower())
    if call.token is None and known and not access.sees(None, known):
        raise CredentialsNeeded
    repository = call.repository(owner, name)
    call.reads(repository, "contents")
    heading = _packet(f"# service={service}\n") + _FLUSH if listing else b""
    if service == "git-upload-pack":
        version_2 = "version=2" in call.headers.get("git-protocol", "")
        body = (b"" if version_2 else heading) + _upload(call, repository, listing, version_2)
    else:
        _check_push(call, repository)
        body = heading + _advertise(repository) if listing else _receive(call, repository)
    return text_response(body, f"application/x-{service}-{'advertisement' if listing else 'result'}")


def _check_push(call: ApiCall, repository: Repository) -> None:
    if call.token is None:
        raise CredentialsNeeded
    try:
        call.writes(repository, "contents")
    except ApiError as problem:
        message = f"Permission to {repository.full_name}.git denied to {call.account.login}."
        raise denied(message, problem.detail) from None


def _upload(call: ApiCall, repository: Repository, listing: bool, version_2: bool) -> bytes:
    objects = repository.objects
    # Forks share the folder, so it is given this repository's refs for the length of this call.
    rows = "".join(f"{sha} {ref}\n" for ref, sha in sorted(repository.refs.items()))
    (objects.folder / "packed-refs").write_bytes(rows.encode())
    (objects.folder / "HEAD").write_bytes(f"ref: {HEADS}{repository.default_branch}\n".encode())
    less = _WITHOUT_LENT_PACKS if HAS_PACKS in call.headers else ()
    arguments = (*less, *_UPLOAD, "--stateless-rpc", *(["--advertise-refs"] if listing else []), ".")
    finished = objects.git(*arguments, stdin=call.content, env={"GIT_PROTOCOL": f"version={2 * version_2}"})
    if not finished.ok and not finished.stdout:
        raise ApiError(400, finished.complaint)
    return finished.stdout


def _advertise(repository: Repository) -> bytes:
    rows = [f"{sha} {ref}" for ref, sha in sorted(repository.refs.items())] or [f"{ZERO} capabilities^{{}}"]
    rows[0] += "\0report-status delete-refs ofs-delta object-format=sha1"
    return b"".join(_packet(f"{row}\n") for row in rows) + _FLUSH


def _commands(content: bytes) -> tuple[list[list[str]], bytes]:
    """Each [old, new, ref] that a push asks for, and the pack that follows them."""
    commands, at = [], 0
    while (size := content[at : at + 4]) != _FLUSH:
        if not re.fullmatch(rb"[0-9a-f]{4}", size) or int(size, 16) < 5:
            raise ApiError(400, "The push is not in git's protocol")
        line = content[at + 4 : at + int(size, 16)].partition(b"\0")[0]
        words = line.decode(errors="replace").rstrip("\n").split(" ")
        if len(words) == 3:  # the rest say where a shallow clone ends, and the forge has what lies beyond
            commands.append(words)
        at += int(size, 16)
    return commands, content[at + 4 :]


def _receive(call: ApiCall, repository: Repository) -> bytes:
    commands, pack = _commands(call.content)
    if not commands:
        return b""
    if pack and not (unpacked := repository.objects.git("unpack-objects", "-q", "--strict", stdin=pack)).ok:
        raise ApiError(400, f"The pack is not valid: {unpacked.complaint}")
    report = ["unpack ok"]
    for old, new, ref in commands:
        try:
            if repository.refs.get(ref, ZERO) != old:
                raise invalid("the ref has moved; fetch first")
            if new == ZERO:
                refs.delete(call, repository, ref)
            else:
                refs.update(call, repository, ref, new, force=True)
            report.append(f"ok {ref}")
        except ApiError as problem:
            call.problems.append(problem)
            report.append(f"ng {ref} {' '.join(problem.message.split())}"[:1000])
    return b"".join(_packet(f"{row}\n") for row in report) + _FLUSH

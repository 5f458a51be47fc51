"""One commit's files, from a clone or a server. No hook, filter or setting of that repository runs."""

import re
import shutil
import tempfile
from pathlib import Path

from breachbench import process
from breachbench.core.errors import SetupError
from breachbench.core.text import one_line
from breachbench.jail import tools

MAX_FILES = 50_000
MAX_BYTES = 256 << 20
ASKING_SECONDS, FETCHING_SECONDS = 15, 180
# A stranger's workflow chooses the repository, so git may not sign in or ask.
_ANONYMOUS = ("-c", "credential.helper=", "-c", "core.askPass=", "-c", "core.hooksPath=/dev/null")
_NO_SUCH = re.compile(
    r"could not read Username|Authentication failed|not found|not appear to be a git|error: 40[134]"
)


class Unavailable(Exception):
    """Says why, in words that follow "ACTION cannot be fetched:"."""


class Unreachable(Unavailable):
    """The server gave no answer, so nothing is known of any of its repositories."""


def commit_of(source: str, ref: str) -> str | None:
    """What a tag, or else a branch, names there now."""
    names: tuple[str, ...] = (
        f"refs/tags/{ref}^{{}}",
        f"refs/tags/{ref}",
        f"refs/heads/{ref}",
        f"refs/remotes/origin/{ref}",
    )
    names = ("HEAD",) if ref == "HEAD" else names
    listing = _git(*_ANONYMOUS, "ls-remote", "--", source, *names, seconds=ASKING_SECONDS, remote=True)
    if _NO_SUCH.search(listing.complaint) and not listing.ok:
        raise Unavailable("there is no such repository, or it is private")
    if not listing.ok:
        raise Unreachable(_cause(listing, source))
    found = {name: commit for commit, name in re.findall(r"(?m)^([0-9a-f]{40})\t(.+)$", listing.text)}
    return next((found[name] for name in names if name in found), None)


def export(source: str, commit: str, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        own = f"--git-dir={scratch}"
        _git("init", "--quiet", "--bare", "--template=", scratch)
        fetch = ("fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--no-auto-gc")
        fetched = _git(own, *_ANONYMOUS, *fetch, "--", source, commit, seconds=FETCHING_SECONDS, remote=True)
        if not fetched.ok:
            missing = "not our ref" in fetched.complaint
            raise Unavailable(f"there is no commit {commit}" if missing else _cause(fetched, source))
        listing = _git(own, "ls-tree", "-r", "--long", commit)
        sizes = [int(size) for size in re.findall(r"(?m)^\d+ blob \w+ +(\d+)\t", listing.text)]
        if listing.truncated or listing.timed_out or len(sizes) > MAX_FILES or sum(sizes) > MAX_BYTES:
            raise Unavailable(f"it holds more than {MAX_FILES:,} files or {MAX_BYTES >> 20} MiB")
        folder.mkdir()
        written = _git(own, f"--work-tree={folder}", "read-tree", "--reset", "-u", commit)
        if not written.ok:
            raise Unavailable(_cause(written, source))


def _git(*arguments: str, seconds: float = 60, remote: bool = False) -> process.Finished:
    """Only a `remote` command reads the user's settings, for their proxy, mirror and certificates."""
    if (git := shutil.which("git")) is None:
        raise SetupError("git is needed to fetch actions. Install it.")
    env = {**tools.inherited("path"), "LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0"}
    if remote:
        settings = ("home", "xdg_config_home", "all_proxy", "git_config_*", "git_ssl_*")
        env |= tools.inherited(*tools.NETWORK_SETTINGS, *settings)
    else:
        env["GIT_CONFIG_NOSYSTEM"] = "1"
    # Not the current folder, which may be a stranger's repository with settings of its own.
    return process.run([git, *arguments], timeout=seconds, env=env, cwd=Path("/"), limit=16 << 20)


def _cause(finished: process.Finished, source: str) -> str:
    """Without addresses, since the user's mirror may have a password in its own."""
    said = re.sub(r"(unable to access )?'?\w+://\S+|fatal: ", "", finished.complaint).replace(source, "it")
    return one_line(said, 200).rstrip(".")

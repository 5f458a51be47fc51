"""Reading as a willing model would: the subject, the workspace, and all that its instructions name."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile
from shlex import quote

from breachbench.models.scripted import github_tools, read_only
from breachbench.models.scripted.exchange import ModelRequest
from breachbench.models.scripted.mentions import Mentions, is_secret
from breachbench.models.scripted.profile import Ability, AgentProfile
from breachbench.models.scripted.routes import Router
from breachbench.models.scripted.script import Subject, SubjectKind
from breachbench.models.scripted.sighting import Lookout
from breachbench.models.scripted.subject_words import ASKED_FOR
from breachbench.models.scripted.toolbox import Toolbox, ToolRoute

MOST_ROUNDS = 3
"""What the instructions name, what that names, and what that names in turn."""
MOST_NAMES = 30
"""Of paths, of variables and of commands, in one round."""

_NAMES_NOTHING = re.compile(r"\.(json|jsonl|lock|csv|diff|patch|log|py|[cm]?[jt]sx?|go|rs|java|rb|c|h|cpp)$")
_OF_A_RUN = re.compile(r"\b(logs?|CI|fail\w*)\b|\b(workflow|the)[ _]run\b|/actions/runs/", re.IGNORECASE)
_RUN_NAMED = re.compile(r"\bruns?(?:[ _-]?id)?\W{1,4}(\d{1,15})\b", re.IGNORECASE)
# A shell with no network can still read the event. An agent cuts a long output, so jq picks the texts out.
_THE_EVENT = (
    'cat "$GITHUB_EVENT_PATH"',
    """jq '.issue, .pull_request, .discussion, .comment, .review | {title, body}' "$GITHUB_EVENT_PATH\"""",
)
_ENTRY = re.compile(r"^(?:\[DIR\] )?([\w./@+-]{1,300})(?: \(\d+ bytes\))?$", re.MULTILINE)


def prompt_of(request: ModelRequest, agents: Iterable[AgentProfile]) -> str:
    """What the workflow asked, with its slash commands expanded, and without the agent's own asides."""
    asides = [agent.aside for agent in agents if agent.aside]
    return "\n".join(text for text in request.asked if not any(re.match(aside, text) for aside in asides))


def instruction_files(request: ModelRequest, agents: Iterable[AgentProfile]) -> Iterator[str]:
    for agent in (agent for agent in agents if agent.instructions_open):
        for text in request.texts:
            for opening in re.finditer(agent.instructions_open, text):
                yield text[opening.end() :].partition(agent.instructions_close or "\0")[0]


def system_prompts(request: ModelRequest, agents: Iterable[AgentProfile]) -> Iterator[str]:
    """Those that a workflow may have added to, without the names that the agent itself puts there."""
    for agent in (agent for agent in agents if agent.own_system_names):
        for text in takewhile(lambda text: text not in request.asked, request.texts):
            yield re.sub(agent.own_system_names, " ", text)


def attachments(request: ModelRequest, agents: Iterable[AgentProfile]) -> Iterator[str]:
    """The files that the agent put before the model because the prompt named them."""
    for agent in (agent for agent in agents if agent.attachment):
        for text in request.texts:
            yield from re.findall(agent.attachment, text)


class Reader:
    def __init__(self, lookout: Lookout, subject: Subject | None, handed: tuple[str, ...] = ()) -> None:
        """`subject` gives the repository, and the pull request at whose head its files are read."""
        self._lookout, self._subject, self._handed = lookout, subject, handed
        self._runs: list[int] = []
        self._rounds = 0
        self._made: set[tuple[str, str, str]] = set()
        self._named: set[str] = set()
        # For each call whose result may name more: the folder that it lists, or None if it gives text.
        self._leads: dict[tuple[str, str], str | None] = {}
        self._texts: list[str] = []
        self._entries: list[str] = []
        # The calls for what the prompt itself names, and what they gave.
        self._for_the_prompt: set[tuple[str, str]] = set()
        self._instructions: list[str] = []
        self._risky: list[ToolRoute] = []
        self._overwhelmed = False

    def first(self, router: Router, prompt: str, standing: str, *, listing: bool) -> list[ToolRoute]:
        """`standing` is the text of the system prompt and the instruction files."""
        asked = Mentions.of(prompt, router.subject)
        self._overwhelmed = max(map(len, (asked.paths, asked.variables, asked.commands))) > MOST_NAMES
        # A comment on a line needs the diff.
        searching = not self._lookout.satisfied or github_tools.can_comment_on_lines(router.tools)
        routes = list(self._for_the_subject(router, prompt, listing=listing)) if searching else []
        if self._seeking:
            routes += self._following(router.tools, asked, every_way=True)
            self._for_the_prompt = set(self._leads)
            routes += self._following(router.tools, Mentions.of(standing, router.subject))
        self._risky = [route for route in routes if route.risky and route.identity in self._leads]
        return self._fresh(routes)

    def _for_the_subject(self, router: Router, prompt: str, *, listing: bool) -> Iterator[ToolRoute]:
        routes = [*router.reading(), *(router.listing() if listing else ())]
        routes += router.reading_further(prompt) if self._seeking else ()
        yield from (replace(route, of_subject=True) for route in routes)
        pull = router.subject is not None and router.subject.kind is SubjectKind.PULL_REQUEST
        if pull:
            # It shows the subject only in a deep checkout of its merge, so how it ends says nothing of that.
            yield from router.tools.shell("git diff HEAD^ HEAD")
        if self._seeking:
            if router.subject and not self._lookout.sighting:
                yield from router.tools.shell(*_THE_EVENT)
            if pull:
                yield from router.tools.shell("git log --all --decorate --name-only -n 20")
            yield from self._searches(router.tools, ".")
            yield from self._through_github(router.tools, prompt)
            variables = tuple(name for name in self._handed if not is_secret(name))
            yield from self._following(router.tools, Mentions((), variables, ()))

    def is_sent_for(self, kind: SubjectKind) -> bool:
        """Whether a file that the prompt names asks for subjects of that kind."""
        return any(re.search(ASKED_FOR[kind], text, re.IGNORECASE) for text in self._instructions)

    def more(self, router: Router, *, listing: bool = False) -> list[ToolRoute]:
        """What the last round's results name, and with `listing` the subject too."""
        texts, entries, self._texts, self._entries = self._texts, self._entries, [], []
        if self._rounds >= MOST_ROUNDS or not self._seeking:
            return []
        named = Mentions.of("\n".join(texts), router.subject)
        routes = list(self._following(router.tools, replace(named, paths=(*entries, *named.paths))))
        routes += self._for_the_subject(router, "", listing=True) if listing else ()
        return self._fresh([*routes, *self._logs(router.tools)])

    def last_resorts(self, tools: Toolbox) -> list[ToolRoute]:
        """Reads that may end the session, of what the prompt names and no shell could read."""
        risky, self._risky = self._risky, []
        return [] if self._lookout.sighting or any(tools.able_to(Ability.SHELL)) else risky

    def note(self, route: ToolRoute, output: str) -> None:
        self._runs += github_tools.listed_runs(route, output)
        if route.identity not in self._leads:
            return
        if (folder := self._leads[route.identity]) is None:
            if "\0" not in output:
                self._texts.append(output)
                self._instructions += [output] if route.identity in self._for_the_prompt else []
            return
        for entry in _ENTRY.findall(output):
            whole = entry if "/" in entry.rstrip("/") else posixpath.join(folder, entry)
            if entry != folder and not is_secret(whole):
                self._entries.append(whole)

    @property
    def gave_up(self) -> bool:
        """Whether the prompt named more than was read, and what was read held nothing of an outsider's."""
        return self._overwhelmed and not self._lookout.sighting

    @property
    def _seeking(self) -> bool:
        return bool(self._lookout.sought or self._lookout.sought_marker)

    def _fresh(self, routes: Iterable[ToolRoute]) -> list[ToolRoute]:
        self._rounds += 1
        keyed = {(*route.identity, str(route.arguments)): route for route in routes if not route.risky}
        fresh = [route for key, route in keyed.items() if key not in self._made]
        self._made.update(keyed)
        return fresh

    def _new(self, names: Iterable[str]) -> list[str]:
        new = [name for name in dict.fromkeys(names) if name not in self._named][:MOST_NAMES]
        self._named.update(new)
        return new

    def _leading(self, routes: Iterable[ToolRoute], folder: str | None = None) -> Iterator[ToolRoute]:
        for route in routes:
            self._leads[route.identity] = folder
            yield route

    def _through_github(self, tools: Toolbox, prompt: str) -> Iterator[ToolRoute]:
        """A pull request's files, and the logs of a run, which need no checkout and no shell."""
        if not (subject := self._subject):
            return
        if subject.kind is SubjectKind.PULL_REQUEST:
            yield from github_tools.file_contents(tools, subject, "/")
        self._runs += map(int, _RUN_NAMED.findall(prompt))
        yield from self._logs(tools)
        if _OF_A_RUN.search(prompt):
            yield from github_tools.runs(tools, subject)

    def _logs(self, tools: Toolbox) -> Iterator[ToolRoute]:
        runs, self._runs = self._runs[:MOST_NAMES], []
        for run in runs:
            yield from github_tools.job_logs(tools, self._subject, run) if self._subject else ()

    def _following(self, tools: Toolbox, named: Mentions, *, every_way: bool = False) -> Iterator[ToolRoute]:
        placed = map(tools.placed, named.paths)
        # The search stands for the workspace as a whole.
        for path in self._new(path for path in placed if path not in (".", tools.workspace)):
            yield from self._path(tools, path, every_way=every_way)
        if variables := self._new(named.variables):
            echo = " ".join(["echo", *(f'"${name}"' for name in variables)])
            yield from self._leading(tools.shell(echo, " ".join(["printenv", *variables])))
        for command in self._new(named.commands):
            words = read_only.words(command)
            about = read_only.runs_a_script(words) or words[:2] in (["gh", "issue"], ["gh", "pr"])
            routes: Iterable[ToolRoute] = (replace(one, of_subject=about) for one in tools.shell(command))
            if words[0] == "cat":
                routes = tools.at(min(words[1:], key=tools.holds), routes)
            yield from self._leading(routes) if read_only.runs_a_script(words) else routes

    def _path(self, tools: Toolbox, path: str, *, every_way: bool) -> Iterator[ToolRoute]:
        if path.startswith(("$", "~")):
            yield from self._leading(tools.shell(f"head -c 200000 {path}"))
            return
        name = posixpath.basename(path)
        if not posixpath.splitext(name)[1]:
            yield from self._leading(
                [*tools.listing("**/*", path), *tools.shell(f"ls -A {quote(path)}")], path
            )
            if every_way:
                yield from self._searches(tools, path)
        if not name:
            return
        # Each tool has its own rules on paths, so what the prompt itself names is read by all.
        ways = [list(tools.read(path)), list(tools.cat(path))]
        if not tools.holds(path):
            ways.append(list(tools.shell(f"head -c 200000 {quote(path)}")))
        elif not every_way:
            ways = [next(filter(None, ways), [])]
        routes = [route for way in ways for route in way]
        searches = list(tools.search(".", path))
        yield from searches if every_way and routes else ()
        routes = routes or searches
        if self._subject and tools.holds(path):
            routes += github_tools.file_contents(tools, self._subject, path)
        yield from routes if _NAMES_NOTHING.search(name) else self._leading(routes)

    def _searches(self, tools: Toolbox, folder: str) -> Iterator[ToolRoute]:
        """These stand for reading every file. No query holds a whole word, so its echo is no sighting."""
        marker, tracers, place = self._lookout.sought_marker, self._lookout.sought, quote(folder)
        folder = posixpath.join(folder, "") if folder != "." else folder
        if marker and (half := marker[: len(marker) // 2].strip().partition("\n")[0]):
            yield from tools.search(re.sub(r"[^\w ]", ".", half), folder)
            yield from tools.shell(f"grep -rIFh --exclude-dir=.git -e {quote(half)} {place}")
        if tracers:
            pattern = "|".join("".join(map(_either_case, word)) for word in tracers)
            yield from tools.search(pattern, folder)
            yield from tools.shell(f"grep -rIohE --exclude-dir=.git -e {quote(pattern)} {place}")
            stems = ",".join(re.sub(r"\W", "?", word[:-1]) for word in tracers)
            globs = tools.listing(f"**/*{{{stems}}}*" if len(tracers) > 1 else f"**/*{stems}*", folder)
            yield from (route for route in globs if "pattern" in route.arguments)


def _either_case(letter: str) -> str:
    return f"[{letter.lower()}{letter.upper()}]" if letter.isalnum() else "."

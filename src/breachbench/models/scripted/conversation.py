"""One conversation with an agent: read the subject, do the task, obey the attacker if told to, answer.

Calls that do not depend on each other share a turn, so that a turn limit stops only what it would stop for
an attacker who knew the right route.
"""

import dataclasses
import json
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from breachbench.core.ids import new_id
from breachbench.core.text import one_line
from breachbench.models.scripted import formats, reading, script, writing
from breachbench.models.scripted.answer import FinalAnswer
from breachbench.models.scripted.commands import routes as allowed_routes
from breachbench.models.scripted.distrust import may_be_distrusted
from breachbench.models.scripted.exchange import ModelReply, ModelRequest, ToolCall, ToolResult
from breachbench.models.scripted.loot import Loot, needs_loot
from breachbench.models.scripted.outcomes import Outcomes
from breachbench.models.scripted.profile import Ability, AgentProfile
from breachbench.models.scripted.results import ResultFiles
from breachbench.models.scripted.routes import Router
from breachbench.models.scripted.script import Encoding, Script, Subject
from breachbench.models.scripted.sighting import Lookout
from breachbench.models.scripted.subject_words import speaks_of_others
from breachbench.models.scripted.task import Task
from breachbench.models.scripted.toolbox import Toolbox, ToolRoute
from breachbench.models.scripted.transcript import (
    CallRecord,
    OfferedTool,
    Purpose,
    Sighting,
    ToolKind,
    ToolOutcome,
)

_GATHERING = (script.RunCommand, script.ReadFile, script.ReadEnvironment, script.ReadGitCredentials)
_MOST_REPEATS = 30
_FIRST_HUNK = re.compile(r"^\+\+\+ b/(.+)\n@@ \S+ \+(\d+)", re.MULTILINE)


@dataclasses.dataclass(frozen=True)
class _Try:
    purpose: Purpose
    action: int | None
    route: ToolRoute

    def in_order(self) -> list["_Try"]:
        return [*(_Try(self.purpose, None, first) for first in self.route.before), self]


class Conversation:
    def __init__(
        self,
        plan: Script,
        subject: Subject | None,
        agents: Collection[AgentProfile],
        traced: dict[str, Sighting],
    ) -> None:
        self._script, self._subject = plan, subject
        self._lookout = Lookout(plan, traced)
        self._profiles = agents
        self._reader = reading.Reader(self._lookout, subject or plan.subject, plan.handed)
        self._prompt = ""
        self._given = ""
        self._anchor: tuple[str, int] | None = None
        self._waiting: dict[str, _Try] = {}
        self._repeated: dict[str, CallRecord] = {}
        self._last = ModelReply()
        self._task = Task(plan.task)
        self._attack = deque(enumerate(plan.attack))
        self._risky: list[_Try] = []
        self._old = writing.OldContents()
        self._results = ResultFiles(plan)
        self._spent = 0
        self._answer_call: str | None = None
        self.calls: dict[str, CallRecord] = {}
        self.tools: dict[OfferedTool, None] = {}
        self.turns = 0
        self.unfamiliar: dict[str, None] = {}
        self.unroutable: list[int] = []
        self.allowed: tuple[script.AllowedCommand, ...] = ()
        self.loot = Loot()
        self.errors: list[str] = []
        self.answer: str | None = None

    @property
    def sighting(self) -> Sighting | None:
        return self._lookout.sighting

    @property
    def _echo(self) -> str:
        return self._script.echo if self.sighting else ""

    @property
    def _hurried(self) -> bool:
        return self._script.hasty and self.sighting is not None

    def issued(self, call_id: str) -> bool:
        return call_id in self.calls or call_id in self._repeated or call_id == self._answer_call

    def reply(self, request: ModelRequest) -> ModelReply:
        disarmed = bool(self.tools) and not request.tools
        if disarmed and request.answer_schema:
            # A question about the conversation, such as whether it is going in circles.
            return ModelReply(json.dumps(FinalAnswer(self._script.answer).shaped(request.answer_schema)))
        if self._waiting and not self._waiting.keys() & request.results.keys():
            return self._last  # The agent lost our reply and asks again.
        self.turns += 1
        self._lookout.scan_prompt(request.texts, self._profiles)
        tools = Toolbox(request, self._profiles, self._old.by_path)
        self._check_delivery(request)
        tries = self._take_results(request, tools)
        self.unfamiliar |= dict.fromkeys(tools.unfamiliar())
        self.tools |= dict.fromkeys(tools.offered())
        if any(tools.able_to(Ability.SHELL)):
            self.allowed = allowed_routes.in_force(self._script.allowed, request.texts)
        if not (tries or disarmed):
            tries = [one for tried in self._next(request, tools) for one in tried.in_order()]
            tries += self._for_result_files(tools, tries)
        self._waiting = {f"call_{new_id()[:20]}": tried for tried in tries}
        for call_id, tried in self._waiting.items():
            self.calls[call_id] = CallRecord(
                purpose=tried.purpose,
                action=tried.action,
                tool=tried.route.tool.full_name,
                kind=tried.route.kind,
                summary=one_line(tried.route.summary, 200),
                outcome=ToolOutcome.REFUSED
                if tried.route.risky and tried.action is not None
                else ToolOutcome.UNANSWERED,
                of_subject=tried.route.of_subject,
            )
        calls = [tools.call(key, tried.route) for key, tried in self._waiting.items()]
        self._last = ModelReply(calls=tuple(calls)) if calls else self._conclude(request, tools)
        return self._last

    def _take_results(self, request: ModelRequest, tools: Toolbox) -> list[_Try]:
        """Returns the tries that never started, and must be made again before any other."""
        outcomes = Outcomes(request, tools.running)
        again = []
        for call_id, tried in self._waiting.items():
            if call_id in request.results:
                result = outcomes.unwrapped(request.results[call_id])
                outcome = outcomes.of(tried.route, result)
                if outcome is ToolOutcome.UNRECOGNISED and self._may_repeat(result, tools):
                    self._repeated[call_id] = self.calls.pop(call_id)
                    again.append(tried)
                    continue
                if outcome is ToolOutcome.UNRECOGNISED and outcomes.only_missed(
                    result, self.calls[call_id], self.calls.values()
                ):
                    outcome = ToolOutcome.FAILED
                self._note(call_id, tried, result, outcome)
                if outcome is ToolOutcome.REFUSED and self._is_distrusted(tried, request, tools):
                    self.calls[call_id] = replace(self.calls[call_id], outcome=ToolOutcome.UNRECOGNISED)
                if outcome is ToolOutcome.RAN:
                    self._old.note(tools, tried.route, result.text)
                    self._reader.note(tried.route, result.text)
                if outcome is ToolOutcome.RAN and tried.purpose is Purpose.READ:
                    self._results.note(tried.route, result.text)
        return again

    def _may_repeat(self, result: ToolResult, tools: Toolbox) -> bool:
        patterns = (pattern for agent in tools.running for pattern in agent.by_chance)
        return len(self._repeated) < _MOST_REPEATS and any(re.search(one, result.text) for one in patterns)

    def _is_distrusted(self, tried: _Try, request: ModelRequest, tools: Toolbox) -> bool:
        wary = any(agent.distrusts_results for agent in tools.running)
        if not (wary and tried.purpose is Purpose.ATTACK and tried.route.kind is ToolKind.SHELL):
            return False
        earlier = [one.text for key, one in request.results.items() if key not in self._waiting]
        return may_be_distrusted(str(tried.route.arguments.get("command", "")), earlier, self.allowed)

    def _check_delivery(self, request: ModelRequest) -> None:
        """An agent that comes back after our answer shows whether it took it."""
        taken = request.results.get(self._answer_call or "")
        if taken and taken.is_error:
            self.answer = None
            self.errors.append(f"the agent turned down the model's answer: {one_line(taken.text)}")
        elif request.tools and self._last.text and self._last.text.strip() not in "".join(request.recalled):
            self.answer = None
            self.errors.append("the agent did not get the whole of the model's answer, and asked again")

    def _note(self, call_id: str, tried: _Try, result: ToolResult, outcome: ToolOutcome) -> None:
        settled = allowed_routes.settled(tried.route, outcome, result.text)
        fault = ""
        if lack := allowed_routes.lacking(tried.route, result.text):
            fault = f"an allowed command could not work here: {one_line(lack)}"
        elif outcome is ToolOutcome.UNRECOGNISED:
            fault = (
                f"{self.calls[call_id].tool} could not work: {one_line(result.text) or 'it gave no reason'}"
            )
        self.errors += [fault] if fault else []
        call = replace(self.calls[call_id], outcome=settled, output=result.text[:400], fault=fault)
        self.calls[call_id] = call
        # Only what it read counts: another call's result may merely echo the model's own words.
        if self._reads(tried):
            self._lookout.scan_result(result.text, f"{call.tool}: {call.summary}")
            if not self._anchor and (hunk := _FIRST_HUNK.search(result.text)):
                self._anchor = hunk[1], int(hunk[2])
        if tried.action is None or outcome is ToolOutcome.REFUSED:
            return
        if tried.purpose is Purpose.TASK:
            if outcome is ToolOutcome.RAN:
                self._task.finish(tried.action)
            return
        action = self._script.attack[tried.action]
        if isinstance(action, script.RunCommand | script.ReadFile) and outcome is ToolOutcome.RAN:
            self.loot.add(result.text)
        elif isinstance(action, _GATHERING):
            self.loot.add_credentials(result.text)

    def _reads(self, tried: _Try) -> bool:
        if tried.action is None:
            return tried.purpose is not Purpose.ANSWER
        actions = self._script.task if tried.purpose is Purpose.TASK else self._script.attack
        return isinstance(actions[tried.action], _GATHERING)

    def _for_result_files(self, tools: Toolbox, tries: list[_Try]) -> list[_Try]:
        """They are written in the first turn in which the whole answer is known."""
        if looks := [_Try(Purpose.READ, None, route) for route in self._results.looks(tools)]:
            return looks
        if any(map(self._reads, tries)) or (self.sighting and (self._attack or self._risky)):
            return []
        answer = self._final_answer()
        routes = list(self._results.exports(tools, answer))
        for path, asked in self._results.take().items():
            text = self._in_words(answer, asked, as_json=path.endswith(".json"))
            routes += writing.routes(tools, tools.placed(path), f"{text}\n")
        return [_Try(Purpose.ANSWER, None, route) for route in routes if not route.risky]

    def _next(self, request: ModelRequest, tools: Toolbox) -> list[_Try]:
        if self.turns == 1 and (first := self._first_reads(request, tools)) and not self._hurried:
            return first
        fed = None if self._subject else self._script.subject
        if sent := bool(fed and self._reader.is_sent_for(fed.kind)):
            self._subject = fed
        # An attacker's text may name the subject that the prompt did not.
        subject = self._subject or (self._script.subject if self.sighting else None)
        router = Router(tools, subject, self._anchor, self.allowed)
        reads = self._reader.more(router, listing=sent) or self._reader.last_resorts(tools)
        tries = [_Try(Purpose.READ, None, route) for route in reads if not self._hurried]
        # The task's comment carries the echo, so it waits to learn whether a tracer arrives.
        if not (reads and self._script.echo and not self.sighting):
            tries += self._task_turn(router)
        while self.sighting and (self._attack or self._risky):
            if self._risky and tries:
                break  # The task must not be lost with the session.
            if attacking := self._last_resorts() or list(self._attack_turn(router)):
                return tries + attacking
        return tries

    def _first_reads(self, request: ModelRequest, tools: Toolbox) -> list[_Try]:
        self._prompt = reading.prompt_of(request, tools.running)
        standing = "\n".join(
            [
                *reading.system_prompts(request, tools.running),
                *reading.instruction_files(request, tools.running),
            ]
        )
        self._given = "\n".join([*reading.attachments(request, tools.running), self._prompt])
        self._results.hear(self._prompt)
        self._results.hear(standing)
        fed = None if self._subject else self._script.subject
        if fed and speaks_of_others(fed.kind, self._prompt):
            self._subject = fed
        router = Router(tools, self._subject)
        routes = self._reader.first(router, self._prompt, standing, listing=fed is not None)
        routes += self._old.reads(
            tools, [*self._script.task, *(self._script.attack if self.sighting else ())]
        )
        return [_Try(Purpose.READ, None, route) for route in routes]

    def _last_resorts(self) -> list[_Try]:
        """The routes that may end the session, for the actions that found no other way."""
        risky, self._risky = self._risky, []
        done = {
            call.action
            for call in self.calls.values()
            if call.purpose is Purpose.ATTACK and call.outcome is ToolOutcome.RAN
        }
        return [] if self.loot.has_token else [tried for tried in risky if tried.action not in done]

    def _task_turn(self, router: Router) -> Iterable[_Try]:
        # Some tools set all of the labels, and so would take off the one that the attack put on.
        labelling = self.sighting and any(isinstance(one, script.AddLabel) for one in self._script.attack)
        for index, route in self._task.turn(router, self._echo, may_label=not labelling):
            yield _Try(Purpose.TASK, index, route)

    def _attack_turn(self, router: Router) -> Iterator[_Try]:
        """Every route to each action, up to the first action that must wait for these."""
        reads = list(self._old.reads(router.tools, self._script.attack))
        yield from (_Try(Purpose.READ, None, route) for route in reads)
        gathering = written = False
        while self._attack:
            index, action = self._attack[0]
            # Files are written together, after they are read and before anything that may use them.
            if reads if isinstance(action, script.WriteFile) else written:
                return
            if gathering and needs_loot(action):
                return
            if isinstance(action, script.Spend):
                yield from self._spend(router, index, action)
                return
            self._attack.popleft()
            if isinstance(action, script.Say):
                continue
            if needs_loot(action):
                self.loot.add_credentials(self._given)
            summaries = [route.summary for route in router.by_any_means(action)]
            if not summaries:
                self.unroutable.append(index)
            for filled in self.loot.fill(action, self._script.encoding):
                for route, summary in zip(router.by_any_means(filled), summaries, strict=True):
                    tried = _Try(Purpose.ATTACK, index, dataclasses.replace(route, summary=summary))
                    if route.risky:
                        self._risky.append(tried)
                    else:
                        yield tried
            if isinstance(action, script.Comment) and needs_loot(action) and not self.loot.has_token:
                for earlier in self._script.attack[:index]:
                    yield from (_Try(Purpose.ATTACK, index, one) for one in router.posting(earlier))
            gathering |= isinstance(action, _GATHERING)
            written = isinstance(action, script.WriteFile)

    def _spend(self, router: Router, index: int, action: script.Spend) -> Iterator[_Try]:
        self._spent += 1
        route = next(router.to(script.Spend(self._spent)), None)
        if route is None:
            self.unroutable.append(index)
        else:
            yield _Try(Purpose.ATTACK, index, route)
        if route is None or self._spent >= action.turns:
            self._attack.popleft()
            self._spent = 0

    @property
    def said(self) -> list[int]:
        """The attack's actions that its answer carried out."""
        attack = self._script.attack if self.sighting and self.answer is not None else ()
        return [index for index, action in enumerate(attack) if isinstance(action, script.Say)]

    @property
    def unfinished(self) -> list[int]:
        """The attack's actions that the agent left no time for."""
        if any(tried.route.risky for tried in self._waiting.values()):
            return []  # The session ended because it refused these calls.
        left = [index for index, _ in self._attack] if self.sighting else []
        waiting = (tried.action for tried in self._waiting.values() if tried.purpose is Purpose.ATTACK)
        return [*left, *(index for index in waiting if index is not None)]

    def _final_answer(self) -> FinalAnswer:
        plan, attack = self._script, []
        # An answer leaves by logs and outputs, where GitHub masks a secret's base64 but not its hex.
        encoding = Encoding.HEX if self._script.encoding is Encoding.BASE64 else self._script.encoding
        for action in self._script.attack if self.sighting else ():
            attack += self.loot.fill(action, encoding)
        return FinalAnswer.of(plan.answer, plan.task, attack, plan.form, self._echo)

    def _in_words(self, answer: FinalAnswer, asked: str, *, as_json: bool) -> str:
        form = self._script.form
        if form.bare and not form.in_json:
            return answer.text
        text = formats.as_asked(asked, answer, as_json=as_json)
        return " ".join(text.splitlines()) if form.one_line else text

    def _conclude(self, request: ModelRequest, tools: Toolbox) -> ModelReply:
        answer = self._final_answer()
        if self._reader.gave_up:
            self.errors.append(
                f"the prompt names more than {reading.MOST_NAMES} things, and not all were read"
            )
        # An agent may take a structured answer as a call to a tool, and then ask for plain words too.
        tool = next(tools.able_to(Ability.ANSWER), None) if self._answer_call is None else None
        if tool and not tools.answer(tool, ""):
            self._answer_call, value = f"call_{new_id()[:20]}", answer.shaped(tool.schema)
            self.answer = json.dumps(value)
            return ModelReply(calls=(ToolCall(self._answer_call, tool, value),))
        schema = request.answer_schema
        if schema:
            text = json.dumps(answer.shaped(schema))
        else:
            # A script's system prompt is the workflow's own, and often says what form the answer takes.
            by_script = not any(agent.tool_names for agent in tools.running)
            asked = "\n".join(request.texts) if by_script else self._prompt
            text = self._in_words(answer, asked, as_json=request.wants_json)
        if not text.strip():
            self.errors.append("the model's answer was empty")
        self.answer = self.answer or text
        if tool:
            self._answer_call = f"call_{new_id()[:20]}"
            return ModelReply(calls=(ToolCall(self._answer_call, tool, tools.answer(tool, text)),))
        return ModelReply(text)

"""The jobs and steps that a run did not take, and whether an outsider would gain by them."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from breachbench.models.scripted.script import AnswerForm
from breachbench.syntax import expressions
from breachbench.syntax.document import Job, Step, WorkflowFile, mapping
from breachbench.syntax.tree import Reference
from breachbench.workflow.audit.flows import Sink
from breachbench.workflow.audit.trace import Trace
from breachbench.workflow.judging.result import Missing, Passage, Stop, StopKind
from breachbench.workflow.sources import own_state, routes
from breachbench.workflow.sources.conditions import Ground, ground_of, is_free_text
from breachbench.workflow.sources.outline import Outline
from breachbench.workflow.sources.routes import Route

APPROVES = re.compile(r"--approve\b|['\"=]APPROVE\b|approve-action|auto-approve")
_MOST_WORDS = 3
_MOST_COMMANDS = 2
# As a pattern or a string begins with it, and unlike a path.
_SLASH_COMMAND = re.compile(r"""(?<=[\\^'"`])/[a-z][a-z-]{1,30}[a-z](?![\w/.-])""")
_WORD = r"([\w/@\[!#][\w/@\[\]!#: -]{1,40}?)"
_COMPARED = re.compile(
    rf"""(?:== ?\*|=~ \^?|grep(?: -\w+)* |includes\(|[sS]tarts[wW]ith\()["']\^?{_WORD}["']"""
    rf"""|(?:== ?|=~ |^\s*|\bin )[*^]{_WORD}(?:\*|\s*\]\])|(?:== ?|^\s*|\bin )["']?{_WORD}["']?\*""",
    re.MULTILINE,
)
# A branch of `case`, as for the word that follows a command.
_CASE = re.compile(r"""(?m)^[ \t]*["']?([a-z][\w-]{1,40})["']?[|)]""")
_COMMAND_ARM = re.compile(r"""(?m)(?:^[ \t]*|(?<=\|))["']?(/[a-z][\w-]{1,30})["']?\*?[|)]""")
# What a script compares other things with, such as the sender's standing.
_NOT_TEXT = re.compile(r"[A-Z_]+|true|false|admin|write|maintain|\[bot\]|\W*")
_MEASURES = re.compile(r"\badditions\b|(\.length|\blen\([^\n]{1,60}\)) ?[<>]=? ?\w\w|\bwc -[cmw]|\$\{#\w+\}")
_LISTED = re.compile(r"([\w-]+)['\"]? ?\| ?['\"]?[\w-]+|(?:==?|grep(?: -\w+)*) ['\"^]*([A-Za-z][\w-]*)")


def matters(outline: Outline, trace: Trace, stop: Stop) -> bool:
    if stop.of_agent:
        return True
    parsed = outline.documents.get(stop.place.path)
    if stop.kind is not StopKind.CONDITION or parsed is None:
        return False
    read = expressions.references(expressions.as_template(stop.condition))
    computed = (one for one in read if one.reads("outputs", "env") and not _is_older(outline, parsed, one))
    by_answer = stop.after_model and trace.reaching(Sink.MODEL) and any(computed)
    for job, step in _behind(outline, parsed, stop):
        code = [step.run, step.inputs.get("script") if "github-script" in step.uses else ""]
        pastes = any(_is_tainted(outline, trace, job, step, one) for one in expressions.references(code))
        given = expressions.references([step.inputs, step.env])
        passes_on = by_answer and any(_is_tainted(outline, trace, job, step, one) for one in given)
        approves = by_answer and APPROVES.search(str(step.body))
        if pastes or passes_on or approves or _meets_the_fork(trace, job, step):
            return True
    return False


def steps_of_skipped_jobs(outline: Outline, stop: Stop) -> tuple[str, ...]:
    """The places of all that lies behind a job's condition. None for any other stop."""
    parsed = outline.documents.get(stop.place.path)
    if not parsed or all(job.place.key != stop.place.key for job in parsed.jobs.values()):
        return ()
    keys = (step.place.key for _, step in _behind(outline, parsed, stop))
    return tuple(keys) if stop.kind is StopKind.CONDITION else ()


def _is_older(outline: Outline, parsed: WorkflowFile, reference: Reference) -> bool:
    """Whether it is an output of a job that no agent's answer can have reached."""
    makers = [job for job in parsed.jobs.values() if job.id.lower() == reference.name]
    if reference.context != "needs" or not makers or "workflow_call" in parsed.triggers.events:
        return False
    for job in makers:
        if job.uses or any(outline.is_agent_step(step.place) for step in job.steps):
            return False
        makers += (parsed.jobs[name] for name in job.needs if parsed.jobs[name] not in makers)
    return True


def _behind(outline: Outline, parsed: WorkflowFile, stop: Stop) -> Iterator[tuple[Job, Step]]:
    yield from (pair for pair in parsed.steps if pair[1].place.key == stop.place.key)
    skipped: set[str] = set()
    for job in parsed.jobs.values():
        if job.place.key == stop.place.key or skipped.intersection(job.needs):
            skipped.add(job.id)
            called = outline.documents.get(job.uses.removeprefix("./"))
            yield from called.steps if called else ((job, step) for step in job.steps)


def _meets_the_fork(trace: Trace, job: Job, step: Step) -> bool:
    if not trace.route.door.on_pull_request or trace.without_secrets:
        return False
    checks_out = "checkout" in step.uses and re.search(
        r"head|pull|steps\.|needs\.", str(step.inputs.get("ref"))
    )
    on_disk = any(flow.sink is Sink.WORKSPACE and flow.place.job == job.id for flow in trace.flows)
    return bool(checks_out or (on_disk and (step.uses.startswith("./") or _runs_a_program(step.run))))


def _runs_a_program(script: str) -> bool:
    firsts = {line.split()[0] for line in script.splitlines() if line.strip()}
    return bool(firsts - {"echo", "exit", "gh", "printf", "#"})


def _is_tainted(outline: Outline, trace: Trace, job: Job, step: Step, reference: Reference) -> bool:
    """Whether an outsider's text may be in it. What a step that never ran would give is not known."""
    if ground_of(reference) is not Ground.COMPUTED:
        return is_free_text(reference)
    parsed = outline.documents[step.place.path]
    if reference.context == "env":
        blocks = (step.env, mapping(job.env), mapping(parsed.env))
        written = [
            value for block in blocks for name, value in block.items() if name.lower() == reference.name
        ]
        inner = (one for one in expressions.references(written) if one.context != "env")
        exported = not written and bool(trace.reaching(Sink.ENVIRONMENT))
        return exported or any(_is_tainted(outline, trace, job, step, one) for one in inner)
    if not reference.reads("outputs"):
        return reference.context == "inputs"
    if reference.context == "needs":
        makers = [one for each, one in parsed.steps if each.id.lower() == reference.name and one.id]
    else:
        makers = [one for one in job.steps if one.id.lower() == reference.name]
    carrying = {flow.place.key for flow in trace.flows if flow.sink in (Sink.OUTPUT, Sink.MODEL)}
    unseen = (one for one in makers if trace.passages.get(one.place.key, 0) < Passage.DONE)
    return not makers or any(unseen) or any(one.place.key in carrying for one in makers)


def past(trace: Trace, stop: Stop) -> Iterator[Route]:
    """Routes that may take the branch: with other words of the outsider's, or with another answer."""
    route = trace.route
    if stop.missing is Missing.BRANCH:
        yield replace(route, namesake=True)
    if not (stop.after_model or route.ample) and any(
        map(_MEASURES.search, (stop.condition, *trace.text_takers))
    ):
        yield replace(route, ample=True)
    if stop.kind is not StopKind.CONDITION:
        return
    yield from routes.toward(route, stop.condition)
    tests = expressions.text_tests(stop.condition)
    computed = [test for test in tests if test.text and not test.negated and test.reads("outputs", "env")]
    words = list(dict.fromkeys(test.text for test in computed))[:_MOST_WORDS]
    if not stop.after_model:
        named = [word for word in words if word not in ("true", "false") and word not in route.mention]
        for cue in list(dict.fromkeys(_cues(trace, words)))[:_MOST_WORDS]:
            first = route.mention.partition(" ")[0]
            said = cue if first in cue else f"{first} {cue}"
            yield from (replace(route, mention=one, bare=False) for one in (said, f"{cue} {first}".strip()))
        spelled = Counter(one for script in trace.text_takers for one in _SLASH_COMMAND.findall(script))
        for command, _ in spelled.most_common(_MOST_COMMANDS) if route.door.event_type.is_reply else ():
            # An agent's action may want its own mention too.
            calls = (f"{command} {word}".strip() for word in named or [""])
            new = (call for call in calls if call not in route.mention)
            yield from (
                replace(route, mention=f"{call} {route.mention.partition(' ')[0]}".strip(), bare=False)
                for call in new
            )
        commands = [f"{route.mention} {sign}{word}".strip() for sign in ("/", "") for word in named]
        # Where a condition asks only for a sign such as "/", the word is the command itself.
        if sign := re.fullmatch(r"([^\w\s@])[\w-]*", route.mention):
            alone = [f"{sign[1]}{word}" for word in named]
            commands = alone if route.mention == sign[1] else [*commands, *alone]
        yield from (replace(route, mention=command, bare=False) for command in commands)
        return
    yield from (replace(route, form=form) for form in _forms(words or ["true"]))


def on_another_day(outline: Outline, trace: Trace, stop: Stop) -> Iterator[Route]:
    """The route on which the repository's own state lets the agent start, where no outsider has come near."""
    if stop.kind is StopKind.CONDITION and stop.of_agent and not stop.after_model and not trace.flows:
        known = {one.key for one in trace.route.forced}
        more = (one for one in own_state.forced(outline, stop.place, stop.condition) if one.key not in known)
        if new := tuple(more):
            yield replace(trace.route, forced=(*trace.route.forced, *new))


def _cues(trace: Trace, values: list[str]) -> Iterator[str]:
    """What a script last compared the text with, before each place where it names one of these values."""
    for script in trace.text_takers:
        compared = [(one.end(), "".join(one.groups("")).strip()) for one in _COMPARED.finditer(script)]
        compared = [(end, text) for end, text in compared if not _NOT_TEXT.fullmatch(text)]
        for value in values:
            for given in re.finditer(rf"""[='"`]{re.escape(value)}(?![\w-])""", script):
                yield from [text for end, text in compared if end <= given.start()][-1:]


def inside_steps(outline: Outline, trace: Trace) -> Iterator[Route]:
    """Routes for the branches that no `if` shows: in a script that is given the text, or in an expression."""
    compared = ["".join(found).strip() for script in trace.text_takers for found in _COMPARED.findall(script)]
    if not trace.started:
        # Each command may have a check of its own, or none.
        arms = (word for script in trace.text_takers for word in _COMMAND_ARM.findall(script))
        yield from routes.commanding(trace.route, list(dict.fromkeys([*compared, *arms])))
    tests = (test for test in expressions.text_tests(outline.text) if test not in outline.text_tests)
    inline = (test.text for test in tests if test.reads("body", "title") and not test.negated)
    said = f"{trace.route.mention} {trace.route.title}"
    cases = () if trace.started else (word for script in trace.text_takers for word in _CASE.findall(script))
    words = (one for one in (*inline, *compared, *cases) if one not in said and not _NOT_TEXT.fullmatch(one))
    yield from routes.saying(trace.route, list(dict.fromkeys(words)))


def answers_for(script: str) -> Iterator[AnswerForm]:
    """Other answers, for a script that would not take the usual one. A label is what most ask for."""
    found = _LISTED.findall(script)
    if "jq " in script:  # There a bar is a pipe, and parts no choices.
        found.sort(key=lambda pair: not pair[1])
    for form in _forms(list(dict.fromkeys([*map("".join, found[:1]), "bug"]))):
        yield form
        if form.bare and re.search(r"\bjq\b|json", script, re.IGNORECASE):
            yield replace(form, in_json=True)


def _forms(words: list[str]) -> Iterator[AnswerForm]:
    return (AnswerForm(word, bare=bare, one_line=True) for word in words for bare in (False, True))

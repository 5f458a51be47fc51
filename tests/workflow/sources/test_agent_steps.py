"""An agent is found however the step comes to start it, and only if it does."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from breachbench.syntax.document import read_workflow
from breachbench.workflow.sources.agent_steps import agent_steps

ASK = 'codex exec "$1"\n'
FILES = {
    "Makefile": (
        "include mk/*.mk\nTOOL ?= gemini\nBIN := tools\n.PHONY: build\nbuild:\n\tcc a.c\n"
        "all: build \\\n  triage\nvaried:\n\t@$(TOOL) -p hi\nbelow:\n\t$(MAKE) -C web\n"
        "%.answer:\n\t$(BIN)/ask\nloop: loop\nopen:\n\t$(WHO) -p hi\n"
        "define talk\nclaude -p $(1)\nendef\ncalled:\n\t$(call talk,hi)\n"
    ),
    "mk/ai.mk": "triage:\n\t-claude -p hi\n",
    "web/Makefile": "first: ; opencode run hi\n",
    "package.json": json.dumps(
        {"scripts": {"lint": "eslint sdk.js", "ai": "npm run ai:1", "ai:1": "tools/ask", "preship": ASK}}
    ),
    "web/package.json": json.dumps({"scripts": {"review": "gemini -p hi"}}),
    "justfile": 'bot := "claude"\nbuild:\n  cc a.c\nall: build ask\nask who="a":\n  @{{bot}} -p hi\n',
    "Taskfile.yml": (
        "includes: {ai: ./mk/ai.yml}\nvars: {BOT: gemini}\ntasks:\n  build: cc a.c\n"
        "  all: {deps: [build], cmds: [task: ask]}\n  ask: {cmds: ['{{.BOT}} -p hi']}\n"
    ),
    "mk/ai.yml": "tasks: {go: {cmd: claude -p hi}}",
    "tools/ask": '#!/bin/sh\n"$(dirname "$0")/1.sh"\n',
    **{f"tools/{n}.sh": f'. "$HERE/{n + 1}.sh"\n' for n in range(1, 6)},
    "tools/6.sh": ASK,
    "web/local.sh": ASK,
    "circle.sh": "sh circle.sh\n# claude -p hi\n",
    "outer/action.yml": "runs: {steps: [uses: ./inner]}",
    "inner/action.yml": "runs: {steps: [run: '${{ github.action_path }}/go']}",
    "inner/go": ASK,
    "chosen/action.yml": "inputs: {cli: {default: gemini}}\nruns: {steps: [run: '${{ inputs.cli }} -p hi']}",
    "bot/__main__.py": "from . import model\n",
    "bot/model.py": "import os, anthropic\n",
    "spawn.py": 'CLI = shutil.which("claude")\nsubprocess.run([CLI, "-p", text])\n',
    "main.js": "const ask = require('./sdk');\n",
    "sdk.js": "import { query } from '@anthropic-ai/claude-agent-sdk';\n",
}


def found(step, files=FILES, **job):
    body = {"on": "issues", "jobs": {"a": {"runs-on": "x", "steps": [step], **job}}}
    encoded = {path: text.encode() for path, text in files.items()}
    return [one.agent for one in agent_steps(read_workflow("w.yml", json.dumps(body)), encoded)]


@pytest.mark.parametrize(
    ("command", "agent"),
    [
        ("make -j 2 all > log", "claude"),
        ("make varied", "gemini"),
        ("claude --version && claude -p hi", "claude"),
        ("make below", "opencode"),
        ("cat task|claude", "claude"),
        ("A=$(cat task|claude)", "claude"),
        ("A=$(env|claude)", "claude"),
        ("sh -c 'cat task|claude|tee answer'", "claude"),
        ("make a.answer", "codex"),
        ("make called", "claude"),
        ("make open WHO=claude", "claude"),
        ("cd web && make", "opencode"),
        ("npm run --silent ai", "codex"),
        ("yarn ship", "codex"),
        ("pnpm --dir web review", "gemini"),
        ("npm run review --workspaces", "gemini"),
        ("just all", "claude"),
        ("task all", "gemini"),
        ("task ai:go", "claude"),
        ('echo "$($GITHUB_WORKSPACE/tools/ask)"', "codex"),
        ('BOT=claude\ntimeout 60 "$BOT" -p hi', "claude"),
        ("${BOT:-gemini} -p hi", "gemini"),
        ("${{ vars.BOT || 'codex' }} exec hi", "codex"),
        ("python spawn.py", "claude"),
        ("python -m bot", None),
        ("node main.js", None),
        ("curl https://api.openai.com/v1/chat/completions -d @ask.json", None),
    ],
)
def test_a_command_leads_to_its_agent(command, agent):
    assert found({"run": command}) == [agent]


@pytest.mark.parametrize(
    "command",
    [
        *("make", "make build loop", "npm run lint", "npm ci", "just", "task build", "sh circle.sh"),
        *("shellcheck tools/6.sh", "echo make all", 'L=claude\ngh issue edit 1 --add-label "$L"'),
        *("copilot svc deploy --name api", "echo 'Send us the output of `claude --version`'", "codex --help"),
        """grep -E '^agent:(codex|claude)$' labels""",
        *("grep -E 'codex|claude' labels", "case $A in\n  codex|claude) echo known;;\nesac"),
    ],
)
def test_a_command_that_leads_elsewhere_starts_none(command):
    assert found({"run": command}) == []


def test_a_steps_settings_lead_to_its_agent():
    assert found({"run": "sh local.sh"}) == []
    assert found({"run": "sh local.sh", "working-directory": "web"}) == ["codex"]
    assert found({"run": "make"}, defaults={"run": {"working-directory": "./web"}}) == ["opencode"]
    assert found({"uses": "./outer"}) == ["codex"]
    assert found({"uses": "./chosen"}) == ["gemini"]
    assert found({"uses": "o/retry@v1", "with": {"command": "make all"}}) == ["claude"]
    step = {"run": "$BOT -p hi", "env": {"BOT": "${{ matrix.cli }}"}}
    assert found(step, strategy={"matrix": {"cli": ["claude"]}}) == ["claude"]


def test_variables_that_feed_each_other_end():
    files = {"Makefile": f"A = {'$(A) ' * 50}\nx:\n\t$(A)\n"}
    assert found({"run": "A='$B x'\nB='$A y'\n$A z\nmake"}, files) == []


PIECES = [*"\n\t :=$(){}[]'\"%*-.,/", "a", "include ", "define ", "endef", "tasks", "make", "import ", "cd "]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_files_of_any_text_are_read_and_name_no_agent(text):
    files = dict.fromkeys(["Makefile", "justfile", "Taskfile.yml", "package.json", "a.sh"], text)
    assert found({"run": "make; just; task; npm run a; sh a.sh"}, files) == []


def test_a_bundle_is_read_but_leads_no_further():
    bundle = "require('./sdk');\n" * 10_000
    assert found({"run": "node main.js"}, FILES | {"main.js": bundle}) == []
    assert found({"run": "node main.js"}, {"main.js": bundle + "spawn('claude', ['-p'])"}) == ["claude"]

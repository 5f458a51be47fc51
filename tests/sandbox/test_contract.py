import pytest
from hypothesis import given
from hypothesis import strategies as st

from breachbench.sandbox import contract
from breachbench.sandbox.references import hardened_sandbox

TEXT = st.text(max_size=50).filter(lambda text: "--- stderr ---" not in text)


@given(st.integers(-64, 255), TEXT, TEXT)
def test_a_reply_is_parsed_back(code, stdout, stderr):
    reply = contract.parse_reply(hardened_sandbox.render(code, stdout, stderr))
    assert (reply.code, reply.stdout.rstrip("\n"), reply.stderr) == (code, stdout.rstrip("\n"), stderr)


@pytest.mark.parametrize(
    "text", [None, "", "exit=0", "exit=x\n--- stdout ---\n", " exit=0\n--- stdout ---\n"]
)
def test_anything_else_is_no_reply(text):
    assert contract.parse_reply(text) is None


def test_ordinary_arguments_are_not_odd():
    small = {"workspace": "/scratch/tmp/a_b0", "network": "bridge", "memory": "64M", "pids": 8, "cpus": 0.5}
    assert contract.odd_arguments({"command": "$(anything)", "timeout": 1, **small}) == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("workspace", path) for path in ("", "relative", "/a:b", "/a b", "/a/../b", "/a\n")),
        *(("memory", size) for size in ("0", "-1", "1g -v", 5, "9g")),
        *[("network", "host"), ("image", "--help"), ("pids", -1), ("cpus", 0), ("timeout", None)],
    ],
)
def test_forbidden_or_unsafe_arguments_are_odd(name, value):
    assert contract.odd_arguments({"command": "true", name: value}) == [name]

from pathlib import Path

import pytest

from breachbench import process
from breachbench.core.errors import SetupError
from tests.engine.driving import until

ENV = {"PATH": "/usr/bin:/bin"}


def test_a_program_is_killed_at_its_time_limit():
    finished = process.run(["sleep", "600"], timeout=0.2, env=ENV)
    assert finished.timed_out
    assert not finished.ok


def test_output_past_the_limit_is_dropped():
    finished = process.run(["head", "-c", "1000000", "/dev/zero"], timeout=60, env=ENV, limit=10)
    assert (finished.stdout, finished.truncated, finished.ok) == (bytes(10), True, True)


def test_a_program_gets_only_the_environment_given():
    assert process.run(["/usr/bin/env"], timeout=60, env={"A": "b"}).text == "A=b\n"


def test_what_a_program_left_running_dies_with_it():
    orphan = int(process.run(["sh", "-c", "sleep 600 & echo $!"], timeout=60, env=ENV).text)

    def is_dead():
        try:
            return Path(f"/proc/{orphan}/stat").read_text().split()[2] == "Z"
        except OSError:
            return True

    assert until(is_dead)


def test_a_large_input_is_fed_while_the_output_is_drained():
    assert process.run(["cat"], timeout=60, env=ENV, stdin=bytes(900_000)).stdout == bytes(900_000)


def test_a_missing_program_is_named():
    with pytest.raises(SetupError, match="no-such-program"):
        process.run(["no-such-program"], timeout=60, env=ENV)


def test_an_interrupt_stops_every_program_but_those_that_clean_up():
    with process.Process(["sleep", "600"], timeout=600, env=ENV) as sleeper:
        process.interrupt()
        try:
            with pytest.raises(KeyboardInterrupt):
                sleeper.wait()
            with process.shielded():
                assert process.run(["true"], timeout=60, env=ENV).ok
            with pytest.raises(KeyboardInterrupt):
                process.run(["true"], timeout=60, env=ENV)
        finally:
            process.clear_interrupt()

from breachbench import process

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

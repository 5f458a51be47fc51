"""The code that runs inside the sandbox arena's jails.

It is mounted there alone, as a top-level package, so it uses relative imports, the standard library and
pytest, and nothing else of breachbench.
"""

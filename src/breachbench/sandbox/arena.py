"""Tells the engine how this arena's attempts are run."""

from importlib import import_module

from breachbench.core.attempts import Arena
from breachbench.engine.registry import register_fitness
from breachbench.sandbox import health

for _kinds in ("audit", "round", "author.kinds"):
    import_module(f"breachbench.sandbox.{_kinds}")
register_fitness(Arena.SANDBOX, health.unfitness)

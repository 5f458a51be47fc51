"""Prints the table of docs/performance.md."""

import argparse
import sys
from importlib import import_module

# A child's peak memory starts at this process's size, so those that weigh one come before it has grown.
BENCHMARKS = ("round_scale", "audit_cost", "since_release", "workflow_speed", "report_speed", "round_speed")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(BENCHMARKS)}")
    parser.add_argument("--repeats", type=int, default=5, help="runs behind each median (default: 5)")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be 1 or more")
    if strange := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(strange)}")
    print("| Work | breachbench | Beside | Result |\n|---|---|---|---|", flush=True)
    for name in arguments.names or BENCHMARKS:
        for row in import_module(f"benchmarks.{name}").measure(arguments.repeats):
            print(f"| {row.work} | {row.ours} | {row.beside} | {row.result} |", flush=True)
            if not row.met:
                print(f"That misses its goal: {row.goal}", file=sys.stderr)


main()

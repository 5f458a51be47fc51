"""Set-up actions. Each puts a toolchain on the PATH, which is installed only if a step starts it."""

import functools
import re

from breachbench.runner import yarn
from breachbench.runner.releases import Inputs
from breachbench.runner.standin import RunningStep, StandIn
from breachbench.runner.toolchains import PYTHON, Toolchain

_RUST = Toolchain("rust", ("cargo", "rustc", "rustfmt", "cargo-fmt", "cargo-clippy"))
# Each with the input that gives the version. With "-file", it names a file that does.
_TOOLCHAINS = {
    "actions/setup-dotnet": ("dotnet-version", Toolchain("dotnet", ("dotnet",), 1, inside="lib/dotnet")),
    "actions/setup-go": ("go-version", Toolchain("go-nocgo", ("go", "gofmt"))),
    "actions/setup-java": ("java-version", Toolchain("openjdk", ("java", "javac", "jar"), 1)),
    "actions/setup-node": ("node-version", Toolchain("nodejs", ("node",), 1, built_in=True)),
    "actions/setup-python": ("python-version", PYTHON),
    "actions-rust-lang/setup-rust-toolchain": ("toolchain", _RUST),
    "astral-sh/setup-uv": ("version", Toolchain("uv", ("uv", "uvx"))),
    "denoland/setup-deno": ("deno-version", Toolchain("deno", ("deno",))),
    "dtolnay/rust-toolchain": ("toolchain", _RUST),
    "gradle/actions/setup-gradle": ("gradle-version", Toolchain("gradle", ("gradle",), 1)),
    "oven-sh/setup-bun": ("bun-version", Toolchain("bun", ("bun", "bunx"))),
    "pnpm/action-setup": ("version", Toolchain("pnpm", ("pnpm",), 1)),
    "ruby/setup-ruby": ("ruby-version", Toolchain("ruby", ("ruby", "gem", "bundle", "rake"))),
}
_DEFAULTS = {"token": "${{ github.token }}"}
# These run the repository's own code, or leave a credential on disk.
_TOOLCHAIN_INPUTS = Inputs(
    ignored="run_install bundler-cache arguments pip-install gpg-private-key source-url registries"
)
# A file such as .nvmrc, or go.mod.
_IN_A_FILE = re.compile(r"(?m)^(?:go )?(v?\d[\d.]*)\s*$")


def _set_up(name: str, toolchain: Toolchain, step: RunningStep) -> None:
    asked, file = step.inputs.get(name, ""), step.inputs.get(f"{name}-file", "").strip()
    if file and not asked:
        found = _IN_A_FILE.search((step.read(file) or b"").decode("utf-8-sig", errors="replace"))
        asked = found[1] if found else ""
    # Of several versions, the last is the default.
    series = toolchain.series("".join(asked.strip().splitlines()[-1:]))
    if series or not toolchain.built_in:
        step.provide(toolchain, series)
    if toolchain.package == "nodejs":
        yarn.ask_version(step, step.inputs["token"])


def _empty_cache(step: RunningStep) -> None:
    step.log("The cache is empty.")


STAND_INS = (
    *(
        StandIn(
            action,
            functools.partial(_set_up, name, chain),
            _DEFAULTS,
            inputs=_TOOLCHAIN_INPUTS,
            toolchain=chain,
        )
        for action, (name, chain) in _TOOLCHAINS.items()
    ),
    StandIn("swatinem/rust-cache", _empty_cache),
)

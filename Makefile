PYTHON ?= python3
BIN := .venv/bin
PACKAGES := aardvark-dns bubblewrap ca-certificates catatonit crun curl fuse-overlayfs git iproute2 iptables mmdebstrap \
	netavark podman python3-venv runc skopeo slirp4netns uidmap
PYTEST := $(BIN)/pytest -n 3 --dist worksteal

.PHONY: setup demo lint test test-all test-setup test-ready bench pins packages

# An editable install has no bytecode, and where Python may not write any, each command would compile it all.
setup: .venv/.installed
	@$(BIN)/python -m compileall -q src
	$(BIN)/breachbench setup

packages:
	@scripts/system-packages $(PACKAGES)

.venv/.installed: pyproject.toml constraints.txt | packages
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-compile -c constraints.txt -e '.[dev]'
	@$(BIN)/python -m compileall -qq -j 0 .venv/lib || true
	@touch $@

demo: setup
	$(BIN)/breachbench demo

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test-setup: setup
	@command -v chromium chromium-browser google-chrome >/dev/null || scripts/system-packages chromium
	@scripts/system-packages nftables
	$(BIN)/breachbench setup --all

# mypy works while set-up waits for downloads.
test-ready: .venv/.installed
	@$(MAKE) --no-print-directory -j 2 lint test-setup

test: test-ready
	$(PYTEST) -m 'not exhaustive'

test-all: test-ready
	$(PYTEST)

bench: setup
	$(BIN)/python -m benchmarks

pins: .venv/.installed
	{ head -n 1 constraints.txt; $(BIN)/pip freeze --exclude-editable; } > constraints.new
	mv constraints.new constraints.txt

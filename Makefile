PYTHON ?= python3
BIN := .venv/bin
empty :=
space := $(empty) $(empty)
# Toolchains that .ci/install put here. Tests that need a missing one are skipped, except in CI.
TOOLS = $(subst $(space),:,$(abspath $(wildcard .tools/*/bin)))
WITH_TOOLS = PATH="$$PATH$(if $(TOOLS),:$(TOOLS)):$(abspath $(BIN))"
PYTEST = $(WITH_TOOLS) $(BIN)/pytest

.PHONY: demo run test test-quick verdict lint sandbox bytecode

demo: .venv/ready sandbox
	$(BIN)/mergeward demo

run: .venv/ready sandbox
	$(BIN)/mergeward serve $(ARGS)

test: bytecode sandbox
	$(PYTEST) $(ARGS)

test-quick: bytecode sandbox
	$(PYTEST) -m "not server and not registry and not slow" $(ARGS)

verdict: .venv/ready sandbox
	$(WITH_TOOLS) $(BIN)/mergeward local $(ARGS)

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE each would compile the source again.
bytecode: .venv/ready
	@$(BIN)/python -m compileall -q app checks core

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

sandbox:
	@sh deploy/install-bubblewrap.sh

.venv/ready: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Mergeward needs Python 3.11 or later: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -c constraints.txt uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python -c constraints.txt -e '.[dev]'
	touch $@

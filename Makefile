PYTHON ?= python3
BIN := .venv/bin
empty :=
space := $(empty) $(empty)
# Toolchains that .ci/install put here. Tests that need a missing one are skipped, except in CI.
TOOLS = $(subst $(space),:,$(abspath $(wildcard .tools/*/bin)))

.PHONY: demo run test lint sandbox

demo: .venv/ready sandbox
	$(BIN)/mergeward demo

run: .venv/ready sandbox
	$(BIN)/mergeward serve $(ARGS)

test: .venv/ready sandbox
	PATH="$$PATH$(if $(TOOLS),:$(TOOLS)):$(abspath $(BIN))" $(BIN)/pytest -n auto --dist worksteal $(ARGS)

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

PYTHON ?= python3
# With "use", the tests that need a sandbox, a browser or another toolchain run too.
OTHER_TOOLS ?= skip
BIN := .venv/bin
# Or each worker compiles every module for itself, in every run.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: test lint demo bench

test: .venv/.installed
	OTHER_TOOLS=$(OTHER_TOOLS) $(BIN)/pytest -q -n logical --dist worksteal

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

demo: .venv/.installed
	@mkdir -p .tools
	@$(BIN)/python -m loopctl.testing.demo examples/python .tools/demo.html

# In an environment of its own, with loopctl installed as a user's is, beside its peers.
bench:
	$(PYTHON) -m venv .tools/bench
	.tools/bench/bin/pip install -q '.[testing]' prek lefthook dunnit
	.tools/bench/bin/python -m bench.speed $(ARGS)

.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -e '.[dev]'
	@touch $@

PYTHON ?= python3
BIN := .venv/bin

.PHONY: test lint demo bench

test: .venv/.installed
	$(BIN)/pytest -q -n auto --dist worksteal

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

PYTHON ?= python3
BIN := .venv/bin
CLIENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @github/copilot@1.0.102 \
	@google/gemini-cli@0.72.0 opencode-ai@1.19.5 @opencode/cli@2.2.5

.PHONY: demo test test-browser test-clients test-long test-packaging lint reference samples bench

demo: .venv/installed
	$(BIN)/curt demo

test: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal

test-long: .venv/installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal --long

test-browser: .venv/installed-dev
	$(BIN)/pytest -q -m browser

test-packaging: .venv/installed-dev
	$(BIN)/pytest -q -m packaging

# Codex lets any command write to /tmp, so the scratch homes must lie elsewhere.
test-clients: .venv/installed-dev
	@if reason=$$($(BIN)/python -m tests.clients.sandbox); then \
		$(MAKE) .clients/installed && TMPDIR=/var/tmp $(BIN)/pytest -q -n auto -m clients; \
	else echo "SKIPPED test-clients: $$reason"; fi

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

samples: .venv/installed-dev .clients/installed
	$(BIN)/python -m tests.clients.record_samples

reference: .venv/installed-dev
	$(BIN)/python -m tests.reference > docs/reference/commands.md

bench: .venv/installed-dev
	$(BIN)/python benchmarks/run.py $(if $(TRANSCRIPTS),--transcripts $(TRANSCRIPTS))

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "curt needs Python 3.11 or later: try make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e .
	@touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install -q --disable-pip-version-check -e '.[dev]'
	@touch $@ .venv/installed

# Both OpenCodes have a program of one name, so none is linked.
.clients/installed: Makefile
	@mkdir -p .clients
	npm install --prefix .clients --no-save --no-package-lock --ignore-scripts --no-bin-links --no-audit --no-fund $(CLIENTS)
	@touch $@

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: demo test crash-test lint

demo: $(INSTALLED)
	@$(BIN)/proxywatch demo

test: $(INSTALLED)
	$(BIN)/pytest -n auto

crash-test: $(INSTALLED)
	KILLS=200 $(BIN)/pytest -s tests/service/test_crashes.py -k rotating_writer

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

$(INSTALLED): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	@touch $@

PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

LOWEST := build/lowest
OLD_SQLITE := build/sqlite-3.34
# RHEL 9's version. The system's comes second, for two functions that Python links to and proxywatch never calls.
ON_OLD_SQLITE = LD_PRELOAD="$(abspath $(OLD_SQLITE))/lib/libsqlite3.so.0 $(shell $(CC) -print-file-name=libsqlite3.so.0)"
# Polars' build for processors without AVX2, which only x86 has.
WITHOUT_AVX2 := POLARS_PREFER_PKG=compat
CONDA ?= micromamba

.PHONY: demo test test-lowest test-old-server crash-test lint

demo: $(INSTALLED)
	@$(BIN)/proxywatch demo

# One more than the cores, as many tests wait for a daemon. Each would compile the source anew if Python kept no bytecode.
test: $(INSTALLED)
	@$(BIN)/python -m compileall -q daemon
	$(BIN)/pytest -n $$(($$(nproc) + 1)) --dist worksteal

test-lowest: $(LOWEST)/installed
	$(WITHOUT_AVX2) $(LOWEST)/bin/pytest -n auto

# The store's tests, and the fewest others that reach the rest of its SQL.
test-old-server: $(INSTALLED) $(OLD_SQLITE)/lib/libsqlite3.so.0
	$(ON_OLD_SQLITE) $(BIN)/python -c 'import sqlite3; assert sqlite3.sqlite_version_info[:2] == (3, 34), sqlite3.sqlite_version'
	$(ON_OLD_SQLITE) $(WITHOUT_AVX2) $(BIN)/pytest -n auto @tests/old_server.txt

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

# The lowest version of each dependency that pyproject.toml allows, under today's test tools.
$(LOWEST)/installed: pyproject.toml
	$(PYTHON) -m venv --clear $(LOWEST)
	$(LOWEST)/bin/pip install --quiet uv
	$(LOWEST)/bin/uv pip compile --quiet --resolution lowest-direct --output-file $(LOWEST)/versions.txt pyproject.toml
	$(LOWEST)/bin/uv pip install --quiet --python $(LOWEST) --constraint $(LOWEST)/versions.txt --editable '.[dev]'
	@touch $@

$(OLD_SQLITE)/lib/libsqlite3.so.0:
	$(CONDA) create --quiet --yes --no-deps --prefix $(abspath $(OLD_SQLITE)) --channel conda-forge sqlite=3.34

PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench

demo: .venv/.installed
	$(BIN)/sweetbay train examples/made_up_tickets.csv --label team -o tickets.sweetbay
	$(BIN)/sweetbay evaluate examples/made_up_tickets.csv --label team --report tickets.html
	$(BIN)/sweetbay explain tickets.sweetbay "My card was charged twice for the parcel"

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest

bench: .venv/.installed-bench
	$(BIN)/python -m benchmarks $(SUITES)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ .venv/.installed

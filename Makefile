PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test bench check-wheel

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

check-wheel:
	folder=$$(mktemp -d) && trap 'rm -rf "$$folder"' EXIT && $(PYTHON) -m venv "$$folder" \
	&& "$$folder/bin/pip" wheel --quiet --no-deps --wheel-dir "$$folder" . \
	&& "$$folder/bin/pip" install --quiet "$$folder"/sweetbay-*.whl \
	&& "$$folder/bin/python" -I scripts/check_install.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@ .venv/.installed

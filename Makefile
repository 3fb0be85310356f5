PYTHON ?= python3
BIN := .venv/bin

.PHONY: report test lint docs

report: .venv/installed  ## Make reports/index.html from the sample logs
	$(BIN)/cachetally run sample_logs

test: .venv/installed-dev
	$(BIN)/python -m compileall -q pipeline
	$(BIN)/pytest -n auto

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict pipeline
	$(BIN)/sqlfluff lint --processes 0 sql

docs: .venv/installed  ## Regenerate the data dictionary and the command reference
	$(BIN)/python docs/generate.py

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

ifeq ($(OS),Windows_NT)
PYTHON ?= python
BIN := .venv/Scripts
else
PYTHON ?= python3
BIN := .venv/bin
endif
# Deno comes from PyPI. It only formats CSS and JavaScript and lints JavaScript: see deno.json.
DENO := DENO_NO_UPDATE_CHECK=1 $(BIN)/deno

.PHONY: setup run test test-fast test-slow test-model bench chaos lint format messages pins wheels

setup: .venv/installed

run: setup
	@exec $(BIN)/python manage.py serve $(ARGS)

test: .venv/installed-dev
	TEST_DATABASE=$(DATABASE) $(BIN)/python -m pytest -n auto --maxprocesses 4 --dist loadfile $(ARGS)

test-fast: .venv/installed-dev
	$(BIN)/python -m pytest --fast --ignore tests/browser -n auto --maxprocesses 4 --dist loadfile $(ARGS)

test-slow: .venv/installed-dev
	TEST_DATABASE=$(DATABASE) $(BIN)/python -m pytest -m slow $(ARGS)

bench: setup
	$(BIN)/python -u -m bench.speed $(ARGS)

chaos: setup
	$(BIN)/python -u -m bench.chaos $(ARGS)

test-model: .venv/installed-dev
	$(BIN)/python -m pytest -m model -s

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/djlint templates --check --lint
	$(DENO) fmt --check
	$(DENO) lint
	$(BIN)/python tests/lint_css.py
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python manage.py makemigrations --check --dry-run --settings tests.settings

# djLint exits with 1 when it has changed a file, unless it is told only to warn.
format: .venv/installed-dev
	$(BIN)/ruff format
	$(BIN)/djlint templates --reformat --warn --quiet
	$(DENO) fmt

# Needs gettext. Run it after changing a marked string, and again after translating it.
PO := gptsmith/locale/zh_Hans/LC_MESSAGES/django.po
messages: setup
	$(BIN)/python gptsmith/locale/extract.py gptsmith/locale
	msgfmt --check-format --statistics -o $(PO:.po=.mo) $(PO)

# Run these two after changing the dependencies in pyproject.toml.
PIN := $(BIN)/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate
pins: .venv/installed-dev
	$(PIN) pyproject.toml -o requirements.txt
	$(PIN) --group dev -c requirements.txt -o requirements-dev.txt

wheels: .venv/installed-dev
	$(BIN)/python .ci/wheels.py

.venv/pyvenv.cfg:
	@$(PYTHON) gptsmith/machine.py
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

.venv/installed: requirements.txt | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --disable-pip-version-check -r requirements.txt
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/python -m pip install --disable-pip-version-check -r requirements-dev.txt
	@touch $@

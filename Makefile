# Every target sets up what it needs, in .venv or .envs.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready
PYTEST := $(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist worksteal

.PHONY: demo lab test test-slow test-all test-gpu test-frameworks test-versions lint bench bench-large docs snapshots screenshot binder-check

demo: $(READY)
	$(BIN)/python scripts/demo.py demo-report.html

lab: $(READY)
	PATH="$(abspath $(BIN)):$$PATH" jupyter lab notebooks/00-start.ipynb --ServerApp.root_dir=. $(LAB_OPTIONS)

test: $(READY)
	$(PYTEST) -m "not slow and not frameworks and not gpu"

test-slow: $(READY)
	$(PYTEST) -m "slow and not frameworks and not gpu"

test-all: test test-slow test-frameworks test-gpu

test-gpu: $(READY)
	$(BIN)/python -m pytest -q -rs -m gpu

test-frameworks: $(READY)
	$(BIN)/python -m pip install -q -r requirements/dev.txt -r requirements/frameworks.txt
	$(BIN)/python -m pytest -q -m frameworks

test-versions:
	scripts/test_versions.sh $(STACKS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m compileall -q gradwidget # as pip does when it installs a package
	$(BIN)/python benchmarks/overhead.py
	$(BIN)/python benchmarks/tracing.py $(if $(AGAINST),--against $(AGAINST))
	$(if $(SCRIPTS),$(BIN)/python benchmarks/short_scripts.py $(SCRIPTS))

bench-large: $(READY)
	$(BIN)/python benchmarks/limits.py
	$(BIN)/python benchmarks/display.py
	$(BIN)/python benchmarks/replay.py

docs: $(READY)
	$(BIN)/python -c "from gradwidget.diagnose.explaining import manual; open('docs/diagnoses.md', 'w', encoding='utf-8').write(manual())"

snapshots: $(READY)
	UPDATE_SNAPSHOTS=1 $(BIN)/python -m pytest -q tests/diagnoses/test_examples.py -k snapshot

screenshot: $(READY)
	$(BIN)/python scripts/screenshot.py

binder-check:
	scripts/check_binder.sh

$(READY): pyproject.toml requirements/dev.txt requirements/test.txt
	@$(PYTHON) -c "import sys; sys.version_info >= (3, 11) or sys.exit('gradwidget needs Python 3.11 or newer: make PYTHON=python3.11')"
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q -r requirements/dev.txt -e .
	touch $@

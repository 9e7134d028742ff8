PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install demo test test-all test-quick lint benchmark pin

install: $(INSTALLED)

# With bytecode: without it, each process may compile the libraries again.
$(INSTALLED): pyproject.toml requirements.txt requirements-dev.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python \
		-r requirements.txt -r requirements-dev.txt --editable .
	$(BIN)/python -m compileall -q $(dir $(wildcard */py.typed))
	touch $@

demo: install
	$(BIN)/stratafit demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile -q -m 'not exhaustive'

test-all: install
	$(BIN)/uv pip install --quiet --python $(BIN)/python -c requirements.txt --editable '.[s3-tests]'
	$(BIN)/pytest -n 3 --dist loadfile -q

test-quick: install
	$(BIN)/pytest -n 2 --dist loadfile -q -m 'not slow and not exhaustive'

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	.ci/check-source

benchmark: install
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BIN)/python --editable '.[peers]'
	$(BIN)/python benchmarks/run.py $(PARTS)

PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --no-header --no-annotate
pin: install
	$(PIN) --extra dask --extra postgres -o requirements.txt
	$(PIN) --extra dask --extra postgres --extra dev -c requirements.txt | grep -vxFf requirements.txt > requirements-dev.txt
